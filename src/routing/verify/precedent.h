/*
 * Tables that were found sound on one lane, as grounds for following only the LIDs that a change
 * can have touched. Immutable, and so safe on any thread.
 */
#pragma once

#include "routing/verify/survey.h"

struct precedent {
	struct net *net;
	const struct lft_set *tables; /* borrowed */
	struct turns *turns;	      /* all that they and their trees take, and maybe more */
};

/*
 * As survey_take, but with a precedent (which may be NULL) it leaves out the LIDs that are as they
 * were. The turns then include all of the precedent's, and the loads are those of the LIDs
 * followed. Returns whether it left any out.
 */
bool precedent_survey(const struct precedent *precedent, struct survey *survey,
		      const struct net *net, const struct lft_set *tables,
		      struct survey_options options);
