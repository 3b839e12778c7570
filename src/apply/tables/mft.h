/*
 * The multicast forwarding tables, which are kept sparse, and MulticastFDBTop. Two trees of one
 * group can form a circle when they are mixed, so every switch first loses the ports that go, and
 * only then gains the new ones.
 */
#pragma once

#include "apply/ledger.h"

extern const struct table_kind mft_table, mft_top_table;

struct mfts {
	unsigned blocks; /* how many of each table are managed */
	bool pruning;	 /* the writer only takes ports away */
	struct switch_mft *switches;
};

/* Changes what a switch should hold. */
void mft_want(struct table *mft, uint32_t node, uint16_t mlid, unsigned port, bool forwards);

/* Whether every block in use is known; whether any ports that should go may still be there. */
bool mft_is_known(const struct table *mft, uint32_t node);
bool mft_needs_pruning(const struct table *mft, uint32_t node);

/* Whether, even after failed Sets, the switch cannot be copying a group to an unwanted switch. */
bool mft_is_harmless(const struct table *mft, uint32_t node);
bool mft_needs_work(const struct table *mft, uint32_t node);
