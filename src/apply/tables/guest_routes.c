#include "apply/tables/guest_routes.h"

void guest_routes_set(struct guest_routes *guests, unsigned lid, unsigned host_lid,
		      unsigned lid_top)
{
	if (guests->host_lid[lid] == host_lid)
		return;
	guests->host_lid[lid] = host_lid;
	guests->changed[lid / LFT_BLOCK_LIDS] = ++guests->serial;

	/* The top rises by whole blocks, because each rise costs a Set on every switch. */
	guests->top = MAX(guests->top, MIN(lid | (LFT_BLOCK_LIDS - 1), lid_top));
}

void guest_routes_lay_over(const struct guest_routes *guests, const struct lft_row *row,
			   uint32_t block, uint8_t *ports)
{
	for (unsigned i = 0; guests->changed[block] && i < LFT_BLOCK_LIDS; i++) {
		unsigned host_lid = guests->host_lid[block * LFT_BLOCK_LIDS + i];

		if (host_lid)
			ports[i] = host_lid == GUEST_LID_DROPPED ? LFT_DROP
								 : lft_row_port(row, host_lid);
	}
}

void guest_routes_take_off(const struct guest_routes *guests, uint32_t block, uint8_t *ports)
{
	for (unsigned i = 0; block < GUEST_BLOCKS && i < LFT_BLOCK_LIDS; i++)
		if (guest_lid_is_routed(guests, block * LFT_BLOCK_LIDS + i))
			ports[i] = LFT_DROP;
}
