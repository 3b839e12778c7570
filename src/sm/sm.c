#include "sm/sm.h"

#include "sm/changes.h"
#include "sm/checks.h"
#include "sm/congestion.h"
#include "sm/core.h"
#include "sm/discovery.h"
#include "sm/extras.h"
#include "sm/flaps.h"
#include "sm/install.h"
#include "sm/link_uses.h"
#include "sm/mastership/election.h"
#include "sm/mastership/inheritance.h"
#include "sm/mastership/standby.h"
#include "sm/multicast.h"
#include "sm/pass.h"
#include "sm/paths.h"
#include "sm/probes.h"
#include "sm/rehearsal.h"
#include "sm/store.h"
#include "sm/traps.h"
#include "sm/trouble.h"

static const struct finding_kind stored_policy = { "stored_policy", SEVERITY_ERROR,
						   "Mend the file, then run `weft reload`" };

static const struct finding_kind settings_conflict = {
	"settings_conflict", SEVERITY_NOTICE, "Change one of the settings, then run `weft reload`"
};

static void use_settings(struct sm *sm, const struct settings *settings)
{
	struct settings *old = sm->settings;

	sm->settings = settings_ref(settings);
	sm->config = settings->config;
	sm->published.settings = settings;
	sm->plan_serial++;
	steps_configure(sm);
	if (settings->fallback)
		findings_raise(sm->findings, &stored_policy, NO_INDEX, sm->now_us, "%s",
			       settings->fallback);
	else
		findings_close(sm->findings, &stored_policy, NO_INDEX);
	findings_raise_list(sm->findings, &settings_conflict, sm->now_us, settings->warnings);
	if (old) {
		congestion_configure(sm, old->config);
		settings_unref(old);
	}
}

static void create_parts(struct sm *sm)
{
	sm->fabric = fabric_new();
	sm->findings = findings_new(sm->host.log);
	sm->steps = steps_new(sm->host.transport);
	sm->troubles = troubles_new();
	sm->probes = probes_new();
	sm->changes = changes_new();
	sm->checks = g_new0(struct checks, 1);
	sm->flaps = flaps_new();
	sm->traps = traps_new();
	sm->election = election_new();
	sm->pass = pass_new();
	sm->install = g_new0(struct install, 1);
	sm->multicast = multicast_new();
	sm->congestion = congestion_new();
	sm->inheritance = g_new0(struct inheritance, 1);
	sm->standby = g_new0(struct standby, 1);
	sm->rehearsal = sm->host.dry_run ? rehearsal_new() : NULL;
	sm->walkers[WALKER_DISCOVERY].sources = discovery_sources;
	sm->published.fabric = sm->fabric;
	sm->published.own_port = NO_INDEX;
	sm->published.in_service = g_array_new(FALSE, TRUE, sizeof(bool));
	sm->published.mlid_top = LID_MULTICAST_MAX;
}

static bool announce(struct sm *sm, GError **error)
{
	int failure = sm->host.dry_run ? 0 : sm->host.transport->announce(sm->host.transport, true);

	return !failure || error_set(error,
				     "cannot act as subnet manager on port " GUID_FORMAT
				     ": %s. Is another one running on this port?",
				     sm->host.transport->port_guid, g_strerror(failure));
}

struct sm *sm_new(const struct sm_host *host, const struct settings *settings, uint64_t now_us,
		  GError **error)
{
	struct sm *sm = g_new0(struct sm, 1);

	sm->host = *host;
	sm->now_us = now_us;
	sm->first_news_us = NEVER;
	create_parts(sm);
	use_settings(sm, settings);
	sm->requester = requester_new(host->transport);
	sm->sa = sa_new(&sm->published, sm->requester, host->log, sm->findings);
	sm->perf = perf_new(&sm->published, sm->requester, host->log, sm->findings);
	if (!store_load(sm, error) || !announce(sm, error)) {
		sm_free(sm);
		return NULL;
	}
	inheritance_restore(sm);
	election_start(sm);
	return sm;
}

void sm_free(struct sm *sm)
{
	perf_free(sm->perf);
	sa_free(sm->sa);
	requester_free(sm->requester);
	install_reset(sm);
	changes_free(sm);
	for (enum walker_id id = 0; id < WALKERS; id++)
		g_queue_clear(&sm->walkers[id].queue);
	g_queue_clear(&sm->pacing.parked);
	g_clear_pointer(&sm->rehearsal, rehearsal_free);
	g_clear_pointer(&sm->standby->mirror, mirror_free);
	g_array_unref(sm->published.in_service);
	g_free(sm->standby);
	g_free(sm->inheritance);
	congestion_free(sm->congestion);
	multicast_free(sm->multicast);
	g_free(sm->install);
	pass_free(sm->pass);
	election_free(sm->election);
	traps_free(sm->traps);
	flaps_free(sm->flaps);
	g_free(sm->checks);
	probes_free(sm->probes);
	troubles_free(sm->troubles);
	g_free(sm->steps);
	store_free(sm->store);
	findings_free(sm->findings);
	fabric_free(sm->fabric);
	settings_unref(sm->settings);
	g_free(sm);
}

