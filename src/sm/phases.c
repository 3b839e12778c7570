#include "sm/phases.h"

#include "sm/addresses.h"
#include "sm/core.h"
#include "sm/extras.h"
#include "sm/install.h"
#include "sm/lft.h"
#include "sm/mastership/inheritance.h"
#include "sm/multicast.h"
#include "sm/partitions.h"
#include "sm/pass.h"
#include "sm/paths.h"
#include "sm/ports.h"
#include "sm/qos.h"
#include "sm/serving.h"
#include "sm/store.h"

enum { HELD_UP_MS = 200, NEWS_WAIT_MS = 5000 };

static enum phase_verdict plan(struct sm *sm)
{
	struct keyring *keyring = sm->store->keyring;

	addresses_plan(sm);
	if (sm->config->m_key && !keyring_has(keyring, sm->config->m_key))
		keyring_add(keyring, sm->config->m_key);
	if (keyring->dirty)
		store_save(sm);
	return PHASE_GO;
}

static bool saves_m_key(const struct sm *sm)
{
	return sm->store->keyring_jobs;
}

/* Long enough for a cable to be moved, which would give one port's keys to another. */
static bool was_held_up(const struct sm *sm)
{
	return pass_age_us(sm) >= MS(HELD_UP_MS);
}

static bool follows_news(const struct sm *sm)
{
	return was_held_up(sm) && pass_age_us(sm) < MS(NEWS_WAIT_MS) &&
	       !walker_is_stalled(sm, WALKER_DISCOVERY);
}

/* A port that was reset shows the key that it woke up with, which no master gave it. */
static enum phase_verdict begin_confirming(struct sm *sm)
{
	if (!inheritance_is_open(sm) && !was_held_up(sm))
		return PHASE_SKIP;
	for (uint32_t sw = 0; sw < sm->fabric->switch_count; sw++)
		sm->switches[sw].armed_unchecked = true;
	return PHASE_GO;
}

static enum phase_verdict settle_inheritance(struct sm *sm)
{
	/* A table that failed to read could be the one that shows a difference. */
	if (inheritance_is_open(sm) && sm->now_us < sm->patience_us)
		return PHASE_ABORT;
	if (inheritance_settle(sm))
		return PHASE_GO;
	pass_want_by(sm, sm->now_us + MS(20));
	return PHASE_ABORT;
}

static enum phase_verdict begin_routing(struct sm *sm)
{
	if (!sm->subnet_up)
		store_save(sm);
	return install_route(sm) ? PHASE_GO : PHASE_ABORT;
}

static bool is_routing(const struct sm *sm)
{
	return sm->install->routing;
}

static enum phase_verdict end_routing(struct sm *sm)
{
	if (sm->install->job_ended)
		sm->counters.last_routing_us = sm->now_us - sm->install->started_us;
	sm->install->job_ended = false;
	return install_plan(sm) ? PHASE_GO : PHASE_ABORT;
}

static enum phase_verdict begin_interim(struct sm *sm)
{
	return install_is_interim(sm) ? PHASE_GO : PHASE_SKIP;
}

static enum phase_verdict end_interim(struct sm *sm)
{
	return install_next_step(sm) ? PHASE_REPEAT : PHASE_ABORT;
}

static enum phase_verdict leave_lanes(struct sm *sm)
{
	install_switch_lanes(sm, false);
	return PHASE_GO;
}

/* Routes on several lanes would deadlock on a trunk that still maps them to one. */
static enum phase_verdict enter_lanes(struct sm *sm)
{
	bool lagging = false;

	for (uint32_t sw = 0; !sm->install->published && sw < sm->fabric->switch_count; sw++) {
		uint32_t node = sm->fabric->switches[sw].node;

		if (paths_reach(sm, port_of(sm, node, 0)) && qos_lanes_lag(sm, node)) {
			install_isolate_if_stuck(sm, node);
			lagging = true;
		}
	}
	if (lagging) {
		pass_want_by(sm, sm->now_us + SECONDS(1));
		return PHASE_ABORT;
	}

	bool inherited = install_inherits_lanes(sm);

	install_switch_lanes(sm, true);
	if (!inherited)
		return PHASE_GO;
	/* The lanes that were kept for a former master's SLs can go now. */
	sm->plan_serial++;
	pass_include_all(sm);
	return PHASE_REPEAT;
}

static enum phase_verdict clear_multicast(struct sm *sm)
{
	if (sm->install->clear_multicast)
		multicast_use(sm, NULL);
	multicast_start(sm);
	return PHASE_GO;
}

static enum phase_verdict confirm_cleared(struct sm *sm)
{
	if (sm->install->clear_multicast && multicast_is_stuck(sm)) {
		pass_want_by(sm, sm->now_us + SECONDS(1));
		return PHASE_ABORT;
	}
	sm->install->clear_multicast = false;
	return PHASE_GO;
}

static enum phase_verdict publish(struct sm *sm)
{
	install_publish(sm);
	/* New trees were verified with the new routes only. */
	if (install_is_everywhere(sm))
		multicast_use(sm, install_plan(sm));
	return PHASE_GO;
}

static enum phase_verdict serve(struct sm *sm)
{
	serving_start(sm);
	return PHASE_GO;
}

#define SOURCES(...) ((const struct source *const[]){ __VA_ARGS__, NULL })

/*
 * Keys come before addresses and addresses before routes. A switch with no traffic gets its table
 * before its links rise; one with traffic gets it after, so that no route moves onto a link that
 * is not Active yet. Hosts are let in last.
 */
const struct phase phases[] = {
	{ "planning", .begin = plan, .waits = saves_m_key },
	{ "reading P_Keys", SOURCES(&quiet_source, &pkey_read_source) },
	{ "confirming P_Keys", SOURCES(&arm_check_source), ON_SWITCHES, begin_confirming,
	  .waits = follows_news, .end = settle_inheritance },
	{ "writing P_Keys", SOURCES(&pkey_end_source, &pkey_facing_source) },
	{ "addressing", SOURCES(&address_source), ON_OWN_NODE },
	{ "addressing", SOURCES(&address_source) },
	{ "routing", .begin = begin_routing, .waits = is_routing, .end = end_routing },
	{ "clearing routes", SOURCES(&lft_live_source), ON_SWITCHES, begin_interim,
	  .end = end_interim },
	{ "clearing multicast", .begin = clear_multicast, .waits = multicast_holds_pass,
	  .end = confirm_cleared },
	{ "writing routes", SOURCES(&lft_cold_source, &lft_top_source), ON_SWITCHES, leave_lanes },
	{ "writing QoS", SOURCES(&sl2vl_source, &vlarb_source), .end = enter_lanes },
	{ "configuring links",
	  SOURCES(&fdr10_read_source, &fdr10_write_source, &parameter_source, &alias_source) },
	{ "arming links", SOURCES(&arm_source, &arm_check_source) },
	{ "activating trunks", SOURCES(&trunk_activation_source) },
	{ "moving routes", SOURCES(&lft_live_source, &lft_top_source), ON_SWITCHES },
	{ "moving multicast", .begin = publish, .waits = multicast_holds_pass },
	{ "activating hosts", SOURCES(&end_activation_source) },
	{ "announcing", SOURCES(&serving_source), .end = serve },
	{ "reregistering", SOURCES(&reregister_source) },
	{ NULL },
};
