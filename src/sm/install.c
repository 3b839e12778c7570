#include "sm/install.h"

#include "plan/graph_build.h"
#include "sm/checks.h"
#include "sm/core.h"
#include "sm/lft.h"
#include "sm/link_uses.h"
#include "sm/mft.h"
#include "sm/multicast.h"
#include "sm/pass.h"
#include "sm/paths.h"
#include "sm/ports.h"
#include "sm/rehearsal.h"
#include "sm/serving.h"
#include "sm/store.h"
#include "sm/trouble.h"

enum {
	WAIT_FOR_UNKNOWN_S = 6,
	RECHECK_MS = 100,
	ISOLATE_AFTER_S = 5,
	MULTICAST_GIVE_WAY_S = 1,
	CHECK_AFTER_REPAIR_S = 2,
};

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

struct routing_job {
	struct job job;
	struct sm *sm;
	unsigned serial;
	struct routing_request request;
	struct lft_set installed;
	bool blind; /* a switch with traffic has blocks that could not be read */
	struct routing_result result;
};

void install_reset(struct sm *sm)
{
	struct install *install = sm->install;

	routing_result_clear(&install->result);
	g_clear_pointer(&install->attempted, graph_unref);
	*install = (struct install){ .serial = install->serial + 1, .blocked_since_us = NEVER };
	if (sm->published.routes)
		routes_unref((struct routes *)sm->published.routes);
	sm->published.routes = NULL;
	sm->graph_stale = true;
}

const struct routes *install_plan(const struct sm *sm)
{
	return sm->install->result.routes;
}

bool install_is_interim(const struct sm *sm)
{
	return sm->install->step < sm->install->result.interim_count;
}

static bool is_planned(const struct sm *sm, uint32_t node)
{
	const struct routes *plan = install_plan(sm);
	uint32_t sw = node_at(sm, node)->sw;

	return plan && sw < plan->graph->switch_count && plan->graph->switches[sw].present &&
	       plan->graph->switches[sw].guid == node_at(sm, node)->info.node_guid;
}

bool install_row(const struct sm *sm, uint32_t node, const struct lft_row **row)
{
	const struct install *install = sm->install;

	if (!is_planned(sm, node))
		return false;
	if (row)
		*row = (install_is_interim(sm) ? &install->result.interim[install->step]
					       : &install->result.routes->lfts)
			       ->rows[node_at(sm, node)->sw];
	return true;
}

