/* Which links routes may use: all that work, but for those drained, flapping or failing. */
#pragma once

#include "routing/graph.h"
#include "state/cache.h"

struct sm;

struct graph *link_uses_graph(const struct sm *sm);

/* A port, or for port 0 its switch, as the list of drained things names it. */
struct link_end link_uses_name(const struct sm *sm, uint32_t port);

/* Whether the port's link was drained by itself, at either end; for port 0, the switch. */
bool link_uses_drained(const struct sm *sm, uint32_t port);
