/*
 * Linear forwarding tables, block by block. What a switch holds is a row shared with the routes
 * while the two agree, and a private copy only while they differ.
 */
#pragma once

#include "routing/routes.h"
#include "sm/walker.h"

/* Reads back the blocks that a switch forwards by and that are not known. */
extern const struct source lft_read_source;

/* Write the current step of the install, on switches with and without traffic. */
extern const struct source lft_live_source, lft_cold_source;

/* Then LinearFDBTop, so that no LID is forwarded by a block not yet written. */
extern const struct source lft_top_source;

/* Whether the switch has an Active link. */
bool lft_is_live(const struct sm *sm, uint32_t node);

/* Whether every block that the switch forwards by is known. */
bool lft_is_known(const struct sm *sm, uint32_t node);

/* Whether the switch is known to hold the current step of the install. */
bool lft_is_current(const struct sm *sm, uint32_t node);

/* A reference to what the switch holds, which will not change any more. */
struct lft_row *lft_share(struct sm *sm, uint32_t node);

void lft_forget(struct sm *sm, uint32_t node);
