/* What routing is asked, and what it answers. routing.h has the calls. */
#pragma once

#include "routing/routes.h"
#include "settings/routing.h"

#include <stdatomic.h>

struct routing_request {
	const struct graph *graph;
	const struct routing_settings *settings;
	/* The last result for this fabric. NULL for a new master, which keeps what verifies. */
	const struct routes *previous;
	/*
	 * What the switches forward by now, which is neither `previous` nor safe if an install was
	 * cut short or another manager wrote it. NULL rows for switches that carry no traffic.
	 */
	const struct lft_set *installed;
	bool rebalance; /* route afresh instead of keeping what works */
	unsigned threads;
	const GPtrArray *jobs; /* that run (see jobs/traffic.h); may be NULL, and must not change */
	/* May be NULL. Once another thread sets it, the work ends soon, perhaps with no routes. */
	const atomic_bool *abandoned;
	/* Routes made afresh, perhaps for an older graph, to repair in place of `previous`; or
	 * NULL. */
	const struct routes *proposal;
};

struct routing_result {
	struct routes *routes; /* NULL if no engine that is allowed gave a result */
	bool credit_loop;      /* true only if the operator insisted on these routes */
	bool fresh;	       /* an engine routed everything, rather than a repair */
	bool for_jobs; /* only routes to the hosts of jobs that started or ended have moved */
	uint64_t moved_entries;

	/*
	 * Tables to install before routes->lfts, in order, each everywhere before the next begins.
	 * Within a step any order of writes is free of forwarding loops and credit loops.
	 */
	struct lft_set *interim;
	unsigned interim_count;
	/* Multicast must be off the previous trees before the last step begins. */
	bool clear_multicast;

	GPtrArray *notices; /* strings for the log, such as why an engine gave way */
	GPtrArray
		*warnings; /* strings that hold as long as these routes do, such as an odd cable */
};
