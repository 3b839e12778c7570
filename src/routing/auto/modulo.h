/*
 * Balancing by arithmetic, after D-mod-K and Dmodc (arXiv 2211.11817): a switch picks its next hop
 * from the destination's place in the host order, divided by the fan-out below the switch. On a
 * whole fat tree no two flows of a shift pattern then share a link. Any thread.
 */
#pragma once

#include "routing/auto/levels.h"

/* Routes every LID, by the ways that a rooted order allows. */
void modulo_route(const struct levels *levels, const uint32_t *rank, unsigned threads,
		  struct routes *routes);
