#include "apply/router.h"

#include "apply/link_uses.h"
#include "apply/tables/lft.h"
#include "plan/graph_build.h"
#include "routing/loops.h"

enum { WAIT_FOR_UNKNOWN_S = 6, WAIT_IN_ALL_S = 18, RECHECK_MS = 100 };

static const struct finding_kind no_routes = {
	"no_routes", SEVERITY_ERROR,
	"The tables stay as they are; choose another engine, or drop no_fallback"
};
static const struct finding_kind credit_loop = {
	"credit_loop", SEVERITY_ERROR,
	"The fabric can deadlock; drop no_fallback and allow_credit_loops, or use `auto`"
};
static const struct finding_kind odd_topology = { "odd_topology", SEVERITY_NOTICE,
						  "Routing goes on; check the cabling" };
static const struct finding_kind path_sls = {
	"path_sls", SEVERITY_NOTICE,
	"Make every program ask the SA for its SL, or route with `auto` on one VL"
};

struct routing_job {
	struct job job;
	struct router *router;
	unsigned serial;
	struct routing_request request;
	struct job_set *jobs;
	struct lft_set installed;
	bool blind; /* a switch with traffic has blocks that could not be read */
	struct routing_result result;
};

void router_clear(struct router *router)
{
	routing_result_clear(&router->result);
	g_clear_pointer(&router->attempted, graph_unref);
	g_clear_pointer(&router->unchanged, routes_unref);
	g_clear_pointer(&router->proposal, routes_unref);
}

/* The routes are another master's from now on. */
static void forget_findings(struct findings *findings)
{
	static const struct finding_kind *const kinds[] = { &no_routes, &credit_loop, &odd_topology,
							    &path_sls };

	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
		findings_forget(findings, kinds[i], NO_INDEX);
}

static void on_event(void *owner, const struct fabric_event *event)
{
	static const uint64_t graph_news =
		BIT(EVENT_NODE_LEFT) | BIT(EVENT_NODE_RENAMED) | BIT(EVENT_NODE_REACHABLE) |
		BIT(EVENT_NODE_RECOVERED) | BIT(EVENT_LINK_UNCONFIRMED) | BIT(EVENT_LINK_FOUND) |
		BIT(EVENT_SWITCH_CHANGED) | BIT(EVENT_PORT_CHANGED) | BIT(EVENT_PORT_RESET) |
		BIT(EVENT_FOREIGN_WRITER) | BIT(EVENT_LID_CHANGING);
	struct router *router = owner;

	router->graph_stale |= !!(graph_news & BIT(event->kind));
	if (event->kind != EVENT_WRITING_ENDED)
		return;
	router_clear(router);
	forget_findings(router->ledger->context->findings);
	router->serial++;
	router->routing = router->rerun = router->rebalance = false;
	router->retries_until_us = router->waiting_until_us = 0;
	for (uint32_t sw = 0; sw < router->ledger->fabric->switch_count; sw++)
		router->awaited_until_us[sw] = 0;
}

void router_init(struct router *router, struct ledger *ledger, struct store *store,
		 struct job_runner *jobs, unsigned threads)
{
	*router = (struct router){ ledger, ledger_table(ledger, &lft_table), store, jobs, threads };
	CONTEXT_COLUMN(ledger->context, BY_SWITCH, router->awaited_until_us);
	context_listen(ledger->context, on_event, router);
}

static void run_routing(struct job *job)
{
	struct routing_job *routing = (struct routing_job *)job;
	struct routing_result *result = &routing->result;

	routing_run(&routing->request, result);
	/* The change was checked from `installed`, so the switches must first hold just that. */
	if (routing->blind && result->routes && !result->interim_count) {
		result->interim = g_new(struct lft_set, 1);
		result->interim[result->interim_count++] =
			lft_set_share(&routing->installed, routing->installed.count);
	}
}

static bool has_present_settings(const struct router *router, const struct routes *routes)
{
	return !routing_settings_of(routes) ||
	       routing_settings_equal(routing_settings_of(routes),
				      router->ledger->plan->settings->routing);
}

