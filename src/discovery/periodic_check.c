#include "discovery/periodic_check.h"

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

void periodic_check_start(struct periodic_check *periodic, bool everything)
{
	struct survey *survey = periodic->survey;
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
				   (node + count - periodic->next_node) % count < slice);
	}
	periodic->next_node = (periodic->next_node + slice) % count;
	emit(survey->context, EVENT_CHECK_BEGAN, NULL);
}

void periodic_check_hurry(struct periodic_check *periodic, uint64_t within_us)
{
	periodic->due_us =
		earliest(periodic->due_us, periodic->survey->context->now_us + within_us);
}

void periodic_check_schedule(struct periodic_check *periodic)
{
	const struct context *context = periodic->survey->context;
	const struct config *config = context->config;
	uint64_t interval_us = config->sweep_interval ? SECONDS(config->sweep_interval) : NEVER;

	if (has_lease(config))
		interval_us = earliest(interval_us, SECONDS(config->m_key_lease_period) / 2);
	periodic->due_us = interval_us == NEVER ? NEVER : context->now_us + interval_us;
}

/* The look is only a hint, so that a fabric at rest stays at rest. */
static bool record_watch(void *owner, const struct step *step, const uint8_t *data)
{
	struct periodic_check *periodic = owner;
	struct port_info info;

	periodic->watching = false;
	port_info_decode(&info, data);
	if (info.state != port_state(periodic->survey->fabric, step->port))
		survey_reread_port(periodic->survey, step->port);
	return true;
}

static bool fail_watch(void *owner, G_GNUC_UNUSED const struct step *step,
		       G_GNUC_UNUSED enum step_failure failure)
{
	((struct periodic_check *)owner)->watching = false;
	return true;
}

static bool may_watch(const struct periodic_check *periodic)
{
	const struct fabric *fabric = periodic->survey->fabric;

	return periodic->survey->written && !periodic->watching && fabric->own_port != NO_INDEX &&
	       fabric->ports[fabric->own_port].number;
}

static void watch_own_port(struct periodic_check *periodic)
{
	static const struct step_kind kind = { MAD_GET, ATTR_PORT_INFO, record_watch, fail_watch };
	struct survey *survey = periodic->survey;
	uint32_t own = survey->fabric->own_port;

	periodic->watching = true;
	periodic->watch_us = survey->context->now_us + MS(WATCH_MS);
	sender_send(survey->sender,
		    &(struct step){ &kind, periodic, own, survey->fabric->ports[own].number,
				    .in_background = true });
}

void periodic_check_run(struct periodic_check *periodic)
{
	const struct context *context = periodic->survey->context;

	if (periodic->disabled || !periodic->survey->is_master)
		return;
	if (may_watch(periodic) && context->now_us >= periodic->watch_us)
		watch_own_port(periodic);
	if (context->now_us < periodic->due_us)
		return;
	periodic_check_start(periodic, context->config->force_heavy_sweep);
	periodic_check_schedule(periodic);
}

uint64_t periodic_check_deadline(const struct periodic_check *periodic)
{
	if (periodic->disabled || !periodic->survey->is_master)
		return NEVER;
	return earliest(periodic->due_us, may_watch(periodic) ? periodic->watch_us : NEVER);
}
