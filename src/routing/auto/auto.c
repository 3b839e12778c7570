/*
 * No one way of routing suits every fabric, so `auto` makes a few candidates, each safe by
 * construction, and keeps the one that gives random traffic the most bandwidth.
 */
#include "routing/engine.h"

#include "routing/auto/demand.h"
#include "routing/auto/modulo.h"
#include "routing/auto/shortest.h"
#include "routing/layers.h"
#include "routing/rating.h"
#include "routing/repair/base.h"
#include "routing/spread.h"
#include "routing/tree.h"
#include "routing/verify/survey.h"

/* Work is counted in pairs of a host's LID and a channel, and bounds time without a clock. */
enum {
	SPREAD_PASSES_MAX = 3,
	SPREAD_WORK_FOR_MORE = 100000000,
	SPREAD_WORK_MAX_ON_TREES = 800000000,
	OTHER_HUBS = 4,
	OTHER_HUBS_SWITCHES_MIN = 32,
	OTHER_HUBS_WORK_MAX = 20000000,
	LAYERING_SWITCHES_MAX = 1024,
	SCORE_FLOWS = 40000,
	SCORE_PERMUTATIONS_MAX = 24,
};

/* A later candidate must be better by more than the noise of the score. */
#define WINNING_MARGIN 1.005

struct contest {
	const struct engine_input *input;
	const struct levels *levels;
	struct routes *best;
	double score;	/* negative until needed */
	uint32_t *rank; /* of the best */
};

static double score(const struct net *net, const struct routes *routes)
{
	unsigned permutations = SCORE_FLOWS / MAX(net->host_count, 1);

	return rating_bandwidth(net, routes, CLAMP(permutations, 2, SCORE_PERMUTATIONS_MAX));
}

static bool beats_best(struct contest *contest, const struct routes *candidate)
{
	if (contest->score < 0)
		contest->score = score(contest->input->net, contest->best);
	return score(contest->input->net, candidate) > contest->score * WINNING_MARGIN;
}

static void take_tables(struct contest *contest, struct routes *candidate)
{
	struct lft_set beaten = contest->best->lfts;

	contest->best->lfts = candidate->lfts;
	candidate->lfts = beaten;
	contest->score = -1;
}

static uint64_t spread_work(const struct levels *levels)
{
	uint64_t lids = 0;

	for (uint32_t i = 0; i < levels->net->host_count; i++)
		lids += graph_lid_count(&levels->net->graph->endpoints[levels->hosts[i]]);
	return lids * levels->net->channel_count;
}

/* Modulo first, and then the hosts again by load. */
static struct routes *balanced(const struct contest *contest, const uint32_t *rank)
{
	const struct levels *levels = contest->levels;
	struct routes *routes = net_blank_routes(levels->net);
	uint64_t passes = SPREAD_WORK_FOR_MORE / MAX(spread_work(levels), 1);
	struct spread_options options = { .rank = rank,
					  .hints = levels->hints,
					  .hosts = levels->hosts,
					  .host_count = levels->net->host_count,
					  .refine = true,
					  .passes = CLAMP(passes, 1, SPREAD_PASSES_MAX) };

	modulo_route(levels, rank, contest->input->threads, routes);
	spread_by_load(levels->net, &options, routes);
	return routes;
}

static void try_order(struct contest *contest, const uint32_t *rank)
{
	struct routes *candidate = balanced(contest, rank);

	if (beats_best(contest, candidate)) {
		take_tables(contest, candidate);
		memcpy(contest->rank, rank, contest->input->net->node_count * sizeof(*rank));
	}
	routes_unref(candidate);
}

static unsigned vl_limit(const struct engine_input *input)
{
	return input->settings->qos ? MIN(input->settings->auto_max_vls, input->net->graph->isl_vls)
				    : 1;
}

/* Shortest paths, if they are better and the VLs suffice to keep them from deadlocking. */
static bool try_vls(struct contest *contest, struct routes *candidate)
{
	const struct engine_input *input = contest->input;
	struct layer_options options = { .vl_limit = vl_limit(input),
					 .previous =
						 input->previous ? input->previous->vls : NULL };

	if (beats_best(contest, candidate)) {
		tree_from_order(input->net, contest->rank, candidate);
		contest->best->vls = layers_assign(input->net, candidate, &options);
	}
	if (contest->best->vls)
		take_tables(contest, candidate);
	routes_unref(candidate);
	return contest->best->vls;
}