void router_log_notices(const struct router *router, const struct routing_result *result)
{
	for (unsigned i = 0; result->notices && i < result->notices->len; i++)
		log_write(router->ledger->context->log,
			  result->routes ? LOG_LEVEL_INFO : LOG_LEVEL_ERROR, "%s",
			  (const char *)result->notices->pdata[i]);
}

static void report(const struct router *router, const struct routing_result *result)
{
	struct context *context = router->ledger->context;
	const struct routes *routes = result->routes;

	router_log_notices(router, result);
	if (!routes) {
		findings_raise(context->findings, &no_routes, NO_INDEX, context->now_us,
			       "no routing engine that is allowed could route the fabric");
		return;
	}
	if (result->fresh || has_present_settings(router, routes))
		findings_close(context->findings, &no_routes, NO_INDEX);
	if (routes->vls)
		findings_raise(context->findings, &path_sls, NO_INDEX, context->now_us,
			       ROUTES_NEED_PATH_SLS);
	else
		findings_close(context->findings, &path_sls, NO_INDEX);
	if (result->credit_loop)
		findings_raise(context->findings, &credit_loop, NO_INDEX, context->now_us,
			       "the routes of %s have a credit loop", routes->engine);
	else
		findings_close(context->findings, &credit_loop, NO_INDEX);
	findings_raise_list(context->findings, &odd_topology, context->now_us, result->warnings);
	log_verbose(context->log, "%s has routes on %u VLs, to be installed in %u steps",
		    routes->engine, routes->vls ? routes->vls->count : 1,
		    result->interim_count + 1);
}

static const char *engine_setting(const struct router *router)
{
	const char *engine = router->ledger->plan->settings->config->routing_engine;

	return engine ? engine : "auto";
}

static void finish_routing(struct job *job)
{
	struct routing_job *routing = (struct routing_job *)job;
	struct router *router = routing->router;
	struct context *context = router->ledger->context;

	if (routing->serial != router->serial)
		return;
	router->routing = false;
	context->counters.routings++;
	report(router, &routing->result);
	if (!routing->result.routes)
		return;
	if (has_present_settings(router, routing->result.routes))
		drain_list_set_engine(router->store->drains, engine_setting(router));
	router_take(router, &routing->result);
}

const struct routes *router_routes(const struct router *router)
{
	return router->unchanged ? router->unchanged : router->ledger->plan->routes;
}

void router_take(struct router *router, struct routing_result *result)
{
	g_clear_pointer(&router->unchanged, routes_unref);
	router->result = *result;
	*result = (struct routing_result){ 0 };
}

void router_note_unchanged(struct router *router, const struct routes *routes)
{
	routes_unref(router->unchanged);
	router->unchanged = routes_ref(routes);
}

void router_propose(struct router *router, const struct routing_result *result)
{
	if (result->routes)
		router_log_notices(router, result);
	else
		report(router, result);
	routes_unref(router->proposal);
	router->proposal = routes_ref(result->routes);
}

static void free_routing(struct job *job)
{
	struct routing_job *routing = (struct routing_job *)job;

	routing_result_clear(&routing->result);
	lft_set_clear(&routing->installed);
	graph_unref((struct graph *)routing->request.graph);
	routing_settings_unref((struct routing_settings *)routing->request.settings);
	routes_unref((struct routes *)routing->request.previous);
	routes_unref((struct routes *)routing->request.proposal);
	job_set_unref(routing->jobs);
	g_free(routing);
}

/* What the switches that carry traffic forward by. A block that is not known reads as dropped. */
static struct lft_set share_installed(struct router *router)
{
	const struct ledger *ledger = router->ledger;
	struct lft_set installed = lft_set_new(router->attempted->switch_count);

