/*
 * A guest's LID is forwarded exactly as its host's is. Routing therefore never sees guests: their
 * entries are laid over each row as it is written, and taken off again before routing is shown what
 * the switches hold. That adds no dependency between channels, as long as a LID follows one host on
 * all switches. So a LID that changes hosts is first dropped everywhere.
 *
 * A LID keeps its host after its guest has left, since writing every switch again would gain
 * nothing.
 */
#pragma once

#include "routing/routes.h"

enum {
	GUEST_LID_DROPPED = UINT16_MAX,
	GUEST_BLOCKS = LID_UNICAST_MAX / LFT_BLOCK_LIDS + 1,
};

struct guest_routes {
	uint16_t host_lid[LID_UNICAST_MAX + 1]; /* by a guest's LID; 0 for any other */
	uint16_t top;				/* 0 while there has been no guest */
	uint64_t serial;			/* it rises with each change */
	uint64_t changed[GUEST_BLOCKS];		/* the serial of each block's last change */
};

/* `lid_top` is the highest LID that every switch can forward. */
void guest_routes_set(struct guest_routes *guests, unsigned lid, unsigned host_lid,
		      unsigned lid_top);

/* Puts the guests' entries into a copy of one of the row's blocks, or takes them out. */
void guest_routes_lay_over(const struct guest_routes *guests, const struct lft_row *row,
			   uint32_t block, uint8_t *ports);
void guest_routes_take_off(const struct guest_routes *guests, uint32_t block, uint8_t *ports);

/* Whether the row drops the LID, or forwards it as it does the host's. */
static inline bool guest_route_fits(const struct lft_row *row, unsigned lid, unsigned host_lid)
{
	return lft_row_port(row, lid) == LFT_DROP ||
	       lft_row_port(row, lid) == lft_row_port(row, host_lid);
}

static inline bool guest_lid_is_routed(const struct guest_routes *guests, unsigned lid)
{
	return guests->host_lid[lid] && guests->host_lid[lid] != GUEST_LID_DROPPED;
}
