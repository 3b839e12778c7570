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

enum guest_routing {
	GUESTS_ROUTED,
	GUESTS_MOVING,	/* some LIDs are to be dropped first, and then need another call */
	GUESTS_HELD_UP, /* some switch has not dropped such a LID since the last call */
};

/* Has each guest's planned LID follow its host; see guest_routes.h. */
enum guest_routing lft_follow_guests(struct table *lft);

/* The LID that a guest's LID follows, or 0. */
uint16_t lft_host_of_guest(const struct table *lft, uint16_t lid);

/* Call before lft_share. A half-written switch may forward a guest otherwise than its host. */
void lft_drop_astray_guests(struct table *lft);

/* A reference to what the switch holds, without the guests. It will not change any more. */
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
