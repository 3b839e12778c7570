/*
 * The base is what routes hand on to the repair that follows them. It holds the up/down order that
 * they follow, what the verifier learnt about them, and each entry's home: the port that it had
 * before any failure, to which it returns when the failure is over. Its routes own it, and it is as
 * immutable as they are.
 */
#pragma once

#include "routing/verify/incremental.h"
#include "settings/routing.h"

struct repair_base {
	struct routing_settings *settings;
	bool rerun;		    /* these routes cannot be repaired */
	bool credit_loop;	    /* they have one, which the operator tolerates */
	uint32_t *rank, *home_rank; /* for each switch of the routes' graph; see order.h */
	/* The fabric as last routed afresh, and each LID's first routes since. Shares rows. */
	struct graph *home_graph;
	struct lft_set home;
	uint32_t channel_count, usual_rate_mbps, home_usual_rate_mbps; /* of their nets */
	struct verified_tables verified; /* all NULL unless the routes are sound on one VL */
};

/* Accepts NULL, and may return it. */
static inline const struct verified_tables *repair_base_verified(const struct routes *routes)
{
	return routes && routes->repair_base && routes->repair_base->verified.turns
		       ? &routes->repair_base->verified
		       : NULL;
}

/* Gives a base to routes that are at home. `rank` is by node. */
void repair_base_start(struct routes *routes, const struct net *net,
		       const struct routing_settings *settings, const uint32_t *rank);

/* Gives one to routes that were repaired from those that `parent` belongs to. */
void repair_base_continue(struct routes *routes, const struct net *net,
			  const struct repair_base *parent, const uint32_t *rank);

/* The present or the home order, made rooted on a net with no new switch. The caller frees it. */
uint32_t *repair_base_rank(const struct repair_base *base, const struct net *net, bool home);

/*
 * Tables in which every route whose way home is open has gone back; with `only_returners`, only the
 * routes to LIDs that `tables` do not deliver.
 */
struct lft_set repair_base_restore(const struct repair_base *base, const struct net *net,
				   const struct lft_set *tables, bool only_returners,
				   unsigned threads);