static void receive_smp(struct sm *sm, const struct packet *packet, const struct mad_header *header)
{
	struct smp smp;

	if (packet->timed_out || header->method & MAD_RESPONSE) {
		if (header->mgmt_class == MAD_CLASS_SM_DIRECTED)
			steps_receive(sm, packet);
		return;
	}
	if (packet->length < MAD_SIZE || header->base_version != MAD_BASE_VERSION ||
	    header->class_version != SMP_CLASS_VERSION || header->hop_count > SMP_HOPS_MAX) {
		sm->counters.bad_packets++;
		return;
	}
	smp_decode(&smp, packet->mad);
	if (smp.method == MAD_GET || smp.method == MAD_SET)
		election_receive(sm, &smp, &packet->address);
	else if (smp.method == MAD_TRAP && smp.attribute == ATTR_NOTICE &&
		 smp.mgmt_class == MAD_CLASS_SM)
		traps_receive(sm, &smp, &packet->address);
	else if (smp.method != MAD_TRAP_REPRESS)
		sm->counters.bad_packets++;
}

void sm_receive(struct sm *sm, const struct packet *packet, uint64_t now_us)
{
	struct mad_header header;

	sm->now_us = now_us;
	mad_header_decode(&header, packet->mad);
	switch (header.mgmt_class) {
	case MAD_CLASS_SM:
	case MAD_CLASS_SM_DIRECTED:
		receive_smp(sm, packet, &header);
		break;
	case MAD_CLASS_SA:
		sm->published.self = election_own_info(sm);
		if (sm->state == SM_STANDBY && sm->standby->mirror &&
		    (packet->timed_out || header.method & MAD_RESPONSE))
			mirror_receive(sm->standby->mirror, packet, now_us);
		else if (!requester_receive(sm->requester, packet, now_us))
			sa_receive(sm->sa, packet, now_us);
		break;
	case MAD_CLASS_PERF:
		requester_receive(sm->requester, packet, now_us);
		break;
	case MAD_CLASS_CONGESTION:
		congestion_receive(sm, packet);
		break;
	default:
		sm->counters.bad_packets++;
	}
}

static bool has_queued_work(const struct sm *sm)
{
	for (enum walker_id id = 0; id < WALKERS; id++)
		if (sm->walkers[id].queue.length)
			return steps_have_room(sm);
	return false;
}

/* Each part may give another something to do, so they take turns until none moves. */
static void reconcile(struct sm *sm)
{
	bool moved;

	do {
		paths_refresh(sm);
		walkers_pump(sm);
		if (walker_is_idle(sm, WALKER_DISCOVERY) && sm->fabric->own_port != NO_INDEX &&
		    !probes_are_open(sm))
			changes_remove_unreachable(sm);
		paths_refresh(sm);
		election_run(sm);
		multicast_run(sm);
		moved = has_queued_work(sm) || pass_run(sm) || multicast_deadline(sm) <= sm->now_us;
	} while (moved);
	if (!pass_is_pending(sm))
		troubles_review(sm);
}

uint64_t sm_run(struct sm *sm, uint64_t now_us)
{
	sm->now_us = now_us;
	steps_expire(sm);
	requester_run(sm->requester, now_us);
	if (sm->state != SM_NOT_ACTIVE) {
		troubles_run(sm);
		probes_run(sm);
	}
	flaps_run(sm);
	traps_run(sm);
	checks_run(sm);
	store_run(sm);

	reconcile(sm);

	/* The SA has the pass's news to report, and may in turn have tables to be written. */
	uint64_t due_us = sa_run(sm->sa, now_us);

	aliases_run(sm);
	reconcile(sm);
	standby_run(sm);

	const uint64_t deadlines_us[] = {
		perf_run(sm->perf, now_us),
		congestion_run(sm),
		requester_deadline(sm->requester),
		steps_deadline(sm),
		walkers_deadline(sm),
		sm->state == SM_NOT_ACTIVE ? NEVER
					   : earliest(troubles_deadline(sm), probes_deadline(sm)),
		flaps_deadline(sm),
		traps_deadline(sm),
		checks_deadline(sm),
		multicast_deadline(sm),
		pass_deadline(sm),
		sm->patience_us > now_us ? sm->patience_us : NEVER,
		sm->store->retry_us,
		sm->election->deadline_us,
		sm->standby->deadline_us,
	};

	for (size_t i = 0; i < G_N_ELEMENTS(deadlines_us); i++)
		due_us = earliest(due_us, deadlines_us[i]);
	return due_us;
}

