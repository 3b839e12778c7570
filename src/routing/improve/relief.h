/*
 * Lightens the fullest links of routes that repairs have worn. A repair places the broken routes in
 * a hurry, with no look at the rest of the load, so some links end up far fuller than others.
 *
 * In rounds, single entries are turned from each of the fullest links to a route that is there
 * already and has room. Few entries move, unlike in a fresh routing. Pure; any thread.
 */
#pragma once

#include "routing/turns.h"

struct relief_request {
	const struct net *net;
	const struct lft_set *tables; /* which deliver every LID */
	const struct turns *turns;    /* these are allowed, */
	const uint32_t *rank;	      /* and those that this order allows */
	const uint64_t *pinned;	      /* the set of LIDs whose routes must stay */
	uint64_t enough;	      /* a peak that need not be lowered */
	unsigned threads;
};

/* Shares its unchanged rows with the request's tables: all of them, unless there is much to gain.
 */
struct lft_set relief_plan(const struct relief_request *request);

/* The pairs of hosts on the fullest link, times the cost of a flow on it. */
uint64_t relief_peak(const struct net *net, const struct lft_set *tables, unsigned threads);
