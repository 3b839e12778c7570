#include "routing/repair/base.h"

#include "routing/jobs/loads.h"
#include "routing/order.h"
#include "routing/repair/draft.h"
#include "routing/verify/verify.h"

static uint32_t *rank_by_switch(const struct net *net, const uint32_t *rank, uint32_t count)
{
	uint32_t *by_switch = g_new(uint32_t, count + 1);

	memset(by_switch, 0xff, count * sizeof(*by_switch));
	for (uint32_t node = 0; node < net->node_count; node++)
		by_switch[net->nodes[node].sw] = rank[node];
	return by_switch;
}

static void base_free(struct repair_base *base)
{
	routing_settings_unref(base->settings);
	g_clear_pointer(&base->verified.net, net_free);
	verified_tables_clear(&base->verified);
	g_clear_pointer(&base->jobs, g_ptr_array_unref);
	g_free(base->claims);
	footprints_unref(base->footprints);
	lft_set_clear(&base->job_goal);
	g_free(base->rank);
	g_free(base->home_rank);
	graph_unref(base->home_graph);
	lft_set_clear(&base->home);
	g_free(base);
}

static struct repair_base *attach(struct routes *routes, const struct net *net,
				  const struct routing_settings *settings, const uint32_t *rank,
				  uint32_t switch_count)
{
	struct repair_base *base = routes->repair_base = g_new0(struct repair_base, 1);

	routes->free_repair_base = base_free;
	base->settings = routing_settings_ref(settings);
	base->rank = rank_by_switch(net, rank, switch_count);
	base->channel_count = net->channel_count;
	base->usual_rate_mbps = net->usual_rate_mbps;
	return base;
}

void repair_base_start(struct routes *routes, const struct net *net,
		       const struct routing_settings *settings, const uint32_t *rank)
{
	uint32_t count = net->graph->switch_count;
	struct repair_base *base = attach(routes, net, settings, rank, count);

	base->home_rank = rank_by_switch(net, rank, count);
	base->home_usual_rate_mbps = net->usual_rate_mbps;
	base->home_graph = graph_ref(net->graph);
	base->home = lft_set_share(&routes->lfts, count);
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
	for (uint32_t node = 0; node < net->node_count; node++) {
		uint32_t sw = net->nodes[node].sw;
		const struct lft_row *now = tables->rows[sw];

		if (!home->rows[sw])
			home->rows[sw] = lft_row_ref(now);
		if (!count)
			continue;

		struct lft_row *row =
			lft_row_copy(home->rows[sw], MAX(home->rows[sw]->blocks, now->blocks));

		for (uint32_t i = 0; i < count; i++)
			row->ports[lids[i]] = now->ports[lids[i]];
		lft_row_unref(home->rows[sw]);
		home->rows[sw] = lft_row_ref(rows_equal(row, now) ? now : row);
		lft_row_unref(row);
	}
}

void repair_base_continue(struct routes *routes, const struct net *net,
			  const struct repair_base *parent, const uint32_t *rank)
{
	uint32_t count = MAX(parent->home.count, net->graph->switch_count);
	struct repair_base *base = attach(routes, net, parent->settings, rank, count);

	base->credit_loop = parent->credit_loop;
	base->chores = parent->chores;
	base->wear = parent->wear;
	base->footprints = footprints_share(parent->footprints, net);
	base->home_rank = g_new(uint32_t, count + 1);
	for (uint32_t sw = 0; sw < count; sw++)
		base->home_rank[sw] = sw < parent->home.count ? parent->home_rank[sw] : NO_INDEX;
	base->home_usual_rate_mbps = parent->home_usual_rate_mbps;
	base->home_graph = graph_ref(parent->home_graph);
	base->home = lft_set_share(&parent->home, count);
	settle_newcomers(net, &routes->lfts, &base->home);
	if (parent->jobs) {
		base->jobs = g_ptr_array_ref(parent->jobs);
		base->claims = g_memdup2(parent->claims, parent->jobs->len * sizeof(*base->claims));
	}
}

