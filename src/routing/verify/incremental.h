/*
 * Incremental verification. Given tables that were found sound, it works out which LIDs a change
 * can have touched, follows only those, and adds their turns to the ones found before. Verified
 * tables are immutable, and so safe on any thread.
 */
#pragma once

#include "routing/verify/survey.h"

struct vl_graph;

struct verified_tables {
	struct net *net;
	const struct routes *routes; /* borrowed */
	struct turns *turns;	     /* all that they and their trees take, and maybe more */
	struct vl_graph *vls;	     /* the same for each VL, if the routes use several */
};

/* How some tables on some net differ from verified ones. */
struct table_changes {
	uint32_t *match; /* for each channel, the same one in the verified net, or NO_INDEX */
	uint64_t *lids;	 /* the set of those whose entries, owner or cables differ */
};

/* False, with both arrays NULL, if `verified` is NULL or too much has changed. */
bool table_changes_find(struct table_changes *changes, const struct verified_tables *verified,
			const struct net *net, const struct lft_set *tables);
void table_changes_clear(struct table_changes *changes);

/*
 * As survey_take, but with verified tables (which may be NULL) it leaves out the LIDs that are as
 * they were. The turns then include all of theirs, and the loads are those of the LIDs followed.
 * Returns whether it left any out.
 */
bool survey_incremental(const struct verified_tables *verified, struct survey *survey,
			const struct net *net, const struct lft_set *tables,
			struct survey_options options);
