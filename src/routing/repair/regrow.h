/*
 * Routes one LID from the nodes that do not reach it, around the entries that work, with only such
 * turns as a dependency graph accepts. One thread at a time.
 */
#pragma once

#include "routing/cdg.h"
#include "routing/repair/draft.h"
#include "routing/verify/survey.h"

/* All borrowed. */
struct regrow_setup {
	const struct net *net;
	const uint32_t *rank;	 /* turns that this order allows are tried first */
	struct cdg *cdg;	 /* gains the new turns; NULL accepts all */
	struct survey *survey;	 /* of the draft, with loads, which gain the new routes */
	const uint32_t *senders; /* the hosts to assume on each node */
	struct draft *draft;
};

struct regrow *regrow_new(const struct regrow_setup *setup);
void regrow_free(struct regrow *regrow);

/* Each of these may be called once for a LID after a survey. */

/* False, with nothing changed, if some adapter is left without a safe route. */
bool regrow_lid(struct regrow *regrow, unsigned lid);

/*
 * Adds to the dependency graph the turns from the flagged nodes to a LID, and clears the entries
 * of those whose turns it refuses.
 */
void regrow_drop_unsafe(struct regrow *regrow, unsigned lid, const bool *senders);

/* Clears the entries that lead into a turn which the order forbids. */
void regrow_drop_forbidden(struct regrow *regrow, unsigned lid);