uint64_t sm_reload(struct sm *sm, const struct settings *settings)
{
	sm->install->rebalance |= !routing_settings_equal(sm->settings->routing, settings->routing);
	if (settings->config->sm_priority != sm->config->sm_priority)
		sm_set_priority(sm, settings->config->sm_priority);
	use_settings(sm, settings);
	if (sm->may_write || sm->inheritance->restored)
		inheritance_release(sm);
	else
		inheritance_compare(sm);
	for (uint32_t port = 0; port < sm->fabric->port_count; port++)
		sm->ports[port].pkeys_ready = false;
	for (uint32_t node = 0; node < sm->fabric->node_count; node++) {
		discovery_name_node(sm, node);
		if (is_switch(sm, node))
			switch_at(sm, node)->life_time_set = false;
	}
	sm->graph_stale = sm->addresses_stale = sm->pkeys_rewritten = true;
	checks_schedule(sm);
	pass_want_all(sm);
	return sm_check(sm, true);
}

uint64_t sm_check(struct sm *sm, bool everything)
{
	if (sm->may_write)
		checks_start(sm, everything);
	return pass_ticket(sm);
}

uint64_t sm_reroute(struct sm *sm)
{
	sm->install->rebalance = true;
	return pass_ticket(sm);
}

uint64_t sm_drain(struct sm *sm, uint32_t port, bool drained)
{
	uint32_t peer = port_at(sm, port)->peer;

	drain_list_set_drained(sm->store->memory, link_uses_name(sm, port), drained);
	if (!drained && peer != NO_INDEX)
		drain_list_set_drained(sm->store->memory, link_uses_name(sm, peer), false);
	store_save(sm);
	sm->graph_stale = true;
	return pass_ticket(sm);
}

uint64_t sm_release(struct sm *sm, uint32_t port)
{
	flaps_release(sm, port);
	return pass_ticket(sm);
}

void sm_set_priority(struct sm *sm, uint8_t priority)
{
	election_set_priority(sm, priority);
}

void sm_enable_checks(struct sm *sm, bool enabled)
{
	sm->checks->disabled = !enabled;
}

void sm_stop(struct sm *sm)
{
	if (sm->may_write)
		store_save(sm);
	election_stop(sm);
}

bool sm_stopped(const struct sm *sm)
{
	return sm->election->stopping && (sm->now_us >= sm->election->stop_us ||
					  (!sm->election->handing_over && !sm->store->jobs));
}

static bool is_settled(const struct sm *sm)
{
	const struct election *election = sm->election;

	if (sm->state == SM_NOT_ACTIVE || election->own_port_down)
		return true;
	if (sm->fabric->own_port == NO_INDEX)
		return probes_are_failing(sm) && sm->now_us >= sm->patience_us;
	return (sm->may_write || sm->state == SM_STANDBY) && discovery_is_complete(sm) &&
	       !pass_is_pending(sm) && !multicast_is_busy(sm) && congestion_is_settled(sm) &&
	       !sm->store->jobs && !election->handing_over && !rehearsal_is_busy(sm);
}

struct sm_status sm_status(const struct sm *sm)
{
	struct sm_status status = {
		.state = sm->state,
		.priority = sm->election->priority,
		.subnet_up = sm->subnet_up,
		.settled = is_settled(sm),
		.credit_loop = sm->install->result.credit_loop,
		.own_port_down = sm->election->own_port_down,
		.role_note = sm->election->note,
		.counters = sm->counters,
	};

	status.complete = status.settled && !status.own_port_down && !troubles_are_open(sm) &&
			  congestion_is_complete(sm) && !probes_are_failing(sm) &&
			  sm->store->retry_us == NEVER && (sm->subnet_up || !sm->may_write);
	if (sm->state == SM_MASTER)
		status.master_guid = sm->host.transport->port_guid;
	else if (election_master_port(sm) != NO_INDEX)
		status.master_guid = sm->election->leader_guid;
	pass_describe(sm, &status);
	return status;
}

const struct fabric *sm_fabric(const struct sm *sm)
{
	return sm->fabric;
}

const struct routes *sm_routes(const struct sm *sm)
{
	return sm->published.routes;
}

const struct settings *sm_settings(const struct sm *sm)
{
	return sm->settings;
}

struct findings *sm_findings(const struct sm *sm)
{
	return sm->findings;
}

struct sa *sm_sa(const struct sm *sm)
{
	return sm->sa;
}

const struct published *sm_published(const struct sm *sm)
{
	return &sm->published;
}

struct perf *sm_perf(const struct sm *sm)
{
	return sm->perf;
}

bool sm_is_drained(const struct sm *sm, uint32_t port)
{
	return link_uses_drained(sm, port);
}

bool sm_is_held(const struct sm *sm, uint32_t port)
{
	return flaps_hold(sm, port);
}

bool sm_tables_installed(const struct sm *sm)
{
	return install_is_confirmed(sm);
}
