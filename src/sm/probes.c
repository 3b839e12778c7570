#include "sm/probes.h"

#include "sm/changes.h"
#include "sm/core.h"
#include "sm/discovery.h"
#include "sm/pass.h"
#include "sm/paths.h"
#include "sm/trouble.h"

enum {
	MUTE_AFTER_STRIKES = 3,
	LIVE_LINK_GRACE_MS = 3000, /* before a link that carries traffic is given up */
	DUPLICATE_AFTER_DISPUTES = 3,
	ROUTINE_RETRY = 3,
	RETRY_MAX_MS = 10000,
};

static const struct finding_kind mute_peer = {
	"mute_peer", SEVERITY_WARNING,
	"The link stays in Init and is probed again; check that the device's driver and firmware "
	"run, and that its M_Key is known"
};
static const struct finding_kind duplicate_guid = {
	"duplicate_guid", SEVERITY_ERROR,
	"The newcomer stays in Init; unplug it or give it a GUID of its own"
};
static const struct finding_kind own_node_mute = { "own_node_mute", SEVERITY_ERROR,
						   "Check the local adapter and its M_Key" };

struct probes {
	GArray *waiting; /* ports with a retry_us */
	uint64_t deadline_us;
	unsigned first_tries;
	uint32_t serial;
	unsigned start_tries;
	uint64_t start_retry_us, start_since_us;
};

struct probes *probes_new(void)
{
	struct probes *probes = g_new(struct probes, 1);

	*probes = (struct probes){ index_list_new(), NEVER, .start_retry_us = NEVER };
	return probes;
}

void probes_free(struct probes *probes)
{
	g_array_unref(probes->waiting);
	g_free(probes);
}

static bool can_probe(const struct sm *sm, uint32_t port)
{
	return port_at(sm, port)->number &&
	       (fabric_on_switch(sm->fabric, port) || port == sm->fabric->own_port);
}

void probes_request(struct sm *sm, uint32_t port)
{
	if (!can_probe(sm, port))
		return;
	sm->ports[port].probe.peer = STALE;
	sm->ports[port].probe.claim = NO_INDEX;
	sm->ports[port].probe.due = true;
	discovery_visit(sm, port_at(sm, port)->node);
}

void probes_request_around(struct sm *sm, uint32_t node)
{
	for (unsigned number = 1; number < port_slots(sm, node); number++)
		if (port_at(sm, port_of(sm, node, number))->peer != NO_INDEX)
			probes_request(sm, port_at(sm, port_of(sm, node, number))->peer);
}

static void retry_later(struct sm *sm, uint32_t port, unsigned tries)
{
	struct probe_state *probe = &sm->ports[port].probe;

	if (!probe->retry_us)
		g_array_append_val(sm->probes->waiting, port);
	probe->retry_us = earliest(trouble_retry_time(sm, tries, probe->failing_since_us),
				   sm->now_us + MS(RETRY_MAX_MS));
	sm->probes->deadline_us = earliest(sm->probes->deadline_us, probe->retry_us);
}

static void clear_failures(struct sm *sm, uint32_t port)
{
	struct probe_state *probe = &sm->ports[port].probe;

	findings_close(sm->findings, &mute_peer, port);
	findings_close(sm->findings, &duplicate_guid, port);
	*probe = (struct probe_state){ probe->peer, NO_INDEX, NO_INDEX, .answered = probe->answered,
				       .due = probe->due };
}

void probes_port_down(struct sm *sm, uint32_t port)
{
	clear_failures(sm, port);
}

static void wake(struct sm *sm, uint32_t node)
{
	if (!sm->nodes[node].silent)
		return;
	sm->nodes[node].silent = false;
	sm->nodes[node].vouched = true;
	discovery_visit(sm, node);
	pass_want_node(sm, node);
}

