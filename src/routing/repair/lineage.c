#include "routing/repair/lineage.h"

#include "routing/order.h"
#include "routing/repair/draft.h"

static uint32_t *rank_by_switch(const struct net *net, const uint32_t *rank, uint32_t count)
{
	uint32_t *by_switch = g_new(uint32_t, count + 1);

	memset(by_switch, 0xff, count * sizeof(*by_switch));
	for (uint32_t node = 0; node < net->node_count; node++)
		by_switch[net->nodes[node].sw] = rank[node];
	return by_switch;
}

struct lineage *lineage_start(const struct net *net, const struct routes *routes,
			      const struct routing_settings *settings, const uint32_t *rank)
{
	struct lineage *lineage = g_new0(struct lineage, 1);
	uint32_t count = net->graph->switch_count;

	lineage->settings = routing_settings_ref(settings);
	lineage->rank = rank_by_switch(net, rank, count);
	lineage->home_rank = rank_by_switch(net, rank, count);
	lineage->channel_count = net->channel_count;
	lineage->usual_rate_mbps = lineage->home_usual_rate_mbps = net->usual_rate_mbps;
	lineage->home_graph = graph_ref(net->graph);
	lineage->home = lft_set_share(&routes->lfts, count);
	return lineage;
}

static bool rows_equal(const struct lft_row *a, const struct lft_row *b)
{
	return a->blocks == b->blocks &&
	       memcmp(a->ports, b->ports, (size_t)a->blocks * LFT_BLOCK_LIDS) == 0;
}

static bool delivers(const struct net *net, const struct lft_set *tables, unsigned lid)
{
	const struct graph_endpoint *owner = net_owner(net, lid);

	return owner && lft_row_port(lft_set_row(tables, owner->sw), lid) == owner->port;
}

/* A LID that is new, or has moved, is at home where it is routed now. */
static void settle_newcomers(const struct net *net, const struct lft_set *tables,
			     struct lft_set *home)
{
	g_autofree uint16_t *lids = g_new(uint16_t, net->graph->lid_top + 1);
	uint32_t count = 0;

	for (unsigned lid = 1; lid <= net->graph->lid_top; lid++)
		if (net_owner(net, lid) && !delivers(net, home, lid))
			lids[count++] = lid;
	for (uint32_t node = 0; count && node < net->node_count; node++) {
		uint32_t sw = net->nodes[node].sw;
		const struct lft_row *now = tables->rows[sw];
		struct lft_row *row =
			lft_row_copy(home->rows[sw], MAX(home->rows[sw]->blocks, now->blocks));

		for (uint32_t i = 0; i < count; i++)
			row->ports[lids[i]] = now->ports[lids[i]];
		lft_row_unref(home->rows[sw]);
		home->rows[sw] = lft_row_ref(rows_equal(row, now) ? now : row);
		lft_row_unref(row);
	}
}

struct lineage *lineage_continue(const struct lineage *parent, const struct net *net,
				 const struct routes *routes, const uint32_t *rank)
{
	struct lineage *lineage = g_new0(struct lineage, 1);
	uint32_t count = parent->home.count;

	lineage->settings = routing_settings_ref(parent->settings);
	lineage->credit_loop = parent->credit_loop;
	lineage->rank = rank_by_switch(net, rank, count);
	lineage->home_rank = g_memdup2(parent->home_rank, count * sizeof(uint32_t));
	lineage->channel_count = net->channel_count;
	lineage->usual_rate_mbps = net->usual_rate_mbps;
	lineage->home_usual_rate_mbps = parent->home_usual_rate_mbps;
	lineage->home_graph = graph_ref(parent->home_graph);
	lineage->home = lft_set_share(&parent->home, count);
	settle_newcomers(net, &routes->lfts, &lineage->home);
	return lineage;
}

void lineage_free(struct lineage *lineage)
{
	if (!lineage)
		return;
	routing_settings_unref(lineage->settings);
	turns_free(lineage->precedent.turns);
	g_clear_pointer(&lineage->precedent.net, net_free);
	g_free(lineage->rank);
	g_free(lineage->home_rank);
	graph_unref(lineage->home_graph);
	lft_set_clear(&lineage->home);
	g_free(lineage);
}

uint32_t *lineage_rank(const struct lineage *lineage, const struct net *net, bool home)
{
	uint32_t *rank = g_new(uint32_t, net->node_count + 1);

	for (uint32_t node = 0; node < net->node_count; node++)
		rank[node] = (home ? lineage->home_rank : lineage->rank)[net->nodes[node].sw];
	order_make_rooted(net, rank);
	return rank;
}

/* Copies the surveyed entries whose home routes arrive, and shares the row if it is all home. */
static void restore_row(const struct survey *survey, uint32_t node, const struct lft_row *home,
			struct draft *draft)
{
	uint32_t sw = survey->net->nodes[node].sw;
	struct lft_row **row = &draft->tables.rows[sw];

	if (*row == home)
		return;
	for (uint32_t i = 0; i < survey->lid_count; i++) {
		unsigned lid = survey->lids[i];

		if (lft_row_port(*row, lid) != lft_row_port(home, lid) &&
		    survey_arrives(survey, node, lid))
			draft_set(draft, sw, lid, home->ports[lid]);
	}
	if (rows_equal(*row, home)) {
		lft_row_unref(*row);
		*row = lft_row_ref(home);
	}
}

struct lft_set lineage_restore(const struct lineage *lineage, const struct net *net,
			       const struct lft_set *tables, bool only_returners, unsigned threads)
{
	g_autofree uint64_t *lids = only_returners ? lid_set_new(net->graph)
						   : lid_set_changes(net, &lineage->home, tables);
	struct survey survey;
	struct draft draft;

	for (unsigned lid = 1; only_returners && lid <= net->graph->lid_top; lid++)
		if (delivers(net, &lineage->home, lid) && !delivers(net, tables, lid))
			lid_set_add(lids, lid);
	survey_take(&survey, net, &lineage->home,
		    (struct survey_options){ .lids = lids, .threads = threads });
	draft_init(&draft, tables, net->graph);
	draft_trim(&draft, net);
	for (uint32_t node = 0; survey.lid_count && node < net->node_count; node++)
		restore_row(&survey, node, lineage->home.rows[net->nodes[node].sw], &draft);
	survey_clear(&survey);
	return draft_finish(&draft);
}
