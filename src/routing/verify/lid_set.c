#include "routing/verify/lid_set.h"

static uint64_t word_at(const struct lft_row *row, uint32_t block, unsigned offset)
{
	uint64_t word = UINT64_MAX; /* eight times LFT_DROP */

	if (row && block < row->blocks)
		memcpy(&word, row->ports + block * LFT_BLOCK_LIDS + offset, sizeof(word));
	return GUINT64_FROM_LE(word);
}

uint64_t lid_set_block_changes(const struct lft_row *a, const struct lft_row *b, uint32_t block)
{
	unsigned first = block * LFT_BLOCK_LIDS;
	uint64_t changes = 0;

	if (a && b && block < MIN(a->blocks, b->blocks) &&
	    memcmp(a->ports + first, b->ports + first, LFT_BLOCK_LIDS) == 0)
		return 0;
	for (unsigned offset = 0; offset < LFT_BLOCK_LIDS; offset += sizeof(uint64_t)) {
		uint64_t bytes = word_at(a, block, offset) ^ word_at(b, block, offset);

		for (unsigned i = offset; bytes; i++, bytes >>= 8)
			changes |= (uint64_t)((uint8_t)bytes != 0) << i;
	}
	return changes;
}

uint64_t *lid_set_changes(const struct net *net, const struct lft_set *a, const struct lft_set *b)
{
	uint64_t *set = lid_set_new(net->graph);

	for (uint32_t node = 0; node < net->node_count; node++) {
		const struct lft_row *left = lft_set_row(a, net->nodes[node].sw);
		const struct lft_row *right = lft_set_row(b, net->nodes[node].sw);

		for (uint32_t block = 0; left != right && block < graph_lft_blocks(net->graph);
		     block++)
			if (set[block] != UINT64_MAX)
				set[block] |= lid_set_block_changes(left, right, block);
	}
	return set;
}
