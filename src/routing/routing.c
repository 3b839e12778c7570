#include "routing/routing.h"

#include "config/words.h"
#include "routing/auto/levels.h"
#include "routing/engine.h"
#include "routing/repair/base.h"
#include "routing/repair/repair.h"
#include "routing/repair/tables.h"
#include "routing/repair/transition.h"
#include "routing/verify/verify.h"

static const struct engine {
	engine_route *route;
	bool rerun; /* it runs again on every change, instead of having its tables repaired */
} engines[ENGINE_COUNT] = {
	[ENGINE_AUTO] = { auto_route },	     [ENGINE_MINHOP] = { minhop_route },
	[ENGINE_UPDN] = { updn_route },	     [ENGINE_DNUP] = { dnup_route },
	[ENGINE_FTREE] = { fat_tree_route }, [ENGINE_DOR] = { dor_route },
	[ENGINE_LASH] = { lash_route },	     [ENGINE_TORUS] = { torus_route, .rerun = true },
	[ENGINE_SSSP] = { sssp_route },	     [ENGINE_DFSSSP] = { dfsssp_route },
	[ENGINE_NUE] = { nue_route },	     [ENGINE_FILE] = { file_route, .rerun = true },
};

struct run {
	const struct routing_request *request;
	struct routing_result *result;
	const struct net *net;
	struct routing_hints hints;
	GPtrArray *file_notices; /* about the hints: worth saying only when an engine runs */
	struct levels *levels;
	struct verdict verdict;
	struct turns *turns; /* of the result, if it is sound on one VL */
};

/* Makes the routes the result, if they are sound or their only fault is a tolerated credit loop. */
static bool approve(struct run *run, struct routes *routes, const struct verified_tables *verified,
		    bool tolerant)
{
	struct verdict *verdict = &run->verdict;
	struct routing_result *result = run->result;

	verdict_clear(verdict);
	if (!verify_on_net(run->net, routes, verified, run->request->threads, verdict,
			   &run->turns) &&
	    (!tolerant || verdict->unreachable || verdict->forwarding_loops ||
	     verdict->broken_tree))
		return false;
	if (verdict->credit_loop)
		notices_add(result->warnings,
			    "the routes of %s can deadlock, and are installed as configured: %s",
			    routes->engine, verdict->problem);
	result->credit_loop = routes->repair_base->credit_loop = verdict->credit_loop;
	result->routes = routes;
	return true;
}

/* Takes the last result, repaired, or what the switches hold, if either can serve. */
static bool keep_routes(struct run *run)
{
	const struct routing_request *request = run->request;
	GPtrArray *notices = run->result->notices;
	struct routes *routes = NULL;

	if (request->rebalance)
		return false;
	if (request->previous)
		routes = repair_previous(request, run->levels, notices);
	else if (!engines[request->settings->engines[0]].rerun)
		routes = repair_installed(request, run->levels, notices);
	if (routes && !approve(run, routes, repair_base_verified(request->previous),
			       routes->repair_base->credit_loop)) {
		notices_add(notices, "routing afresh, since after a repair %s",
			    run->verdict.problem);
		g_clear_pointer(&routes, routes_unref);
	}
	return routes;
}

/* Supplies what an engine left out: entries, the multicast tree, the order for later repairs. */
static void complete(struct run *run, struct routes *routes)
{
	const struct net *net = run->net;
	g_autofree uint32_t *rank = g_memdup2(run->levels->rank, net->node_count * sizeof(*rank));
	struct repair_request repair = {
		.net = net, .tables = &routes->lfts, .rank = rank, .threads = run->request->threads
	};

	if (routes->vls || !repair_tables(&repair, routes)) {
		repair.scope = REPAIR_IGNORE_LOOPS;
		repair_tables(&repair, routes);
	}
	repair_base_start(routes, net, run->request->settings, rank);
}

