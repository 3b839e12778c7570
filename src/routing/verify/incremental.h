/*
 * Incremental verification. Given tables that were found sound, it works out which LIDs a change
 * can have touched, follows only those, and adds their turns to the ones found before. Verified
 * tables are immutable, and so safe on any thread.
 */
#pragma once

#include "routing/verify/survey.h"

struct verified_tables {
	struct net *net;
	const struct lft_set *tables; /* borrowed */
	struct turns *turns;	      /* all that they and their trees take, and maybe more */
};

/*
 * As survey_take, but with verified tables (which may be NULL) it leaves out the LIDs that are as
 * they were. The turns then include all of theirs, and the loads are those of the LIDs followed.
 * Returns whether it left any out.
 */
bool survey_incremental(const struct verified_tables *verified, struct survey *survey,
			const struct net *net, const struct lft_set *tables,
			struct survey_options options);
