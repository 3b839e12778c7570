/*
 * Takes from a better set of tables only what can be installed with no route blanked.
 *
 * While blocks are being written, each switch may forward a LID the old way or the new. A LID takes
 * its new routes if every such mix arrives and closes no credit loop with all the old routes and
 * the new ones taken so far. Every path keeps its SL, and the multicast tree stays. Any thread.
 */
#pragma once

#include "routing/verify/incremental.h"

struct harmless_tables {
	struct lft_set tables;
	uint32_t refused_lids; /* of which only some entries moved, or none */
	uint64_t moved_entries;
};

/*
 * `old` are the installed routes, with NULL turns if they may hold a credit loop. Both they and
 * `wanted` must deliver every LID on its net. `rank` is an order that allows most of their turns.
 */
struct harmless_tables harmless_part(const struct verified_tables *old, const uint32_t *rank,
				     const struct lft_set *wanted);