static bool has_spare_vls(const struct engine_input *input)
{
	return vl_limit(input) > 1 && input->net->node_count <= LAYERING_SWITCHES_MAX;
}

/* Whether all links from one level to another carry the same load. */
static bool loads_are_even(const struct contest *contest)
{
	const struct net *net = contest->levels->net;
	const uint32_t *level = contest->levels->level;
	g_autofree uint32_t *hosts = net_hosts(net);
	g_autofree uint64_t *seen = g_new0(uint64_t, 2 * net->node_count); /* a load plus one */
	struct survey survey;
	bool even = true;

	survey_take(
		&survey, net, &contest->best->lfts,
		(struct survey_options){ .senders = hosts, .threads = contest->input->threads });
	for (uint32_t i = 0; i < net->channel_count && even; i++) {
		uint32_t from = level[net->channels[i].from], to = level[net->channels[i].to];
		uint64_t *load = &seen[2 * from + (to > from)];

		even = !*load || *load == survey.loads[i] + 1;
		*load = survey.loads[i] + 1;
	}
	survey_clear(&survey);
	return even;
}

/* Modulo cannot be beaten on a whole fat tree, but switches can be alike in other fabrics too. */
static bool load_may_help(const struct contest *contest)
{
	const struct levels *levels = contest->levels;

	if (levels->is_regular)
		return spread_work(levels) <= SPREAD_WORK_FOR_MORE && !loads_are_even(contest);
	return !levels->is_tree || spread_work(levels) <= SPREAD_WORK_MAX_ON_TREES;
}

static void try_beyond_trees(struct contest *contest)
{
	const struct levels *levels = contest->levels;
	const struct net *net = levels->net;
	g_autofree uint32_t *rank = g_memdup2(levels->rank, net->node_count * sizeof(*rank));
	bool more_hubs = net->node_count >= OTHER_HUBS_SWITCHES_MIN &&
			 spread_work(levels) <= OTHER_HUBS_WORK_MAX;

	demand_order(net, rank);
	try_order(contest, rank);
	for (uint32_t i = 0; more_hubs && i < OTHER_HUBS; i++) {
		levels_rank(levels, i * net->node_count / OTHER_HUBS, rank);
		try_order(contest, rank);
	}
	/* From the best balanced to the easiest to layer. */
	if (has_spare_vls(contest->input) && !try_vls(contest, balanced(contest, NULL)) &&
	    !try_vls(contest, shortest_by_switch(levels)))
		try_vls(contest, shortest_by_port(net));
}

static void finish(const struct engine_input *input, const struct levels *levels,
		   const uint32_t *rank, struct routes *routes)
{
	tree_from_order(input->net, rank, routes);
	levels_order_hosts(levels, routes);
	repair_base_start(routes, input->net, input->settings, rank);
}

bool auto_route(const struct engine_input *input, struct routes *routes,
		GError **error G_GNUC_UNUSED)
{
	const struct levels *levels = input->levels;
	/* The routes of a tree go up and then down in any of its orders, and so mix. */
	bool keeps_order = input->rank && !levels->is_tree;
	const uint32_t *first = keeps_order ? input->rank : levels->rank;
	g_autofree uint32_t *rank = g_memdup2(first, input->net->node_count * sizeof(*rank));
	struct contest contest = { input, levels, routes, -1, rank };

	modulo_route(levels, first, input->threads, routes);
	if (load_may_help(&contest))
		try_order(&contest, first);
	if (!levels->is_tree && !keeps_order)
		try_beyond_trees(&contest);
	finish(input, levels, contest.rank, routes);
	return true;
}

bool fat_tree_route(const struct engine_input *input, struct routes *routes, GError **error)
{
	const struct levels *levels = input->levels;

	if (!levels->is_tree)
		return error_set(error, "the fabric is no fat tree: many cables join two leaves");
	modulo_route(levels, levels->rank, input->threads, routes);
	finish(input, levels, levels->rank, routes);
	return true;
}