static void confirm(struct sm *sm, uint32_t port, uint32_t peer)
{
	struct probe_state *probe = &sm->ports[port].probe;
	bool misreports = port_at(sm, port)->peer == peer && (probe->strayed || probe->misreports);

	if (port_at(sm, port)->peer != peer) {
		changes_link(sm, port, peer);
		sm->ports[port].probe.peer = sm->ports[peer].probe.peer = FRESH;
		clear_failures(sm, peer);
	}
	clear_failures(sm, port);
	probe->misreports = misreports;
	/* A later probe may have failed meanwhile, and its retry went with the failures. */
	if (sm->ports[port].probe.peer == STALE)
		probes_request(sm, port);
	if (!can_probe(sm, peer))
		sm->ports[peer].probe.peer = FRESH;
	wake(sm, port_at(sm, peer)->node);
	pass_resume(sm);
}

static void hold_duplicate(struct sm *sm, uint32_t port, uint32_t original, uint64_t guid)
{
	sm->ports[port].probe.duplicate = true;
	findings_raise(sm->findings, &duplicate_guid, port, sm->now_us,
		       "the device on %s has GUID " GUID_FORMAT ", as does %s",
		       fabric_port_label(sm->fabric, port).text, guid,
		       fabric_link_label(sm->fabric, original).text);
	pass_want_node(sm, port_at(sm, port)->node);
}

static bool record_role(struct sm *sm, const struct step *step, const uint8_t *data)
{
	struct probe_state *probe = &sm->ports[step->port].probe;
	struct port_info info;

	port_info_decode(&info, data);
	probe->runs_manager = probe->asked && info.capabilities & CAP_IS_SM;
	return true;
}

static bool excuse_role(G_GNUC_UNUSED struct sm *sm, G_GNUC_UNUSED const struct step *step,
			G_GNUC_UNUSED enum smp_outcome outcome)
{
	return true; /* each round of a dispute asks again */
}

static void ask_role(struct sm *sm, uint32_t port)
{
	static const struct step_kind kind = { MAD_GET, ATTR_PORT_INFO, record_role,
					       .excuse = excuse_role, .goes_beyond = true };

	step_send(sm, &(struct step){ &kind, port, .in_background = true });
}

/*
 * Of two devices with one GUID, the one that carries traffic was there first. But a manager that
 * is held in Init still writes, so it must be the one that the election sees.
 */
static bool outranks_twin(const struct sm *sm, uint32_t port, uint32_t witness, uint32_t twin)
{
	bool twin_is_idle = port_at(sm, witness)->info.state != LINK_ACTIVE;

	if (sm->ports[port].probe.runs_manager !=
	    !!(port_at(sm, twin)->info.capabilities & CAP_IS_SM))
		return sm->ports[port].probe.runs_manager && (twin_is_idle || !pass_has_begun(sm));
	return twin_is_idle && port_at(sm, port)->info.state == LINK_ACTIVE;
}

/*
 * The answer names a port that is recorded elsewhere, or that has yet to confirm the link from its
 * side. The old place is asked again; only if it keeps answering too are there two devices.
 */
static void dispute(struct sm *sm, uint32_t port, uint32_t target, uint64_t guid)
{
	struct probe_state *probe = &sm->ports[port].probe;
	uint32_t old_peer = port_at(sm, target)->peer;
	uint32_t witness = can_probe(sm, target) || old_peer == NO_INDEX ? target : old_peer;
	bool first = !probe->asked;

	if (first)
		probe->failing_since_us = sm->now_us;
	if (!first && (sm->ports[witness].probe.answered > probe->asked || !can_probe(sm, witness)))
		probe->disputes += probe->disputes < UINT8_MAX;
	probe->strikes += !first && probe->strikes < UINT8_MAX;
	probe->asked = ++sm->probes->serial;
	if (!first || old_peer != NO_INDEX ||
	    (port_at(sm, witness)->known && !port_is_up(sm, witness)))
		discovery_reread_port(sm, witness);
	if (witness != port && sm->ports[witness].probe.peer != READING)
		probes_request(sm, witness);
	probe->claim = target;
	sm->ports[target].probe.claimant = port;
	/* A first claim on a free port is routine, and the other side confirms it at once. */
	retry_later(sm, port, first && old_peer == NO_INDEX ? ROUTINE_RETRY : probe->strikes);
	if (probe->disputes && witness == old_peer)
		ask_role(sm, port);
	if (probe->disputes < DUPLICATE_AFTER_DISPUTES)
		return;
	if (witness == old_peer && outranks_twin(sm, port, witness, target) &&
	    endpoint_at(sm, target)->guid == guid && target != sm->fabric->own_port) {
		confirm(sm, port, target);
		discovery_reread_node(sm, port_at(sm, target)->node);
	} else {
		hold_duplicate(sm, port, target, guid);
	}
}

