#include "routing/routing.h"

#include "config/words.h"
#include "routing/auto/levels.h"
#include "routing/engine.h"
#include "routing/improve/improve.h"
#include "routing/jobs/loads.h"
#include "routing/rating.h"
#include "routing/repair/base.h"
#include "routing/repair/repair.h"
#include "routing/repair/tables.h"
#include "routing/repair/transition.h"
#include "routing/tree.h"
#include "routing/usable.h"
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
	struct net *net;
	struct routing_hints hints;
	GPtrArray *file_notices; /* about the hints: worth saying only when an engine runs */
	struct levels *levels;
	struct verdict verdict;
	struct verified_tables verified; /* the result, if it is sound */
	const uint32_t *rank;		 /* for `auto` to keep; may be NULL */
};

/* Makes the routes the result, if they are sound or their only fault is a tolerated credit loop. */
static bool approve(struct run *run, struct routes *routes, const struct verified_tables *verified,
		    bool tolerant)
{
	struct verdict *verdict = &run->verdict;
	struct routing_result *result = run->result;

	verdict_clear(verdict);
	if (net_is_abandoned(run->net))
		return false;
	if (!verify_on_net(run->net, routes, verified, run->request->threads, verdict,
			   &run->verified) &&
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
	const struct routes *source = request->proposal ? request->proposal : request->previous;
	bool rerun = engines[request->settings->engines[0]].rerun;
	struct routes *routes = NULL;

	if (request->rebalance)
		return false;
	if (source)
		routes = repair_previous(request, source, run->levels, notices);
	else if (!rerun)
		routes = repair_installed(request, run->levels, notices);
	/* An engine that had given way gets another try on new cables. */
	if (routes && rerun && routes->repair_base->chores & CHORE_BALANCE)
		g_clear_pointer(&routes, routes_unref);
	if (routes &&
	    !approve(run, routes, repair_base_verified(source), routes->repair_base->credit_loop)) {
		if (run->verdict.problem)
			notices_add(notices, "routing afresh, since after a repair %s",
				    run->verdict.problem);
		g_clear_pointer(&routes, routes_unref);
	}
	run->result->fresh = routes && request->proposal;
	if (routes && !source)
		improve_adopt_jobs(run->net, request, routes);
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
		.levels = run->levels,
		.rank = run->rank,
	};
	struct routes *routes = net_blank_routes(run->net);
	g_autoptr(GError) error = NULL;

	routes->engine = engine_name(id);
	if (!net_is_abandoned(run->net) && engine->route(&input, routes, &error) &&
	    !net_is_abandoned(run->net)) {
		if (!routes->repair_base)
			complete(run, routes);
		if (run->request->rebalance)
			improve_fit_afresh(run->levels, run->request->jobs, routes);
		approve(run, routes, NULL, tolerant);
	}
	if (!result->routes) {
		if (!net_is_abandoned(run->net))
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

static void result_init(struct routing_result *result)
{
	*result = (struct routing_result){ .notices = g_ptr_array_new_with_free_func(g_free),
					   .warnings = g_ptr_array_new_with_free_func(g_free) };
}

/* The graph must have a switch. */
static void run_start(struct run *run, const struct routing_request *request,
		      const struct graph *graph, struct routing_result *result)
{
	*run = (struct run){ .request = request,
			     .result = result,
			     .net = net_new(graph),
			     .file_notices = g_ptr_array_new_with_free_func(g_free) };
	run->net->abandoned = request->abandoned;
	routing_hints_init(&run->hints, graph, request->settings, run->file_notices);
	run->levels = levels_find(run->net, &run->hints);
}

static void run_end(struct run *run)
{
	if (run->result->routes)
		levels_name_odd_cables(run->levels, run->result->warnings);
	g_clear_pointer(&run->file_notices, g_ptr_array_unref);
	routing_hints_clear(&run->hints);
	levels_free(run->levels);
	verdict_clear(&run->verdict);
	run->net->abandoned = NULL;
	if (run->result->routes && run->verified.turns)
		run->result->routes->repair_base->verified = run->verified;
	else
		net_free(run->net);
}

static bool has_switch(const struct graph *graph)
{
	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		if (graph->switches[sw].present)
			return true;
	return false;
}

void routing_run(const struct routing_request *request, struct routing_result *result)
{
	struct run run;

	result_init(result);
	if (!has_switch(request->graph)) {
		result->routes = routes_new(request->graph);
		result->routes->engine = engine_name(request->settings->engines[0]);
		result->fresh = !request->previous || request->rebalance;
		return;
	}

	struct graph *graph = usable_graph(request->graph, request->settings);

	run_start(&run, request, graph, result);
	if (!regain_torus(&run) && !keep_routes(&run))
		run_engines(&run);
	if (result->routes)
		transition_plan(request, run.net, result->routes->vls ? NULL : run.verified.turns,
				result);
	run_end(&run);
	graph_unref(graph);
}

bool routing_can_improve(const struct routes *routes, const GPtrArray *jobs)
{
	return improve_is_due(routes, jobs);
}

bool routing_has_followed_job(const struct routes *routes, const struct job_traffic *job,
			      bool running)
{
	const struct repair_base *base = routes->repair_base;

	return base ? job_list_has(base->jobs, job) == running && !base->job_goal.rows : !running;
}

const struct routing_settings *routing_settings_of(const struct routes *routes)
{
	return routes->repair_base ? routes->repair_base->settings : NULL;
}

struct job_speed *routing_job_speeds(const struct routes *routes, const GPtrArray *jobs)
{
	const struct repair_base *base = routes->repair_base;
	struct net *net = net_new(routes->graph);
	struct job_loads *loads =
		job_loads_new(net, &routes->lfts, jobs, base ? base->footprints : NULL);
	struct job_speed *speeds = job_loads_rate(loads);

	job_loads_free(loads);
	net_free(net);
	return speeds;
}

const char *routing_refuses_jobs(const struct routes *routes)
{
	return improve_refuses_jobs(routes);
}

/* What the engine makes of the fabric now, in the up/down order that the routes follow. */
static struct routes *route_aside(const struct routing_request *request, GPtrArray *notices)
{
	struct routing_result result;
	struct run run;

	result_init(&result);
	run_start(&run, request, request->graph, &result);

	g_autofree uint32_t *rank =
		repair_base_rank(request->previous->repair_base, run.net, false);

	run.rank = rank;
	run_engines(&run);
	run_end(&run);
	g_ptr_array_extend_and_steal(notices, g_steal_pointer(&result.notices));

	struct routes *routes = g_steal_pointer(&result.routes);

	routing_result_clear(&result);
	return routes;
}

void routing_improve(const struct routing_request *request, struct routing_result *result)
{
	const struct routes *previous = request->previous;
	struct routing_request own = { previous->graph, previous->repair_base->settings,
				       previous,	.threads = request->threads,
				       request->jobs,	request->abandoned };
	struct run run;

	result_init(result);

	struct routes *fresh = improve_needs_engine(previous, own.jobs)
				       ? route_aside(&own, result->notices)
				       : NULL;

	run_start(&run, &own, own.graph, result);

	struct improvement improvement = { &own, run.levels, fresh, result->notices };
	struct routes *routes = improve_step(&improvement);

	if (approve(&run, routes, repair_base_verified(previous),
		    previous->repair_base->credit_loop)) {
		result->moved_entries = improvement.moved_entries;
		result->for_jobs = improvement.for_jobs;
		result->clear_multicast = !tree_keeps(previous, routes);
	} else {
		if (run.verdict.problem)
			notices_add(result->notices, "better routes were dropped, since %s",
				    run.verdict.problem);
		routes_unref(routes);
	}
	routes_unref(fresh);
	run_end(&run);
}

uint64_t routing_pairs_cut_off(const struct routes *before, const struct routes *after)
{
	const struct verified_tables *verified = after->vls ? NULL : repair_base_verified(after);
	struct routing_request request = { after->graph, .previous = before,
					   .installed = &before->lfts };
	struct routing_result result = { routes_ref(after) };
	struct net *net = net_new(after->graph);

	transition_plan(&request, net, verified ? verified->turns : NULL, &result);

	uint64_t pairs = result.interim ? rating_pairs_cut_off(after->graph, result.interim) : 0;

	routing_result_clear(&result);
	net_free(net);
	return pairs;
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
