/*
 * Balances routes by load. Among the legal next hops that ways.h lists, each switch takes the one
 * whose whole remaining path carries least. It runs on any thread.
 */
#pragma once

#include "routing/hints.h"
#include "routing/net.h"

struct spread_options {
	const uint32_t *rank;		   /* as for ways_new */
	const struct routing_hints *hints; /* the order of destinations, and the weightless ones */
	const uint32_t *hosts;		   /* endpoints: route only these; NULL for all */
	uint32_t host_count;
	unsigned passes; /* each after the first revisits every LID in the light of the rest */
	bool refine;	 /* start from the entries that are there, which are legal ways */
};

/*
 * Gives each LID in turn the hops whose whole remaining path carries the least host traffic, for
 * its rate, and keeps the LIDs of one port apart. Nodes without a legal way keep their entry.
 */
void spread_by_load(const struct net *net, const struct spread_options *options,
		    struct routes *routes);

/* Puts endpoints in the order of the order file, then of their class; equals keep their places. */
void spread_sort(const struct routing_hints *hints, uint32_t *endpoints, uint32_t count);