void install_found_foreign(struct sm *sm)
{
	sm->install->rerun = true;
	pass_want(sm);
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

static void report(struct sm *sm, const struct routing_result *result)
{
	for (unsigned i = 0; result->notices && i < result->notices->len; i++)
		log_write(sm->host.log, result->routes ? LOG_LEVEL_INFO : LOG_LEVEL_ERROR, "%s",
			  (const char *)result->notices->pdata[i]);
	if (!result->routes) {
		findings_raise(sm->findings, &no_routes, NO_INDEX, sm->now_us,
			       "no routing engine that is allowed could route the fabric");
		return;
	}
	findings_close(sm->findings, &no_routes, NO_INDEX);
	if (result->credit_loop)
		findings_raise(sm->findings, &credit_loop, NO_INDEX, sm->now_us,
			       "the routes of %s have a credit loop", result->routes->engine);
	else
		findings_close(sm->findings, &credit_loop, NO_INDEX);
	findings_raise_list(sm->findings, &odd_topology, sm->now_us, result->warnings);
}

static const char *engine_setting(const struct sm *sm)
{
	return sm->config->routing_engine ? sm->config->routing_engine : "auto";
}

static void finish_routing(struct job *job)
{
	struct routing_job *routing = (struct routing_job *)job;
	struct sm *sm = routing->sm;
	struct install *install = sm->install;
	const struct routes *before = install_plan(sm), *routes = routing->result.routes;

	if (routing->serial != install->serial)
		return;
	install->routing = false;
	install->job_ended = true;
	sm->counters.routings++;
	report(sm, &routing->result);
	if (!routes)
		return;
	log_verbose(sm->host.log, "%s has routes on %u lanes, to be installed in %u steps",
		    routes->engine, routes->vls ? routes->vls->count : 1,
		    routing->result.interim_count + 1);
	install->clear_multicast |=
		routing->result.clear_multicast || multicast_conflicts(sm, before, routes);
	if (routes->vls || (before && before->vls)) {
		sm->plan_serial++;
		pass_include_all(sm);
	}
	routing_result_clear(&install->result);
	install->result = routing->result;
	install->step = 0;
	install->published = false;
	routing->result = (struct routing_result){ 0 };
	drain_list_set_engine(sm->store->memory, engine_setting(sm));
}

static void free_routing(struct job *job)
{
	struct routing_job *routing = (struct routing_job *)job;

	routing_result_clear(&routing->result);
	lft_set_clear(&routing->installed);
	graph_unref((struct graph *)routing->request.graph);
	routing_settings_unref((struct routing_settings *)routing->request.settings);
	if (routing->request.previous)
		routes_unref((struct routes *)routing->request.previous);
	g_free(routing);
}

static void submit(struct sm *sm)
{
	struct install *install = sm->install;
	struct routing_job *routing = g_new(struct routing_job, 1);
	const char *last_engine = sm->store->memory->engine;

	*routing = (struct routing_job){ { run_routing, finish_routing, free_routing },
					 sm,
					 ++install->serial };
	routing->installed = lft_set_new(install->attempted->switch_count);
	for (uint32_t sw = 0; sw < routing->installed.count; sw++) {
		uint32_t node = sm->fabric->switches[sw].node;

		sm->switches[sw].in_transition = install->attempted->switches[sw].present;
		if (!install->attempted->switches[sw].present || !lft_is_live(sm, node))
			continue;
		routing->installed.rows[sw] = lft_share(sm, node);
		routing->blind |= !lft_is_known(sm, node);
	}
	routing->request = (struct routing_request){
		.graph = graph_ref(install->attempted),
		.settings = routing_settings_ref(sm->settings->routing),
		.previous = install_plan(sm) ? routes_ref(install_plan(sm)) : NULL,
		.installed = &routing->installed,
		.rebalance = install->rebalance ||
			     (last_engine && strcmp(last_engine, engine_setting(sm)) != 0),
		.threads = sm->host.routing_threads,
	};
	if (sm->host.dry_run)
		rehearsal_rate(sm, &routing->request);
	install->routing = true;
	install->rebalance = install->rerun = false;
	install->started_us = sm->now_us;
	sm->host.jobs->submit(sm->host.jobs, JOB_COMPUTE, &routing->job);
}

/* Routing leaves out a switch that is given no LID yet, and an adapter that has not taken one. */
static bool is_unaddressed(const struct sm *sm, uint32_t port)
{
	uint32_t end = fabric_end_port(sm->fabric, port);

	return end == port ? !endpoint_at(sm, end)->lid : !sm->ports[end].lid;
}

/* A live link to something not yet identified, or a live table not yet read, could hide a loop. */
static bool hides_traffic(const struct sm *sm, uint32_t node)
{
	if (!node_at(sm, node)->present)
		return false;
	for (unsigned number = 1; number < port_slots(sm, node); number++) {
		const struct fabric_port *port = port_at(sm, port_of(sm, node, number));

		if (!port->known || (port->info.state == LINK_ACTIVE &&
				     (port->peer == NO_INDEX || !port_at(sm, port->peer)->known ||
				      is_unaddressed(sm, port->peer))))
			return paths_reach(sm, port_of(sm, node, 0));
	}
	return !lft_is_known(sm, node) && lft_is_live(sm, node) &&
	       paths_reach(sm, port_of(sm, node, 0));
}

static bool must_wait(struct sm *sm)
{
	struct install *install = sm->install;
	bool unknown = !install_plan(sm) && sm->now_us < sm->patience_us;

	for (uint32_t sw = 0; sw < sm->fabric->switch_count && !unknown; sw++)
		unknown = hides_traffic(sm, sm->fabric->switches[sw].node);
	if (!unknown) {
		install->blocked_since_us = NEVER;
		return false;
	}
	install->blocked_since_us = earliest(install->blocked_since_us, sm->now_us);
	return sm->now_us - install->blocked_since_us < SECONDS(WAIT_FOR_UNKNOWN_S);
}

/* A switch that comes back to the same place changes no graph, but may hold older routes. */
static bool has_latecomer(const struct sm *sm)
{
	const struct graph *graph = sm->install->attempted;

	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		if (graph->switches[sw].present && !sm->switches[sw].in_transition &&
		    paths_reach(sm, port_of(sm, sm->fabric->switches[sw].node, 0)))
			return true;
	return false;
}

bool install_route(struct sm *sm)
{
	struct install *install = sm->install;

	if (sm->graph_stale || !install->attempted) {
		struct graph *graph = link_uses_graph(sm);

		install->rerun |= !install->attempted || !graph_equal(graph, install->attempted);
		g_clear_pointer(&install->attempted, graph_unref);
		install->attempted = graph;
		sm->graph_stale = false;
	}
	install->rerun |= has_latecomer(sm);
	if (!install->rerun && !install->rebalance)
		return true;
	if (must_wait(sm)) {
		pass_want_by(sm, sm->now_us + MS(RECHECK_MS));
		return false;
	}
	submit(sm);
	return true;
}

/* A switch that will not take a step holds up every other. Without links it cannot. */
void install_isolate_if_stuck(struct sm *sm, uint32_t node)
{
	if (trouble_age_us(sm, node) <= SECONDS(ISOLATE_AFTER_S) || sm->nodes[node].silent ||
	    sm->now_us < switch_at(sm, node)->next_isolation_us)
		return;
	switch_at(sm, node)->next_isolation_us = sm->now_us + SECONDS(1);
	log_error(sm->host.log, "switch %s keeps refusing its routes; its links are taken down",
		  fabric_port_label(sm->fabric, port_of(sm, node, 0)).text);
	for (unsigned number = 1; number < port_slots(sm, node); number++)
		if (port_at(sm, port_of(sm, node, number))->info.state > LINK_INIT)
			ports_bounce(sm, port_of(sm, node, number));
}

static bool lags(const struct sm *sm, uint32_t node)
{
	return is_planned(sm, node) && !lft_is_current(sm, node) && lft_is_live(sm, node) &&
	       paths_reach(sm, port_of(sm, node, 0));
}

bool install_next_step(struct sm *sm)
{
	bool complete = true;

	for (uint32_t sw = 0; sw < sm->fabric->switch_count; sw++) {
		uint32_t node = sm->fabric->switches[sw].node;

		if (!paths_reach(sm, port_of(sm, node, 0)))
			sm->switches[sw].in_transition = false;
		if (!lags(sm, node))
			continue;
		complete = false;
		install_isolate_if_stuck(sm, node);
	}
	sm->install->step += complete;
	if (!complete)
		pass_want_by(sm, sm->now_us + SECONDS(1));
	return complete;
}

bool install_is_everywhere(const struct sm *sm)
{
	for (uint32_t sw = 0; sw < sm->fabric->switch_count; sw++) {
		uint32_t node = sm->fabric->switches[sw].node;

		if (lags(sm, node) && trouble_age_us(sm, node) <= SECONDS(ISOLATE_AFTER_S))
			return false;
	}
	return true;
}

bool install_is_confirmed(const struct sm *sm)
{
	if (pass_is_running(sm) || !install_plan(sm) || !sm->install->published)
		return false;
	for (uint32_t sw = 0; sw < sm->fabric->switch_count; sw++)
		if (lags(sm, sm->fabric->switches[sw].node))
			return false;
	return true;
}

static void answer_from_plan(struct sm *sm)
{
	struct routes *old = (struct routes *)sm->published.routes;

	sm->published.routes = routes_ref(install_plan(sm));
	if (old)
		routes_unref(old);
	if (install_plan(sm)->vls)
		serving_end_unsafe_groups(sm);
}

/*
 * An SL is safe only on the path that it was chosen for. Every path that will change is cleared by
 * now, so the old SLs and the new ones are both safe, as long as each has a lane of its own: more
 * lanes are mapped before they are used, and fewer are used before the rest are unmapped.
 */
void install_switch_lanes(struct sm *sm, bool mapped)
{
	const struct routes *old = sm->published.routes;
	unsigned before = old && old->vls ? old->vls->count : 0;
	unsigned after = install_plan(sm)->vls ? install_plan(sm)->vls->count : 0;

	if ((before || after) && (mapped || after <= before))
		answer_from_plan(sm);
}

bool install_inherits_lanes(const struct sm *sm)
{
	return !sm->published.routes && !sm->host.dry_run && install_plan(sm)->vls;
}

void install_publish(struct sm *sm)
{
	struct install *install = sm->install;
	const struct routes *plan = install_plan(sm);
	bool old = install->ever_published;

	if (install->published)
		return;
	install->published = install->ever_published = true;
	answer_from_plan(sm);
	if (install->result.fresh || !old)
		log_info(sm->host.log, "%s tables configured on all switches", plan->engine);
	if (old && sm->first_news_us != NEVER) {
		sm->counters.repairs++;
		sm->counters.last_repair_us = sm->now_us - sm->first_news_us;
		sm->counters.total_repair_us += sm->counters.last_repair_us;
	}
	if (old && install->result.moved_entries)
		log_info(sm->host.log, "%" PRIu64 " forwarding entries moved",
			 install->result.moved_entries);
	for (unsigned i = 0; i < install->result.interim_count; i++)
		lft_set_clear(&install->result.interim[i]);
	checks_hurry(sm, SECONDS(CHECK_AFTER_REPAIR_S));
	pass_note_progress(sm);
}

static const struct graph_port *planned_port(const struct sm *sm, uint32_t port)
{
	uint32_t node = port_at(sm, port)->node;

	if (!is_planned(sm, node))
		return NULL;
	return graph_port(install_plan(sm)->graph, node_at(sm, node)->sw,
			  port_at(sm, port)->number);
}

/* The end port's place in the plan, if it is there with its present LID and cable. */
static uint32_t endpoint_of(const struct sm *sm, uint32_t port)
{
	const struct routes *plan = install_plan(sm);
	const struct fabric_port *end = port_at(sm, port);

	if (!plan || !endpoint_at(sm, port)->lid ||
	    endpoint_at(sm, port)->lid > plan->graph->lid_top)
		return NO_INDEX;

	uint32_t endpoint = plan->graph->endpoint_of_lid[endpoint_at(sm, port)->lid];
	uint32_t place = end->number ? end->peer : port;

	if (endpoint == NO_INDEX || place == NO_INDEX ||
	    plan->graph->endpoints[endpoint].guid != endpoint_at(sm, port)->guid)
		return NO_INDEX;
	if (!fabric_on_switch(sm->fabric, place))
		return endpoint;
	return planned_port(sm, place) && planned_port(sm, place)->endpoint == endpoint ? endpoint
											: NO_INDEX;
}

bool install_covers(const struct sm *sm, uint32_t port)
{
	uint32_t peer = port_at(sm, port)->peer;

	if (!port_is_trunk(sm, port)) {
		uint32_t end = fabric_is_end_port(sm->fabric, port) ? port : peer;

		return end != NO_INDEX && endpoint_of(sm, end) != NO_INDEX;
	}

	const struct graph_port *near = planned_port(sm, port);

	return near && planned_port(sm, peer) &&
	       near->cabled == fabric_node_of(sm->fabric, peer)->sw &&
	       near->peer_port == port_at(sm, peer)->number;
}

bool install_uses(const struct sm *sm, uint32_t port)
{
	return planned_port(sm, port)->peer != NO_INDEX;
}

/* The transition was checked with any mix of old and new entries, but not with unknown ones. */
bool install_admits(const struct sm *sm, uint32_t node, bool trunk)
{
	if (!trunk)
		return lft_is_current(sm, node);
	return (mft_is_known(sm, node) ||
		(trouble_age_us(sm, node) > SECONDS(MULTICAST_GIVE_WAY_S) &&
		 mft_is_harmless(sm, node))) &&
	       (lft_is_current(sm, node) ||
		(!sm->install->rerun && switch_at(sm, node)->in_transition &&
		 lft_is_live(sm, node) && lft_is_known(sm, node)));
}

uint8_t install_sm_sl(const struct sm *sm, uint32_t port)
{
	const struct routes *plan = install_plan(sm);
	uint32_t own = sm->fabric->own_port;

	/* Before there are routes, a lane engine's earlier choice is better than a guess. */
	if (!plan && port_at(sm, port)->info.sm_lid == sm->ports[own].lid)
		return port_at(sm, port)->info.sm_sl;
	if (!plan || !plan->vls || endpoint_of(sm, port) == NO_INDEX ||
	    endpoint_of(sm, own) == NO_INDEX)
		return sm->config->sm_sl;
	return routes_path_sl(plan, endpoint_of(sm, port), endpoint_at(sm, own)->lid,
			      sm->config->sm_sl);
}
