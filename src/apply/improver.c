#include "apply/improver.h"

#include "apply/tables/lft.h"

struct improving_job {
	struct job job;
	struct improver *improver;
	atomic_bool abandoned;
	struct job_set *jobs;
	struct routing_request request;
	struct routing_result result;
};

static struct ledger *ledger_of(const struct improver *improver)
{
	return improver->router->ledger;
}

static void give_up(struct improver *improver)
{
	if (improver->running)
		improver->running->abandoned = true;
	improver->running = NULL;
	routing_result_clear(&improver->result);
	g_clear_pointer(&improver->source, routes_unref);
}

/* The job may be gone by now, so it is not told. */
void improver_clear(struct improver *improver)
{
	improver->running = NULL;
	give_up(improver);
}

static void on_event(void *owner, const struct fabric_event *event)
{
	struct improver *improver = owner;

	improver->wanted |= event->kind == EVENT_PASS_ENDED;
	improver->failed &= event->kind != EVENT_ROUTING_BEGAN;
	if (event->kind == EVENT_WRITING_ENDED ||
	    (event->kind == EVENT_ROUTING_BEGAN && improver->source))
		give_up(improver);
}

void improver_init(struct improver *improver, struct router *router)
{
	*improver = (struct improver){ router };
	context_listen(router->ledger->context, on_event, improver);
}

void improver_follow_jobs(struct improver *improver)
{
	improver->wanted = true;
	improver->failed = false;
}

static void run_job(struct job *base)
{
	struct improving_job *job = (struct improving_job *)base;

	if (job->request.rebalance)
		routing_run(&job->request, &job->result);
	else
		routing_improve(&job->request, &job->result);
}

static void finish_job(struct job *base)
{
	struct improving_job *job = (struct improving_job *)base;
	struct improver *improver = job->improver;
	struct routing_result *result = &job->result;
	struct ledger *ledger = ledger_of(improver);

	if (improver->running != job)
		return;
	improver->running = NULL;
	improver->wanted = true;
	if (job->request.rebalance) {
		router_propose(improver->router, result);
		agenda_want(ledger->agenda);
		return;
	}
	router_log_notices(improver->router, result);
	improver->failed = !result->routes;
	if (result->routes && (result->moved_entries || result->clear_multicast)) {
		improver->result = *result;
		*result = (struct routing_result){ 0 };
		agenda_want(ledger->agenda);
		return;
	}
	if (result->routes)
		router_note_unchanged(improver->router, result->routes);
	g_clear_pointer(&improver->source, routes_unref);
}

static void free_job(struct job *base)
{
	struct improving_job *job = (struct improving_job *)base;

	routing_result_clear(&job->result);
	graph_unref((struct graph *)job->request.graph);
	routing_settings_unref((struct routing_settings *)job->request.settings);
	routes_unref((struct routes *)job->request.previous);
	job_set_unref(job->jobs);
	g_free(job);
}

static void submit(struct improver *improver, bool afresh)
{
	struct router *router = improver->router;
	struct improving_job *job = g_new(struct improving_job, 1);

	give_up(improver);
	*job = (struct improving_job){ { run_job, finish_job, free_job },
				       improver,
				       .jobs = job_set_ref(router->ledger->published->jobs) };
	job->request = (struct routing_request){
		.graph = graph_ref(router->attempted),
		.settings = routing_settings_ref(router->ledger->plan->settings->routing),
		.previous = routes_ref(router_routes(router)),
		.rebalance = afresh,
		.threads = router->threads,
		.jobs = job->jobs->traffic,
		.abandoned = &job->abandoned,
	};
	improver->running = job;
	improver->source = afresh ? NULL : routes_ref(job->request.previous);
	router->jobs->submit(router->jobs, JOB_BACKGROUND, &job->job);
}

/* Whether every switch of the routes holds them, and every link that they may use is Active. */
static bool is_at_rest(const struct improver *improver)
{
	const struct ledger *ledger = ledger_of(improver);
	const struct fabric *fabric = ledger->fabric;

	if (ledger->plan->interim || router_is_behind(improver->router))
		return false;
	FOR_SWITCHES(node, fabric) {
		if (!plan_has_switch(ledger->plan, fabric, node))
			continue;
		if (!lft_is_current(improver->router->lft, node))
			return false;
		FOR_LINK_PORTS(port, fabric, node)
			if (port_state(fabric, port) != LINK_ACTIVE &&
			    plan_graph_port(ledger->plan, fabric, port)->peer != NO_INDEX)
				return false;
	}
	return true;
}

void improver_run(struct improver *improver)
{
	struct router *router = improver->router;
	const struct ledger *ledger = router->ledger;

	if (!ledger->plan->routes) {
		improver->wanted = false;
	} else if (router->rebalance && !ledger->agenda->running) {
		router->rebalance = false;
		submit(improver, true);
	} else if (improver->wanted && !ledger->agenda->running) {
		improver->wanted = false;
		if (!improver_is_busy(improver) && !improver->failed &&
		    routing_can_improve(router_routes(router), ledger->published->jobs->traffic) &&
		    is_at_rest(improver))
			submit(improver, false);
	}
}

void improver_hand_over(struct improver *improver)
{
	struct router *router = improver->router;

	if (!improver->result.routes)
		return;
	if (improver->source == router_routes(router) && is_at_rest(improver))
		router_take(router, &improver->result);
	give_up(improver);
}

bool improver_is_busy(const struct improver *improver)
{
	const struct router *router = improver->router;

	return improver->running || improver->result.routes || router->proposal ||
	       (router->rebalance && router->ledger->plan->routes);
}
