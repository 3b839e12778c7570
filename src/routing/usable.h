/*
 * Takes out of a graph the live cables that routes are better without. They keep `cabled` and lose
 * `peer`, so routing treats them as lost until they recover. Pure; any thread.
 *
 * Under avoid_throttled_links those are the throttled cables. Under `auto` they are also the cables
 * so slow that a flow gets more by sharing a neighbouring cable than by having this one alone.
 */
#pragma once

#include "routing/graph.h"
#include "settings/routing.h"

/* A new reference to `graph`, or a copy. Cables without which it would fall apart stay. */
struct graph *usable_graph(const struct graph *graph, const struct routing_settings *settings);