static bool is_possible(const struct node_info *info)
{
	return info->node_guid && info->port_guid && info->type >= NODE_ADAPTER &&
	       info->type <= NODE_ROUTER && info->port_count && info->port_count < LFT_DROP &&
	       info->local_port <= info->port_count;
}

/* The present port that the answer is at odds with, whatever the cabling; or NO_INDEX. */
static uint32_t find_twin(const struct sm *sm, const struct node_info *info, uint32_t node)
{
	uint32_t twin = fabric_find_port(sm->fabric, info->port_guid);

	if (node != NO_INDEX && (node_at(sm, node)->info.type != info->type ||
				 node_at(sm, node)->info.port_count != info->port_count)) {
		twin = paths_port_of_node(sm, node);
		return twin == NO_INDEX ? port_of(sm, node, 1) : twin;
	}
	if (twin == NO_INDEX || !paths_reach(sm, twin))
		return NO_INDEX;
	if (port_at(sm, twin)->node == node &&
	    (info->type == NODE_SWITCH || port_at(sm, twin)->number == info->local_port))
		return NO_INDEX;
	return twin;
}

static uint32_t admit(struct sm *sm, const struct node_info *info, uint32_t node)
{
	if (node == NO_INDEX) {
		node = changes_add_node(sm, info);
		if (node == NO_INDEX)
			return NO_INDEX;
		discovery_name_node(sm, node);
	}
	return port_of(sm, node, info->local_port);
}

/* What turns up at a new place under a known GUID may be another device. */
static void renew_adapter(struct sm *sm, uint32_t node, const struct node_info *info)
{
	node_at(sm, node)->info = *info;
	sm->nodes[node].description = STALE;
}

static bool record_probe(struct sm *sm, const struct step *step, const uint8_t *data)
{
	uint32_t port = step->port;
	struct node_info info;

	node_info_decode(&info, data);
	if (!is_possible(&info) || !info.local_port)
		return false;
	paths_refresh(sm);

	uint32_t node = fabric_find_node(sm->fabric, info.node_guid);

	if (node != NO_INDEX && !node_at(sm, node)->present)
		node = NO_INDEX;

	uint32_t twin = find_twin(sm, &info, node);
	uint32_t target = twin == NO_INDEX ? admit(sm, &info, node) : twin;

	if (target == NO_INDEX)
		return false;
	sm->probes->first_tries -= step->index;
	if (sm->ports[port].probe.peer == READING)
		sm->ports[port].probe.peer = FRESH;
	sm->ports[port].probe.answered = ++sm->probes->serial;

	bool known = twin == NO_INDEX && port_at(sm, port)->peer == target;
	bool vacant = port_at(sm, target)->peer == NO_INDEX &&
		      (!can_probe(sm, target) || sm->ports[target].probe.claim == port);

	if (!known && port_at(sm, port)->peer != NO_INDEX) {
		/* The cable was moved. What is there now is for a probe after the port's reset. */
		changes_unlink(sm, port);
		/* Sets sent this way meanwhile reached a device that they were not meant for. */
		if (pass_has_begun(sm))
			changes_distrust_tables(sm);
	} else if (known ||
		   (twin == NO_INDEX && target != port && (vacant || !paths_reach(sm, target)))) {
		uint32_t end = fabric_end_port(sm->fabric, target);

		if (endpoint_at(sm, end)->guid != info.port_guid || !known)
			fabric_set_guid(sm->fabric, port_at(sm, end)->endpoint, info.port_guid);
		if (!known && info.type != NODE_SWITCH)
			renew_adapter(sm, port_at(sm, target)->node, &info);
		confirm(sm, port, target);
	} else {
		dispute(sm, port, target, info.port_guid);
	}
	return true;
}