	lft_drop_astray_guests(router->lft);
	for (uint32_t sw = 0; sw < installed.count; sw++) {
		uint32_t node = ledger->fabric->switches[sw].node;

		if (router->attempted->switches[sw].present &&
		    survey_switch_is_live(ledger->survey, node))
			installed.rows[sw] = lft_share(router->lft, node);
	}
	return installed;
}

static void note_installed(struct router *router, struct routing_job *routing)
{
	const struct ledger *ledger = router->ledger;

	routing->installed = share_installed(router);
	for (uint32_t sw = 0; sw < routing->installed.count; sw++) {
		uint32_t node = ledger->fabric->switches[sw].node;
		bool present = router->attempted->switches[sw].present;

		lft_set_in_transition(router->lft, node, present);
		routing->blind |= present && survey_switch_is_live(ledger->survey, node) &&
				  !lft_is_known(router->lft, node);
	}
	lft_accept_foreign_entries(router->lft);
}

/* Routes are repaired under the settings that they were made with, until new ones are ready. */
static const struct routing_settings *settings_for(const struct router *router)
{
	const struct routes *source = router->proposal ? router->proposal : router_routes(router);

	return source && routing_settings_of(source) ? routing_settings_of(source)
						     : router->ledger->plan->settings->routing;
}

static void submit(struct router *router)
{
	const struct plan *plan = router->ledger->plan;
	struct routing_job *routing = g_new(struct routing_job, 1);
	const char *last_engine = router->store->drains->engine;

	*routing = (struct routing_job){ { run_routing, finish_routing, free_routing },
					 router,
					 ++router->serial };
	note_installed(router, routing);
	routing->jobs = job_set_ref(router->ledger->published->jobs);
	routing->request = (struct routing_request){
		.graph = graph_ref(router->attempted),
		.settings = routing_settings_ref(settings_for(router)),
		.previous = routes_ref(router_routes(router)),
		.installed = &routing->installed,
		.rebalance = !plan->routes &&
			     (router->rebalance ||
			      (last_engine && strcmp(last_engine, engine_setting(router)) != 0)),
		.threads = router->threads,
		.jobs = routing->jobs->traffic,
		.proposal = router->proposal,
	};
	router->proposal = NULL;
	emit(router->ledger->context, EVENT_ROUTING_BEGAN, &routing->request);
	router->routing = true;
	router->rebalance &= !routing->request.rebalance;
	router->rerun = false;
	router->started_us = router->ledger->context->now_us;
	router->jobs->submit(router->jobs, JOB_COMPUTE, &routing->job);
}

/* Routing leaves out a switch that is given no LID yet, and an adapter that has not taken one. */
static bool is_unaddressed(const struct ledger *ledger, uint32_t port)
{
	uint32_t end = fabric_end_port(ledger->fabric, port);

	return end == port ? !fabric_endpoint_at(ledger->fabric, end)->lid
			   : !plan_address(ledger->plan, ledger->fabric, end).lid;
}

/* A live link to something not yet identified, or a live table not yet read, could hide a loop. */
static bool hides_traffic(const struct router *router, uint32_t node)
{
	const struct ledger *ledger = router->ledger;
	const struct fabric *fabric = ledger->fabric;

	if (!fabric->nodes[node].present || !dr_paths_reach_node(ledger->survey->paths, node))
		return false;
	FOR_LINK_PORTS(port, fabric, node) {
		uint32_t peer = fabric->ports[port].peer;

		if (!fabric->ports[port].known ||
		    (port_state(fabric, port) == LINK_ACTIVE &&
		     (peer == NO_INDEX || !fabric->ports[peer].known ||
		      is_unaddressed(ledger, peer))))
			return true;
	}
	/* The table of a switch that routes adaptively is never read, but cleared. */
	return !lft_is_known(router->lft, node) && survey_switch_is_live(ledger->survey, node) &&
	       !switch_is_adaptive(fabric, node);
}