static bool try_engine(struct run *run, enum engine_id id, bool tolerant)
{
	const struct engine *engine = &engines[id];
	struct routing_result *result = run->result;
	struct engine_input input = {
		.net = run->net,
		.settings = run->request->settings,
		.previous = run->request->previous,
		.threads = run->request->threads,
		.notices = result->notices,
		.warnings = result->warnings,
		.hints = &run->hints,
	};
	struct routes *routes = net_blank_routes(run->net);
	g_autoptr(GError) error = NULL;

	routes->engine = engine_name(id);
	if (engine->route(&input, routes, &error)) {
		if (!routes->repair_base)
			complete(run, routes);
		approve(run, routes, NULL, tolerant);
	}
	if (!result->routes) {
		notices_add(result->notices, "%s gave way: %s", engine_name(id),
			    error ? error->message : run->verdict.problem);
		g_ptr_array_set_size(result->warnings, 0);
		routes_unref(routes);
		return false;
	}
	result->fresh = true;
	routes->repair_base->rerun = engine->rerun;
	if (!routes->host_order)
		levels_order_hosts(run->levels, routes);
	return true;
}

/* A torus that was too broken can be whole enough again once a half-connected switch is gone. */
static bool regain_torus(struct run *run)
{
	const struct routing_request *request = run->request;
	const struct repair_base *base = request->previous ? request->previous->repair_base : NULL;

	return request->settings->engines[0] == ENGINE_TORUS && !request->rebalance && base &&
	       !base->rerun && run->net->channel_count < base->channel_count &&
	       try_engine(run, ENGINE_TORUS, false);
}

static void run_engines(struct run *run)
{
	const struct routing_settings *settings = run->request->settings;

	g_ptr_array_extend_and_steal(run->result->notices, g_steal_pointer(&run->file_notices));
	for (unsigned i = 0; i < settings->engine_count; i++) {
		bool last_hope = settings->no_fallback && i + 1 == settings->engine_count;

		if (try_engine(run, settings->engines[i],
			       last_hope || settings->allow_credit_loops))
			return;
	}
	if (!settings->no_fallback)
		try_engine(run, ENGINE_AUTO, false);
}

/* Takes over the net. */
static void route_switches(const struct routing_request *request, struct net *net,
			   struct routing_result *result)
{
	struct run run = { .request = request,
			   .result = result,
			   .net = net,
			   .file_notices = g_ptr_array_new_with_free_func(g_free) };

	routing_hints_init(&run.hints, net->graph, request->settings, run.file_notices);
	run.levels = levels_find(net, &run.hints);
	if (!regain_torus(&run) && !keep_routes(&run))
		run_engines(&run);
	if (result->routes) {
		levels_name_odd_cables(run.levels, result->warnings);
		transition_plan(request, net, run.turns, result);
	}
	g_clear_pointer(&run.file_notices, g_ptr_array_unref);
	routing_hints_clear(&run.hints);
	levels_free(run.levels);
	verdict_clear(&run.verdict);
	if (result->routes && run.turns)
		result->routes->repair_base->verified =
			(struct verified_tables){ net, &result->routes->lfts, run.turns };
	else
		net_free(net);
}

void routing_run(const struct routing_request *request, struct routing_result *result)
{
	struct graph *graph = routing_usable_graph(request->graph, request->settings);
	struct net *net = net_new(graph);

	*result = (struct routing_result){ .notices = g_ptr_array_new_with_free_func(g_free),
					   .warnings = g_ptr_array_new_with_free_func(g_free) };
	if (net->node_count) {
		route_switches(request, net, result);
	} else {
		result->routes = routes_new(graph);
		result->routes->engine = engine_name(request->settings->engines[0]);
		result->fresh = !request->previous || request->rebalance;
		net_free(net);
	}
	graph_unref(graph);
}

void routing_result_clear(struct routing_result *result)
{
	routes_unref(result->routes);
	for (unsigned i = 0; i < result->interim_count; i++)
		lft_set_clear(&result->interim[i]);
	g_free(result->interim);
	g_clear_pointer(&result->notices, g_ptr_array_unref);
	g_clear_pointer(&result->warnings, g_ptr_array_unref);
	*result = (struct routing_result){ 0 };
}
