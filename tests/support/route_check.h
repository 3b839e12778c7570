/* A slow and plain judge of routes, which follows every pair and shares no code with the verifier.
 */
#pragma once

#include "routing/routing.h"

struct route_faults {
	uint64_t unreachable; /* pairs of a present switch and a LID in use */
	bool forwarding_loop;
	bool credit_loop;
};

/* VLs, SL2VL tables and multicast trees included. */
struct route_faults route_check(const struct routes *routes);

/*
 * Tables as they stand in the middle of an install: on one VL, over every live cable, with the
 * multicast trees of `trees` (may be NULL). Packets that are dropped in the end still hold credits.
 */
struct route_faults route_check_tables(const struct graph *graph, const struct lft_set *tables,
				       const struct routes *trees);

/* Whether the tables take a packet from a switch to the owner of a LID, over usable cables. */
bool route_arrives(const struct graph *graph, const struct lft_set *tables, uint32_t sw,
		   unsigned lid);

/* Fails the test if route_check finds anything. */
void assert_routes_sound(const struct routes *routes);