/* Over a cable that was moved, old entries may lead in a circle that no packet can take yet. */
static struct graph *active_cables(const struct router *router)
{
	const struct fabric *fabric = router->ledger->fabric;
	struct graph *graph = graph_copy(router->attempted);

	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		for (unsigned number = 1; number <= graph->switches[sw].port_count; number++)
			if (graph_port(graph, sw, number)->cabled != NO_INDEX &&
			    port_state(fabric, port_of(fabric, fabric->switches[sw].node,
						       number)) != LINK_ACTIVE)
				graph_port(graph, sw, number)->cabled = NO_INDEX;
	graph_seal(graph);
	return graph;
}

/* Waiting for what is unknown spares working routes, but a loop that has been read is worse. */
static bool has_read_loop(struct router *router)
{
	struct lft_set installed = share_installed(router);
	struct graph *graph = active_cables(router);
	bool has_loop = lft_set_has_loop(&installed, graph);

	graph_unref(graph);
	lft_set_clear(&installed);
	return has_loop;
}

/* Each cause has a wait of its own, so that one that ran out does not cut short the next. */
static bool is_awaited(struct router *router, uint64_t *until_us, bool unknown)
{
	uint64_t now_us = router->ledger->context->now_us;

	if (!unknown)
		*until_us = 0;
	else if (!*until_us)
		*until_us = now_us + SECONDS(WAIT_FOR_UNKNOWN_S);
	router->has_unknowns |= unknown;
	return now_us < *until_us;
}

static bool awaits_unknowns(struct router *router)
{
	const struct ledger *ledger = router->ledger;

	router->has_unknowns = false;

	bool awaits =
		is_awaited(router, &router->retries_until_us,
			   !ledger->plan->routes && failing_is_patient(ledger->agenda->failing));

	for (uint32_t sw = 0; sw < ledger->fabric->switch_count; sw++)
		awaits |= is_awaited(router, &router->awaited_until_us[sw],
				     hides_traffic(router, ledger->fabric->switches[sw].node));
	return awaits;
}

/* One unknown after another must not put a repair off for ever. */
static bool must_wait(struct router *router)
{
	uint64_t now_us = router->ledger->context->now_us;
	bool awaits = awaits_unknowns(router);

	if (!router->waiting_until_us && awaits &&
	    !(lft_saw_foreign_entries(router->lft) && has_read_loop(router)))
		router->waiting_until_us = now_us + SECONDS(WAIT_IN_ALL_S);
	if (!awaits || now_us >= router->waiting_until_us)
		router->waiting_until_us = 0;
	return router->waiting_until_us;
}

/* A switch that comes back to the same place changes no graph, but may hold older routes. */
static bool has_latecomer(const struct router *router)
{
	const struct ledger *ledger = router->ledger;

	for (uint32_t sw = 0; sw < router->attempted->switch_count; sw++) {
		uint32_t node = ledger->fabric->switches[sw].node;

		if (router->attempted->switches[sw].present &&
		    !lft_is_in_transition(router->lft, node) &&
		    dr_paths_reach_node(ledger->survey->paths, node))
			return true;
	}
	return false;
}

bool router_is_behind(const struct router *router)
{
	return router->rerun || lft_saw_foreign_entries(router->lft);
}

bool router_start(struct router *router)
{
	if (router->graph_stale || !router->attempted) {
		struct graph *graph = link_uses_graph(router->ledger, router->store->drains);

		router->rerun |= !router->attempted || !graph_equal(graph, router->attempted);
		g_clear_pointer(&router->attempted, graph_unref);
		router->attempted = graph;
		router->graph_stale = false;
	}
	router->rerun |= has_latecomer(router);
	if (!router_is_behind(router) && !router->proposal &&
	    (!router->rebalance || router->ledger->plan->routes)) {
		router->waiting_until_us = 0;
		/* This ends the waits of those that are known by now. */
		if (router->has_unknowns)
			awaits_unknowns(router);
		return true;
	}
	if (must_wait(router)) {
		agenda_want_by(router->ledger->agenda,
			       router->ledger->context->now_us + MS(RECHECK_MS));
		return false;
	}
	submit(router);
	return true;
}
