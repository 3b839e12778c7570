/* Sets of LIDs, as a 64-bit mask for each block of a forwarding table. The caller frees them. */
#pragma once

#include "routing/net.h"

/* Empty, with room for every LID that the graph's tables hold. */
static inline uint64_t *lid_set_new(const struct graph *graph)
{
	return g_new0(uint64_t, graph_lft_blocks(graph));
}

static inline bool lid_set_has(const uint64_t *set, unsigned lid)
{
	return set[lid / LFT_BLOCK_LIDS] & BIT(lid % LFT_BLOCK_LIDS);
}

static inline void lid_set_add(uint64_t *set, unsigned lid)
{
	set[lid / LFT_BLOCK_LIDS] |= BIT(lid % LFT_BLOCK_LIDS);
}

/* The entries of one block that differ between two rows, either of which may be NULL or short. */
uint64_t lid_set_block_changes(const struct lft_row *a, const struct lft_row *b, uint32_t block);

/* A set of the LIDs whose entries differ on some node. */
uint64_t *lid_set_changes(const struct net *net, const struct lft_set *a, const struct lft_set *b);
