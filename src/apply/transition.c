#include "apply/transition.h"

#include "apply/tables/lft.h"

void transition_clear(struct transition *transition)
{
	routing_result_clear(&transition->result);
	transition->step = 0;
	transition->published = transition->ever_published = transition->clear_multicast = false;
}

static void on_event(void *owner, const struct fabric_event *event)
{
	if (event->kind == EVENT_WRITING_ENDED)
		transition_clear(owner);
}

void transition_init(struct transition *transition, struct planner *planner, struct router *router,
		     struct multicast *multicast, struct service *service)
{
	*transition = (struct transition){ planner->ledger, planner, router, multicast, service };
	context_listen(planner->ledger->context, on_event, transition);
}

static void plan_step(struct transition *transition)
{
	const struct routing_result *result = &transition->result;
	struct plan next = transition->planner->plan;

	next.routes = result->routes;
	next.interim = transition->step < result->interim_count ? &result->interim[transition->step]
								: NULL;
	next.keeps_former_vls = next.routes->vls && !transition->service->published->routes;
	if (planner_adopt(transition->planner, &next) & PLAN_VLS)
		agenda_include_all(transition->ledger->agenda);
}

void transition_begin(struct transition *transition)
{
	struct routing_result *fresh = &transition->router->result, former = transition->result;
	struct context *context = transition->ledger->context;

	if (!fresh->routes)
		return;
	if (transition->router->started_us != NEVER)
		context->counters.last_routing_us =
			context->now_us - transition->router->started_us;
	transition->router->started_us = NEVER;
	transition->clear_multicast |=
		fresh->clear_multicast ||
		multicast_conflicts(transition->multicast, former.routes, fresh->routes);
	transition->result = *fresh;
	*fresh = (struct routing_result){ 0 };
	transition->step = 0;
	transition->published = false;
	plan_step(transition);
	routing_result_clear(&former);
}

static bool lags(const struct transition *transition, uint32_t node)
{
	const struct ledger *ledger = transition->ledger;

	return plan_has_switch(ledger->plan, ledger->fabric, node) &&
	       !lft_is_current(transition->router->lft, node) &&
	       survey_switch_is_live(ledger->survey, node) &&
	       dr_paths_reach_node(ledger->survey->paths, node);
}

/* A neighbour that was given up for its silence still forwards, by a step that it may have missed.
 */
static bool has_live_link_to_lost_switch(const struct ledger *ledger, uint32_t node)
{
	const struct fabric *fabric = ledger->fabric;

	if (!plan_has_switch(ledger->plan, fabric, node))
		return false;
	FOR_LINK_PORTS(port, fabric, node)
		if (fabric->ports[port].peer == NO_INDEX &&
		    port_state(fabric, port) == LINK_ACTIVE &&
		    plan_graph_port(ledger->plan, fabric, port)->cabled != NO_INDEX)
			return true;
	return false;
}

bool transition_next_step(struct transition *transition)
{
	const struct ledger *ledger = transition->ledger;
	bool complete = true;

	FOR_SWITCHES(node, ledger->fabric) {
		if (!dr_paths_reach_node(ledger->survey->paths, node)) {
			lft_set_in_transition(transition->router->lft, node, false);
		} else if (lags(transition, node)) {
			complete = false;
			takedown_if_stuck(ledger->takedown, node);
		} else if (has_live_link_to_lost_switch(ledger, node)) {
			complete = false;
		}
	}
	if (!complete) {
		agenda_want_by(ledger->agenda, ledger->context->now_us + SECONDS(1));
		return false;
	}
	transition->step++;
	plan_step(transition);
	return true;
}

static unsigned count_vls(const struct routes *routes)
{
	return routes && routes->vls ? routes->vls->count : 0;
}

/*
 * An SL is safe only on the path that it was chosen for. Every path that will change is cleared by
 * now, so the old SLs and the new ones are both safe, as long as each has a VL of its own: more VLs
 * are mapped before they are used, and fewer are used before the rest are unmapped.
 */
static bool switch_sls(struct transition *transition, bool mapped)
{
	unsigned before = count_vls(transition->service->published->routes);
	unsigned after = count_vls(transition->result.routes);
	bool kept_former_vls = transition->planner->plan.keeps_former_vls;

	if (!(before || after) || (!mapped && after > before))
		return false;
	service_publish_routes(transition->service, transition->result.routes);
	plan_step(transition);
	return kept_former_vls;
}

void transition_before_sl2vl(struct transition *transition)
{
	switch_sls(transition, false);
}

bool transition_after_sl2vl(struct transition *transition)
{
	return switch_sls(transition, true);
}

static void publish_routes(struct transition *transition)
{
	struct context *context = transition->ledger->context;
	struct sm_counters *counters = &context->counters;
	struct routing_result *result = &transition->result;
	uint64_t first_news_us = transition->ledger->survey->first_news_us;
	bool is_change = transition->ever_published;

	transition->published = transition->ever_published = true;
	service_publish_routes(transition->service, result->routes);
	if (result->for_jobs)
		return;
	if (result->fresh || !is_change)
		log_info(context->log, "%s tables configured on all switches",
			 result->routes->engine);
	if (is_change && first_news_us != NEVER) {
		counters->repairs++;
		counters->last_repair_us = context->now_us - first_news_us;
		counters->total_repair_us += counters->last_repair_us;
	}
	if (is_change && result->moved_entries)
		log_info(context->log, "%" PRIu64 " forwarding entries moved",
			 result->moved_entries);
	for (unsigned i = 0; i < result->interim_count; i++)
		lft_set_clear(&result->interim[i]);
	transition->ledger->agenda->progress = true;
	emit(context, EVENT_ROUTES_INSTALLED, NULL);
}

void transition_publish(struct transition *transition)
{
	if (!transition->published)
		publish_routes(transition);
	/* New trees were verified with the new routes only. */
	if (transition_has_reached_all(transition))
		multicast_use(transition->multicast, transition->result.routes);
}

bool transition_has_reached_all(const struct transition *transition)
{
	FOR_SWITCHES(node, transition->ledger->fabric)
		if (lags(transition, node) &&
		    !takedown_is_stuck(transition->ledger->takedown, node))
			return false;
	return transition->published;
}

bool transition_is_confirmed(const struct transition *transition)
{
	if (transition->ledger->agenda->running || !transition->published)
		return false;
	FOR_SWITCHES(node, transition->ledger->fabric)
		if (lags(transition, node))
			return false;
	return true;
}
