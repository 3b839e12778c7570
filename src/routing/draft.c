#include "routing/draft.h"

void draft_init(struct draft *draft, const struct lft_set *source, const struct graph *graph)
{
	draft->tables = lft_set_share(source, graph->switch_count);
	draft->own = g_new0(bool, graph->switch_count + 1);
	draft->blocks = graph_lft_blocks(graph);
}

void draft_clear(struct draft *draft)
{
	lft_set_clear(&draft->tables);
	g_clear_pointer(&draft->own, g_free);
}

struct lft_set draft_finish(struct draft *draft)
{
	struct lft_set tables = draft->tables;

	draft->tables = (struct lft_set){ 0 };
	draft_clear(draft);
	return tables;
}

static void copy_row(struct draft *draft, uint32_t sw, uint32_t blocks)
{
	struct lft_row *row = draft->tables.rows[sw];

	draft->tables.rows[sw] = lft_row_copy(row, blocks);
	draft->own[sw] = true;
	lft_row_unref(row);
}

void draft_set(struct draft *draft, uint32_t sw, unsigned lid, uint8_t port)
{
	const struct lft_row *row = draft->tables.rows[sw];

	if (lft_row_port(row, lid) == port)
		return;
	if (!draft->own[sw])
		copy_row(draft, sw, MAX(draft->blocks, row ? row->blocks : 0));
	INVARIANT(lid < draft->tables.rows[sw]->blocks * LFT_BLOCK_LIDS);
	draft->tables.rows[sw]->ports[lid] = port;
}

void draft_trim(struct draft *draft, const struct net *net)
{
	g_autofree uint16_t *unused = g_new(uint16_t, draft->blocks * LFT_BLOCK_LIDS);
	uint32_t unused_count = 0;

	for (unsigned lid = 0; lid < draft->blocks * LFT_BLOCK_LIDS; lid++)
		if (!net_owner(net, lid))
			unused[unused_count++] = lid;
	for (uint32_t sw = 0; sw < draft->tables.count; sw++) {
		if (net->node_of_switch[sw] == NO_INDEX) {
			g_clear_pointer(&draft->tables.rows[sw], lft_row_unref);
			continue;
		}
		if (!draft->tables.rows[sw] || draft->tables.rows[sw]->blocks != draft->blocks)
			copy_row(draft, sw, draft->blocks);
		for (uint32_t i = 0; i < unused_count; i++)
			draft_set(draft, sw, unused[i], LFT_DROP);
	}
}

static uint64_t compare_rows(const struct lft_row *a, const struct lft_row *b, uint8_t *differs)
{
	uint32_t a_blocks = a ? a->blocks : 0, b_blocks = b ? b->blocks : 0;
	uint8_t dropped[LFT_BLOCK_LIDS];
	uint64_t count = 0;

	memset(dropped, LFT_DROP, sizeof(dropped));
	for (uint32_t block = 0; block < MAX(a_blocks, b_blocks); block++) {
		unsigned first = block * LFT_BLOCK_LIDS;
		const uint8_t *left = block < a_blocks ? a->ports + first : dropped;
		const uint8_t *right = block < b_blocks ? b->ports + first : dropped;
		uint8_t *restrict flags = differs + first;
		uint8_t in_block = 0;

		if (memcmp(left, right, LFT_BLOCK_LIDS) == 0)
			continue;
		for (unsigned i = 0; i < LFT_BLOCK_LIDS; i++) {
			in_block += left[i] != right[i];
			flags[i] |= left[i] ^ right[i];
		}
		count += in_block;
	}
	return count;
}

GArray *tables_compare(const struct net *net, const struct lft_set *a, const struct lft_set *b,
		       uint64_t *entries)
{
	GArray *lids = g_array_new(false, false, sizeof(uint16_t));
	uint32_t blocks = 1;

	for (uint32_t sw = 0; sw < net->graph->switch_count; sw++) {
		const struct lft_row *left = lft_set_row(a, sw), *right = lft_set_row(b, sw);

		blocks = MAX(blocks, MAX(left ? left->blocks : 0, right ? right->blocks : 0));
	}

	g_autofree uint8_t *differs = g_new0(uint8_t, blocks * LFT_BLOCK_LIDS);

	*entries = 0;
	for (uint32_t node = 0; node < net->node_count; node++) {
		uint32_t sw = net->nodes[node].sw;

		if (lft_set_row(a, sw) != lft_set_row(b, sw))
			*entries += compare_rows(lft_set_row(a, sw), lft_set_row(b, sw), differs);
	}
	for (unsigned lid = 0; lid < blocks * LFT_BLOCK_LIDS; lid++) {
		uint16_t value = lid;

		if (differs[lid])
			g_array_append_val(lids, value);
	}
	return lids;
}
