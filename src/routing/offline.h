/* A routing graph from a topology file or shape, with no fabric behind it. Any thread. */
#pragma once

#include "routing/graph.h"

struct topology;

/*
 * Sealed. Holds what the origin, where a manager would run, can reach. LIDs are given out in
 * the topology's order, with `lmc` for adapters. Fails if they do not fit in a subnet.
 */
struct graph *graph_from_topology(const struct topology *topology, unsigned lmc, GError **error);
