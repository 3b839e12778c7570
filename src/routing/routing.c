#include "routing/routing.h"

#include "routing/auto/levels.h"
#include "routing/engines/engines.h"
#include "routing/repair/lineage.h"
#include "routing/repair/mend.h"
#include "routing/repair/repair.h"
#include "routing/repair/transition.h"
#include "routing/verify/verify.h"

struct run {
	const struct routing_request *request;
	struct routing_result *result;
	const struct net *net;
	struct routing_hints hints;
	GPtrArray *file_notices; /* about the hints: worth saying only when an engine runs */
	struct levels *levels;
	struct verdict verdict;
	struct turns *turns; /* of the result, if it is sound on one lane */
};

static G_GNUC_PRINTF(2, 3) void add_line(GPtrArray *lines, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_ptr_array_add(lines, g_strdup_vprintf(format, arguments));
	va_end(arguments);
}

/* Makes the routes the result, if they are sound or their only fault is a tolerated credit loop. */
static bool approve(struct run *run, struct routes *routes, const struct precedent *precedent,
		    bool tolerant)
{
	struct verdict *verdict = &run->verdict;
	struct routing_result *result = run->result;

	verdict_clear(verdict);
	if (!verify_on_net(run->net, routes, precedent, run->request->threads, verdict,
			   &run->turns) &&
	    (!tolerant || verdict->unreachable || verdict->forwarding_loops ||
	     verdict->broken_tree))
		return false;
	if (verdict->credit_loop)
		add_line(result->warnings,
			 "the routes of %s can deadlock, and are installed as configured: %s",
			 routes->engine, verdict->problem);
	result->credit_loop = routes->lineage->credit_loop = verdict->credit_loop;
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
	else if (!engine_get(request->settings->engines[0])->rerun)
		routes = repair_installed(request, run->levels, notices);
	if (routes && !approve(run, routes, lineage_precedent(request->previous),
			       routes->lineage->credit_loop)) {
		add_line(notices, "routing afresh, since after a repair %s", run->verdict.problem);
		g_clear_pointer(&routes, routes_unref);
	}
	return routes;
}

/* Supplies what an engine left out: entries, the multicast tree, the order for later repairs. */
static void complete(struct run *run, struct routes *routes)
{
	const struct net *net = run->net;
	g_autofree uint32_t *rank = g_memdup2(run->levels->rank, net->node_count * sizeof(*rank));
	struct mend_request mend = {
		.net = net, .tables = &routes->lfts, .rank = rank, .threads = run->request->threads
	};

	if (routes->lanes || !mend_routes(&mend, routes)) {
		mend.licence = MEND_IGNORE_LOOPS;
		mend_routes(&mend, routes);
	}
	routes->lineage = lineage_start(net, routes, run->request->settings, rank);
}

static bool try_engine(struct run *run, enum engine_id id, bool tolerant)
{
	const struct engine *engine = engine_get(id);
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

	routes->engine = engine->name;
	if (engine->route(&input, routes, &error)) {
		if (!routes->lineage)
			complete(run, routes);
		approve(run, routes, NULL, tolerant);
	}
	if (!result->routes) {
		add_line(result->notices, "%s gave way: %s", engine_name(id),
			 error ? error->message : run->verdict.problem);
		g_ptr_array_set_size(result->warnings, 0);
		routes_unref(routes);
		return false;
	}
	result->fresh = true;
	routes->lineage->rerun = engine->rerun;
	if (!routes->host_order)
		levels_order_hosts(run->levels, routes);
	return true;
}

/* A torus that was too broken can be whole enough again once a half-connected switch is gone. */
static bool regain_torus(struct run *run)
{
	const struct routing_request *request = run->request;
	const struct lineage *lineage = request->previous ? request->previous->lineage : NULL;

	return request->settings->engines[0] == ENGINE_TORUS && !request->rebalance && lineage &&
	       !lineage->rerun && run->net->channel_count < lineage->channel_count &&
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
		result->routes->lineage->precedent =
			(struct precedent){ net, &result->routes->lfts, run.turns };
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
