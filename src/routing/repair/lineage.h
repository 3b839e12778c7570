/*
 * What a routing hands to the repair that follows it: where each route was at home, so that it can
 * go back there, and the order that the routes follow. Owned by its routes, and as immutable.
 */
#pragma once

#include "routing/routing.h"
#include "routing/verify/precedent.h"

struct lineage {
	struct routing_settings *settings;
	bool rerun;		    /* these routes cannot be repaired */
	bool credit_loop;	    /* they have one, which the operator tolerates */
	uint32_t *rank, *home_rank; /* for each switch of the routes' graph; see order.h */
	/* The fabric as last routed afresh, and each LID's first routes since. Shares rows. */
	struct graph *home_graph;
	struct lft_set home;
	uint32_t channel_count, usual_rate_mbps, home_usual_rate_mbps; /* of their nets */
	struct precedent precedent; /* all NULL unless the routes are sound on one lane */
};

/* Accepts NULL, and may return it. */
static inline const struct precedent *lineage_precedent(const struct routes *routes)
{
	return routes && routes->lineage && routes->lineage->precedent.turns
		       ? &routes->lineage->precedent
		       : NULL;
}

/* For routes that are at home. `rank` is by node. */
struct lineage *lineage_start(const struct net *net, const struct routes *routes,
			      const struct routing_settings *settings, const uint32_t *rank);

/* For routes repaired from those that `parent` belongs to. */
struct lineage *lineage_continue(const struct lineage *parent, const struct net *net,
				 const struct routes *routes, const uint32_t *rank);
void lineage_free(struct lineage *lineage); /* accepts NULL */

/* The present or the home order, made rooted on a net with no new switch. The caller frees it. */
uint32_t *lineage_rank(const struct lineage *lineage, const struct net *net, bool home);

/*
 * Tables in which every route whose way home is open has gone back; with `only_returners`, only the
 * routes to LIDs that `tables` do not deliver.
 */
struct lft_set lineage_restore(const struct lineage *lineage, const struct net *net,
			       const struct lft_set *tables, bool only_returners, unsigned threads);
