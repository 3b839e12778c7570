/*
 * The routing dump files, under OpenSM's names and in the formats that ibdmchk and the `file`
 * engine read. The writers only read immutable input, so they run on a worker thread.
 */
#pragma once

#include "routing/dumps/writers.h"

/* A set of these. */
enum dump_scope {
	DUMP_BASIC = 1,	 /* the subnet list and the host order */
	DUMP_TABLES = 2, /* the unicast tables, which grow with switches times LIDs */
	DUMP_GROUPS = 4, /* the multicast tables */
	DUMP_ALL = DUMP_BASIC | DUMP_TABLES | DUMP_GROUPS,
};

/*
 * Writes the files that apply to these routes into `directory`, each replacing the old one whole,
 * and removes those in scope that no longer apply. Stops at the first that fails.
 */
bool dump_write_files(const char *directory, const struct dump_input *input, enum dump_scope scope,
		      GError **error);