void repair_base_move_home(struct repair_base *base, const struct repair_base *other)
{
	uint32_t count = base->home.count;

	for (uint32_t sw = 0; sw < count; sw++)
		base->home_rank[sw] = sw < other->home.count ? other->home_rank[sw] : NO_INDEX;
	base->home_usual_rate_mbps = other->home_usual_rate_mbps;
	graph_unref(base->home_graph);
	base->home_graph = graph_ref(other->home_graph);
	lft_set_clear(&base->home);
	base->home = lft_set_share(&other->home, count);
}

struct job_speed *repair_base_rate_jobs(struct repair_base *base, const struct net *net,
					const struct lft_set *tables, const GPtrArray *jobs)
{
	struct job_loads *loads = job_loads_new(net, tables, jobs, base->footprints);
	struct job_speed *speeds = job_loads_rate(loads);

	footprints_unref(base->footprints);
	base->footprints = g_steal_pointer(&loads->footprints);
	job_loads_free(loads);
	return speeds;
}

void repair_base_set_jobs(struct repair_base *base, const struct net *net,
			  const struct lft_set *tables, const GPtrArray *jobs)
{
	g_autoptr(GPtrArray) before = g_steal_pointer(&base->jobs);
	g_autofree struct job_claim *claims = g_steal_pointer(&base->claims);

	if (!job_list_count(jobs)) {
		g_clear_pointer(&base->footprints, footprints_unref);
		return;
	}

	g_autofree struct job_speed *speeds = repair_base_rate_jobs(base, net, tables, jobs);

	base->jobs = g_ptr_array_ref((GPtrArray *)jobs);
	base->claims = g_new(struct job_claim, jobs->len);
	for (unsigned i = 0, was = 0; i < jobs->len; i++) {
		bool unmet = before && g_ptr_array_find(before, jobs->pdata[i], &was) &&
			     (claims[was].unmet || base->chores & CHORE_CHECK_JOBS) &&
			     speeds[i].speed < claims[was].speed - LOAD_EPSILON;

		base->claims[i] =
			(struct job_claim){ unmet ? claims[was].speed : speeds[i].speed, unmet };
	}
}

uint32_t *repair_base_rank(const struct repair_base *base, const struct net *net, bool home)
{
	const uint32_t *by_switch = home ? base->home_rank : base->rank;
	uint32_t *rank = g_new(uint32_t, net->node_count + 1);

	for (uint32_t node = 0; node < net->node_count; node++)
		rank[node] = net->nodes[node].sw < base->home.count ? by_switch[net->nodes[node].sw]
								    : NO_INDEX;
	order_make_rooted(net, rank);
	return rank;
}

/* Copies the surveyed entries whose home routes arrive, and shares the row if it is all home. */
static void restore_row(const struct survey *survey, uint32_t node, const struct lft_row *home,
			struct draft *draft)
{
	uint32_t sw = survey->net->nodes[node].sw;
	struct lft_row **row = &draft->tables.rows[sw];

	if (*row == home || !home)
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

struct lft_set repair_base_restore(const struct repair_base *base, const struct net *net,
				   const struct lft_set *tables, const uint64_t *lids,
				   unsigned threads)
{
	struct survey survey;
	struct draft draft;

	survey_take(&survey, net, &base->home,
		    (struct survey_options){ .lids = lids, .threads = threads });
	draft_init(&draft, tables, net->graph);
	draft_trim(&draft, net);
	for (uint32_t node = 0; survey.lid_count && node < net->node_count; node++)
		restore_row(&survey, node, lft_set_row(&base->home, net->nodes[node].sw), &draft);
	survey_clear(&survey);
	return draft_finish(&draft);
}

struct lft_set repair_base_welcome(const struct repair_base *base, const struct net *net,
				   const struct lft_set *tables, unsigned threads)
{
	g_autofree uint64_t *lids = lid_set_new(net->graph);
	struct lft_set rows = lft_set_share(tables, net->graph->switch_count);

	for (unsigned lid = 1; lid <= net->graph->lid_top; lid++)
		if (delivers(net, &base->home, lid) && !delivers(net, tables, lid))
			lid_set_add(lids, lid);
	for (uint32_t sw = 0; sw < rows.count; sw++)
		if (!rows.rows[sw])
			rows.rows[sw] = lft_row_ref(lft_set_row(&base->home, sw));

	struct lft_set welcomed = repair_base_restore(base, net, &rows, lids, threads);

	lft_set_clear(&rows);
	return welcomed;
}
