/*
 * Gives flows on a fat tree paths that share no link, by edge colouring.
 *
 * At each level a flow climbs from one switch and comes down into another, and both must use the
 * same plane. With the planes as colours, that is colouring the edges of a bipartite graph, which
 * König's theorem says needs no more colours than a switch has flows. Where no colour is free at
 * both ends, two are exchanged along a chain of flows. On a whole tree that always succeeds; a
 * missing or taken cable can block a chain. It is pure, and runs on any thread.
 */
#pragma once

#include "routing/auto/levels.h"

enum { COLOURED_LEVELS_MAX = 4 };

struct coloured_flow {
	uint32_t from, to; /* nodes */
	uint16_t lid;
	/* The result: channels from `from` to `to`, or none if the flow found no path of its own.
	 */
	uint32_t path[2 * COLOURED_LEVELS_MAX];
	unsigned length;
};

/*
 * Leaves alone the channels that have a load in `taken`. Each flow prefers the channels that
 * `tables` give it.
 */
void colour_flows(const struct levels *levels, const struct lft_set *tables, const double *taken,
		  struct coloured_flow *flows, uint32_t count);
