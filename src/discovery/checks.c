#include "discovery/checks.h"

#include "config/config.h"

enum { CHECKS_PER_ROUND = 64, SLICE_MIN = 8, WATCH_MS = 500 };

/* A port whose lease runs out drops its protection, and any SMP with the right key renews it. */
static bool has_lease(const struct config *config)
{
	return config->m_key && config->m_key_lease_period;
}

static void check_node(struct survey *survey, uint32_t node, bool in_slice)
{
	const struct fabric *fabric = survey->fabric;

	if (in_slice || has_lease(survey->context->config))
		FOR_PORTS(port, fabric, node)
			if (fabric_endpoint_at(fabric, port)->lid)
				survey_reread_port(survey, port);
	if (!is_switch(fabric, node))
		return;
	if (in_slice)
		survey_reread_down_ports(survey, node);
	survey_check_switch(survey, node);
}

void checks_start(struct checks *checks, bool everything)
{
	struct survey *survey = checks->survey;
	const struct fabric *fabric = survey->fabric;
	uint32_t own = fabric->own_port, count = fabric->node_count;
	uint32_t slice = MAX(count / CHECKS_PER_ROUND, SLICE_MIN);

	if (own == NO_INDEX || !count)
		return;
	/* Adapters back to back have no switch to tell of a change. */
	if (!fabric_on_switch(fabric, own) &&
	    (fabric->ports[own].peer == NO_INDEX ||
	     !fabric_on_switch(fabric, fabric->ports[own].peer))) {
		everything = true;
		survey_probe(survey, own);
	}
	survey_reread_port(survey, own);
	for (uint32_t node = 0; node < count; node++) {
		if (!fabric->nodes[node].present)
			continue;
		if (everything)
			survey_reread_node(survey, node);
		else
			check_node(survey, node,
				   (node + count - checks->next_node) % count < slice);
	}
	checks->next_node = (checks->next_node + slice) % count;
	emit(survey->context, EVENT_CHECK_BEGAN, NULL);
}

void checks_hurry(struct checks *checks, uint64_t within_us)
{
	checks->due_us = earliest(checks->due_us, checks->survey->context->now_us + within_us);
}

void checks_schedule(struct checks *checks)
{
	const struct context *context = checks->survey->context;
	const struct config *config = context->config;
	uint64_t interval_us = config->sweep_interval ? SECONDS(config->sweep_interval) : NEVER;

	if (has_lease(config))
		interval_us = earliest(interval_us, SECONDS(config->m_key_lease_period) / 2);
	checks->due_us = interval_us == NEVER ? NEVER : context->now_us + interval_us;
}

/* The look is only a hint, so that a fabric at rest stays at rest. */
static bool record_watch(void *owner, const struct step *step, const uint8_t *data)
{
	struct checks *checks = owner;
	struct port_info info;

	checks->watching = false;
	port_info_decode(&info, data);
	if (info.state != port_state(checks->survey->fabric, step->port))
		survey_reread_port(checks->survey, step->port);
	return true;
}

static bool fail_watch(void *owner, G_GNUC_UNUSED const struct step *step,
		       G_GNUC_UNUSED enum step_failure failure)
{
	((struct checks *)owner)->watching = false;
	return true;
}

static bool may_watch(const struct checks *checks)
{
	const struct fabric *fabric = checks->survey->fabric;

	return checks->survey->written && !checks->watching && fabric->own_port != NO_INDEX &&
	       fabric->ports[fabric->own_port].number;
}

static void watch_own_port(struct checks *checks)
{
	static const struct step_kind kind = { MAD_GET, ATTR_PORT_INFO, record_watch, fail_watch };
	struct survey *survey = checks->survey;
	uint32_t own = survey->fabric->own_port;

	checks->watching = true;
	checks->watch_us = survey->context->now_us + MS(WATCH_MS);
	sender_send(survey->sender,
		    &(struct step){ &kind, checks, own, survey->fabric->ports[own].number,
				    .in_background = true });
}

void checks_run(struct checks *checks)
{
	const struct context *context = checks->survey->context;

	if (checks->disabled || !checks->survey->is_master)
		return;
	if (may_watch(checks) && context->now_us >= checks->watch_us)
		watch_own_port(checks);
	if (context->now_us < checks->due_us)
		return;
	checks_start(checks, context->config->force_heavy_sweep);
	checks_schedule(checks);
}

uint64_t checks_deadline(const struct checks *checks)
{
	if (checks->disabled || !checks->survey->is_master)
		return NEVER;
	return earliest(checks->due_us, may_watch(checks) ? checks->watch_us : NEVER);
}
