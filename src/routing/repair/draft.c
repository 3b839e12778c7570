#include "routing/repair/draft.h"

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