/* Whether the link or the way to it failed shows when the port itself is read again. */
static bool excuse_probe(struct sm *sm, const struct step *step, enum smp_outcome outcome)
{
	struct probe_state *probe = &sm->ports[step->port].probe;

	sm->probes->first_tries -= step->index;
	probe->peer = STALE;
	if (outcome == SMP_ABANDONED) {
		probe->due = true;
		return true;
	}
	if (!probe->strikes)
		probe->failing_since_us = step->started_us;
	probe->failed = true;
	discovery_reread_port(sm, step->port);
	return true;
}

static void declare_mute(struct sm *sm, uint32_t port)
{
	uint32_t peer = port_at(sm, port)->peer;

	if (!sm->ports[port].probe.mute)
		findings_raise(sm->findings, &mute_peer, port, sm->now_us,
			       "the link on %s is up, but the device behind it gives no NodeInfo",
			       fabric_link_label(sm->fabric, port).text);
	sm->ports[port].probe.mute = true;
	if (port_at(sm, port)->info.state > LINK_INIT)
		pass_want_node(sm, port_at(sm, port)->node);
	if (peer == NO_INDEX)
		return;

	uint32_t node = port_at(sm, peer)->node;

	changes_unlink(sm, port);
	probes_request_around(sm, node);
}

void probes_port_answered(struct sm *sm, uint32_t port)
{
	struct probe_state *probe = &sm->ports[port].probe;

	if (!port_is_up(sm, port))
		probe->answered = ++sm->probes->serial;
	if (!probe->failed || !port_is_up(sm, port))
		return;
	probe->failed = false;
	retry_later(sm, port, probe->strikes);
	probe->strikes += probe->strikes < UINT8_MAX;
	if (probe->strikes >= MUTE_AFTER_STRIKES &&
	    (port_at(sm, port)->info.state == LINK_INIT ||
	     sm->now_us - probe->failing_since_us >= MS(LIVE_LINK_GRACE_MS)))
		declare_mute(sm, port);
}

static bool is_due(const struct sm *sm, uint32_t port)
{
	const struct port_state *state = &sm->ports[port];

	return state->probe.due && state->probe.peer == STALE && port_is_up(sm, port) &&
	       state->info == FRESH;
}

/* Nobody waits for a probe that is likely to go unanswered. */
static bool is_hopeless(const struct sm *sm, uint32_t port)
{
	uint32_t peer = port_at(sm, port)->peer;

	return sm->ports[port].probe.strikes ||
	       (peer != NO_INDEX && sm->nodes[port_at(sm, peer)->node].silent);
}

static bool probe_lands_on(const struct sm *sm, uint32_t node, uint32_t number, uint32_t *target)
{
	uint32_t port = port_of(sm, node, number), peer = port_at(sm, port)->peer;

	if (peer == NO_INDEX)
		peer = sm->ports[port].probe.claimant;
	*target = peer == NO_INDEX ? NO_INDEX : port_at(sm, peer)->node;
	return is_due(sm, port) && !is_hopeless(sm, port) && *target != node;
}

static bool next_probe(struct sm *sm, uint32_t node, uint32_t number, struct step *step)
{
	static const struct step_kind kind = { MAD_GET, ATTR_NODE_INFO, record_probe,
					       .excuse = excuse_probe, .goes_beyond = true };
	uint32_t port = port_of(sm, node, number);
	struct probe_state *probe = &sm->ports[port].probe;

	if (!is_due(sm, port))
		return false;
	probe->due = false;
	probe->peer = READING;
	step->kind = &kind;
	step->port = port;
	step->index = !probe->strikes || sm->now_us - probe->failing_since_us < MS(PATIENCE_MS);
	step->in_background = is_hopeless(sm, port);
	sm->probes->first_tries += step->index;
	return true;
}

