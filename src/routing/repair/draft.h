/*
 * A draft is a set of forwarding tables that is being changed. It shares each row with its source
 * until that row is first written, so a small change costs little memory.
 */
#pragma once

#include "routing/net.h"

struct draft {
	struct lft_set tables;
	bool *own;	 /* for each switch: its row is a private copy */
	uint32_t blocks; /* the least that a written row holds */
};

void draft_init(struct draft *draft, const struct lft_set *source, const struct graph *graph);
void draft_clear(struct draft *draft);
void draft_set(struct draft *draft, uint32_t sw, unsigned lid, uint8_t port);

/* Leaves a row of the graph's size for each node and none elsewhere, routing only LIDs in use. */
void draft_trim(struct draft *draft, const struct net *net);

/* Ends the draft and hands over its tables. */
struct lft_set draft_finish(struct draft *draft);
