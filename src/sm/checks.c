#include "sm/checks.h"

#include "sm/core.h"
#include "sm/discovery.h"
#include "sm/mastership/election.h"
#include "sm/probes.h"

enum { CHECKS_PER_ROUND = 64, SLICE_MIN = 8 };

/* A port whose lease runs out drops its protection, and any SMP with the right key renews it. */
static bool has_lease(const struct config *config)
{
	return config->m_key && config->m_key_lease_period;
}

static void reread_ends(struct sm *sm, uint32_t node)
{
	for (unsigned number = 0; number < port_slots(sm, node); number++)
		if (endpoint_at(sm, port_of(sm, node, number))->lid)
			discovery_reread_port(sm, port_of(sm, node, number));
}

/* Another manager may have cleared the change bit of a link that came up. */
void checks_reread_idle_ports(struct sm *sm, uint32_t node)
{
	for (unsigned number = 1; number < port_slots(sm, node); number++)
		if (!port_is_up(sm, port_of(sm, node, number)))
			discovery_reread_port(sm, port_of(sm, node, number));
}

void checks_start(struct sm *sm, bool everything)
{
	const struct fabric *fabric = sm->fabric;
	uint32_t own = fabric->own_port;
	uint32_t slice = MAX(fabric->node_count / CHECKS_PER_ROUND, SLICE_MIN);

	if (own == NO_INDEX || !fabric->node_count)
		return;
	/* Adapters back to back have no switch to tell of a change. */
	if (!fabric_on_switch(fabric, own) && (port_at(sm, own)->peer == NO_INDEX ||
					       !fabric_on_switch(fabric, port_at(sm, own)->peer))) {
		everything = true;
		probes_request(sm, own);
	}
	discovery_reread_port(sm, own);
	for (uint32_t node = 0; node < fabric->node_count; node++) {
		uint32_t turn =
			(node + fabric->node_count - sm->checks->next_node) % fabric->node_count;

		if (!node_at(sm, node)->present)
			continue;
		if (everything)
			discovery_reread_node(sm, node);
		else if (turn < slice || has_lease(sm->config))
			reread_ends(sm, node);
		if (is_switch(sm, node) && turn < slice)
			checks_reread_idle_ports(sm, node);
		if (is_switch(sm, node))
			discovery_check_switch(sm, node);
	}
	sm->checks->next_node = (sm->checks->next_node + slice) % fabric->node_count;
	election_poll_all(sm);
}

void checks_hurry(struct sm *sm, uint64_t within_us)
{
	sm->checks->due_us = earliest(sm->checks->due_us, sm->now_us + within_us);
}

void checks_schedule(struct sm *sm)
{
	const struct config *config = sm->config;
	uint64_t interval_us = config->sweep_interval ? SECONDS(config->sweep_interval) : NEVER;

	if (has_lease(config))
		interval_us = earliest(interval_us, SECONDS(config->m_key_lease_period) / 2);
	sm->checks->due_us = interval_us == NEVER ? NEVER : sm->now_us + interval_us;
}

uint64_t checks_deadline(const struct sm *sm)
{
	return sm->may_write && !sm->checks->disabled && !sm->host.dry_run ? sm->checks->due_us
									   : NEVER;
}

void checks_run(struct sm *sm)
{
	if (sm->now_us < checks_deadline(sm))
		return;
	checks_start(sm, sm->config->force_heavy_sweep);
	checks_schedule(sm);
}
