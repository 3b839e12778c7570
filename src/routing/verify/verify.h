/*
 * The verifier: judges routes from the graph and the tables alone, and trusts no engine. Any
 * thread.
 *
 * It demands that every adapter, and the manager, reaches every LID and is reached from every
 * switch, that nothing forwards in a circle, that the multicast trees join all adapters, and that
 * the dependencies of adapter-to-adapter traffic and of those trees have no cycle on any VL.
 */
#pragma once

#include "routing/verify/incremental.h"

struct verdict {
	uint64_t unreachable;	   /* pairs of a switch and a LID that it must reach but does not */
	uint64_t forwarding_loops; /* LIDs that circle somewhere */
	bool broken_tree;	   /* a multicast tree is no tree, or leaves out an adapter */
	bool credit_loop;
	char *problem; /* the gravest, for the operator, naming a loop's links; NULL if sound */
};

/* True if the routes are sound. Clear the verdict either way. */
bool verify_routes(const struct routes *routes, unsigned threads, struct verdict *verdict);

/*
 * The same for a caller that has the net, and perhaps verified tables. If the routes are sound,
 * `learnt` (unless NULL) is filled in. It borrows the net and the routes.
 */
bool verify_on_net(const struct net *net, const struct routes *routes,
		   const struct verified_tables *verified, unsigned threads,
		   struct verdict *verdict, struct verified_tables *learnt);
void verified_tables_clear(struct verified_tables *verified);
void verdict_clear(struct verdict *verdict);
