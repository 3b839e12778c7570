/*
 * The linear forwarding tables, and LinearFDBTop. What a switch holds is a row that is shared with
 * the routes while the two agree, and a private copy only while they differ.
 */
#pragma once

#include "apply/ledger.h"

/* The top follows the blocks, so that no LID is forwarded by a block that is not written yet. */
extern const struct table_kind lft_table, lft_top_table;

/* Writes only the switches that carry no traffic. Its owner is the table. */
extern const struct source_kind idle_lft_source;

/* Whether every block that the switch forwards by is known. */
bool lft_is_known(const struct table *lft, uint32_t node);

/* Whether the switch is known to hold the plan's current step. */
bool lft_is_current(const struct table *lft, uint32_t node);

/* A reference to what the switch holds, which will not change any more. */
struct lft_row *lft_share(struct table *lft, uint32_t node);

/*
 * A switch with traffic is written only while it is in the transition, which means that it was
 * there for the routing job and has missed no step since.
 */
bool lft_is_in_transition(const struct table *lft, uint32_t node);
void lft_set_in_transition(struct table *lft, uint32_t node, bool in_transition);

/* Whether a switch was read to hold entries that we did not write, and clearing that. */
bool lft_saw_foreign_entries(const struct table *lft);
void lft_accept_foreign_entries(struct table *lft);
