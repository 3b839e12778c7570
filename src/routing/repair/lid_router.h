/*
 * Routes one LID from the nodes that do not reach it, around the entries that work, with only such
 * turns as a dependency graph accepts. One thread at a time.
 */
#pragma once

#include "routing/cdg.h"
#include "routing/repair/draft.h"
#include "routing/verify/survey.h"

/* All borrowed. */
struct lid_router_setup {
	const struct net *net;
	const uint32_t *rank;	 /* turns that this order allows are tried first */
	struct cdg *cdg;	 /* gains the new turns; NULL accepts all */
	struct survey *survey;	 /* of the draft, with loads, which gain the new routes */
	const uint32_t *senders; /* the hosts to assume on each node */
	struct draft *draft;
};

struct lid_router *lid_router_new(const struct lid_router_setup *setup);
void lid_router_free(struct lid_router *router);

/* Each of these may be called once for a LID after a survey. */

/* False, with nothing changed, if some adapter is left without a safe route. */
bool lid_router_route(struct lid_router *router, unsigned lid);

/*
 * Adds to the dependency graph the turns from the flagged nodes to a LID, and clears the entries
 * of those whose turns it refuses.
 */
void lid_router_drop_unsafe(struct lid_router *router, unsigned lid, const bool *senders);

/* Clears the entries that lead into a turn which the order forbids. */
void lid_router_drop_forbidden(struct lid_router *router, unsigned lid);