const struct source probe_source = { port_slots, next_probe, .lands_on = probe_lands_on };

static bool record_start(struct sm *sm, G_GNUC_UNUSED const struct step *step, const uint8_t *data)
{
	struct node_info info;

	node_info_decode(&info, data);
	if (!is_possible(&info) || (info.type != NODE_SWITCH && !info.local_port))
		return false;

	uint32_t port = admit(sm, &info, NO_INDEX);

	if (port == NO_INDEX)
		return false;
	sm->published.own_port = sm->fabric->own_port = fabric_end_port(sm->fabric, port);
	fabric_set_guid(sm->fabric, port_at(sm, sm->fabric->own_port)->endpoint, info.port_guid);
	findings_close(sm->findings, &own_node_mute, NO_INDEX);
	sm->probes->start_tries = 0;
	return true;
}

static bool excuse_start(struct sm *sm, const struct step *step, enum smp_outcome outcome)
{
	struct probes *probes = sm->probes;

	if (outcome == SMP_ABANDONED)
		return true;
	if (!probes->start_tries)
		probes->start_since_us = step->started_us;
	probes->start_retry_us =
		trouble_retry_time(sm, probes->start_tries++, probes->start_since_us);
	if (probes->start_tries >= MUTE_AFTER_STRIKES)
		findings_raise(sm->findings, &own_node_mute, NO_INDEX, sm->now_us,
			       "the manager's own port gives no NodeInfo");
	return true;
}

void probes_start(struct sm *sm)
{
	static const struct step_kind kind = { MAD_GET, ATTR_NODE_INFO, record_start,
					       .excuse = excuse_start };

	sm->probes->start_retry_us = NEVER;
	step_send(sm, &(struct step){ &kind, NO_INDEX, .in_background = true });
}

void probes_run(struct sm *sm)
{
	struct probes *probes = sm->probes;

	if (sm->now_us >= probes->start_retry_us)
		probes_start(sm);
	if (sm->now_us < probes->deadline_us)
		return;
	probes->deadline_us = NEVER;
	for (unsigned i = probes->waiting->len; i-- > 0;) {
		uint32_t port = index_at(probes->waiting, i);
		struct probe_state *probe = &sm->ports[port].probe;

		/* A routine claim needs no second probe while the other side's is only queued. */
		if (probe->retry_us && probe->retry_us <= sm->now_us && probe->claim != NO_INDEX &&
		    !probe->strikes &&
		    sm->nodes[port_at(sm, probe->claim)->node].visits[WALKER_DISCOVERY].open)
			probe->retry_us =
				trouble_retry_time(sm, ROUTINE_RETRY, probe->failing_since_us);
		if (probe->retry_us > sm->now_us) {
			probes->deadline_us = earliest(probes->deadline_us, probe->retry_us);
			continue;
		}
		g_array_remove_index_fast(probes->waiting, i);
		if (probe->retry_us) {
			/* The other side's answer may only be queued, and must still find the
			 * claim. */
			uint32_t claim = probe->claim;

			probes_request(sm, port);
			probe->claim = claim;
		}
		probe->retry_us = 0;
	}
}

uint64_t probes_deadline(const struct sm *sm)
{
	return earliest(sm->probes->deadline_us, sm->probes->start_retry_us);
}

bool probes_are_open(const struct sm *sm)
{
	return sm->probes->first_tries;
}

bool probes_await_claims(const struct sm *sm)
{
	for (unsigned i = 0; i < sm->probes->waiting->len; i++) {
		const struct probe_state *probe =
			&sm->ports[index_at(sm->probes->waiting, i)].probe;

		if (probe->retry_us && probe->asked && !probe->strikes)
			return true;
	}
	return false;
}

bool probes_are_failing(const struct sm *sm)
{
	for (unsigned i = 0; i < sm->probes->waiting->len; i++)
		if (sm->ports[index_at(sm->probes->waiting, i)].probe.retry_us)
			return true;
	return sm->probes->start_tries;
}
