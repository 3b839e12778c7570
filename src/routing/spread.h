/* Balancing: picks among the legal next hops of ways.h, for every LID. Any thread. */
#pragma once

#include "routing/net.h"

/*
 * Gives each LID in turn the hops whose whole remaining path carries the least host traffic so far,
 * for its rate, and keeps the LIDs of one port apart. Each further pass revisits every LID in the
 * light of all the others. `rank` is as for ways_new; nodes without a legal way keep LFT_DROP.
 */
void spread_by_load(const struct net *net, const uint32_t *rank, unsigned passes,
		    struct routes *routes);
