#include "discovery/probes.h"

#include "discovery/doubts.h"
#include "fabric/vports.h"

enum {
	MUTE_AFTER_STRIKES = 3,
	LIVE_LINK_GRACE_MS = 3000, /* before a link that carries traffic is given up */
	DUPLICATE_AFTER_DISPUTES = 3,
	ROUTINE_RETRY = 3,
	RETRY_MAX_MS = 10000,
	START_AGAIN_MS = 50,
};

static const struct finding_kind mute_peer = {
	"mute_peer", SEVERITY_WARNING,
	"The link stays in Init and is probed again; check that the device's driver and firmware "
	"run, and that its M_Key is known"
};
static const struct finding_kind silent_host = { "silent_host", SEVERITY_WARNING,
						 "It keeps its link, routes and groups, since a "
						 "loaded host does this too; if it lasts, check "
						 "the host's driver and M_Key" };
static const struct finding_kind too_deep = {
	"too_deep", SEVERITY_ERROR,
	"The link stays in Init; run the manager nearer the middle, or shorten the way with a cable"
};
static const struct finding_kind duplicate_guid = {
	"duplicate_guid", SEVERITY_ERROR,
	"The newcomer stays in Init; unplug it or give it a GUID of its own"
};
static const struct finding_kind own_node_mute = { "own_node_mute", SEVERITY_ERROR,
						   "Check the local adapter and its M_Key" };

static void clear_failures(struct probes *probes, uint32_t port)
{
	findings_close(probes->context->findings, &mute_peer, port);
	findings_close(probes->context->findings, &silent_host, port);
	findings_close(probes->context->findings, &too_deep, port);
	findings_close(probes->context->findings, &duplicate_guid, port);
	probes->ports[port] =
		(struct probe){ .claimant = NO_INDEX, .answered = probes->ports[port].answered };
	probes->survey->ports[port].claim = NO_INDEX;
}

static void on_event(void *owner, const struct fabric_event *event)
{
	struct probes *probes = owner;

	if (event->kind == EVENT_LINK_DOWN)
		clear_failures(probes, event->port);
	if (event->kind == EVENT_SET_STRAYED)
		doubt_all_tables(probes->survey);
	if (event->kind == EVENT_FOREIGN_WRITER)
		FOR_PORTS(port, probes->fabric, event->node)
			probes->ports[port].doubted = true;
	if (event->kind == EVENT_NODE_ARRIVED || event->kind == EVENT_NODE_LEFT)
		FOR_PORTS(port, probes->fabric, event->node)
			probes->ports[port] = (struct probe){ .claimant = NO_INDEX };
}

void probes_init(struct probes *probes, struct presence *presence)
{
	*probes = (struct probes){ presence->context,	     presence->fabric,
				   presence->survey,	     presence,
				   .waiting = indices_new(), .mute_ports = indices_new(),
				   .deadline_us = NEVER,     .start_retry_us = NEVER };
	CONTEXT_COLUMN(probes->context, BY_PORT, probes->ports);
	context_listen(probes->context, on_event, probes);
}

void probes_clear(struct probes *probes)
{
	g_array_unref(probes->waiting);
	g_array_unref(probes->mute_ports);
}

static uint64_t retry_time(struct probes *probes, unsigned tries, uint64_t since_us)
{
	return failing_retry_time(&probes->survey->sender->failing, tries, since_us);
}

static void retry_later(struct probes *probes, uint32_t port, unsigned tries)
{
	struct probe *probe = &probes->ports[port];

	if (!probe->retry_us)
		g_array_append_val(probes->waiting, port);
	probe->retry_us = earliest(retry_time(probes, tries, probe->failing_since_us),
				   probes->context->now_us + MS(RETRY_MAX_MS));
	probes->deadline_us = earliest(probes->deadline_us, probe->retry_us);
}

static void confirm(struct probes *probes, uint32_t port, uint32_t peer)
{
	struct survey *survey = probes->survey;

	if (probes->fabric->ports[port].peer != peer) {
		presence_link(probes->presence, port, peer);
		survey->ports[port].link = survey->ports[peer].link = FRESH;
		clear_failures(probes, peer);
	}
	clear_failures(probes, port);
	/* A later probe may have failed meanwhile, and its retry went with the failures. */
	if (survey->ports[port].link == STALE)
		survey_probe(survey, port);
	if (!survey_can_probe(survey, peer))
		survey->ports[peer].link = FRESH;
	failing_probe_answered(&survey->sender->failing, probes->fabric->ports[peer].node);
	emit_port(probes->context, EVENT_LINK_CONFIRMED, port);
}

static bool record_role(void *owner, const struct step *step, const uint8_t *data)
{
	struct probe *probe = &((struct probes *)owner)->ports[step->port];
	struct port_info info;

	port_info_decode(&info, data);
	probe->runs_manager = probe->asked && info.capabilities & CAP_IS_SM;
	return true;
}

/* A failure does not matter, since each round of a dispute asks again. */
static void ask_role(struct probes *probes, uint32_t port)
{
	static const struct step_kind kind = { MAD_GET, ATTR_PORT_INFO, record_role,
					       step_ignore_failure, .goes_beyond = true };

	sender_send(probes->survey->sender,
		    &(struct step){ &kind, probes, port, .in_background = true });
}

/*
 * Of two devices with one GUID, the one that carries traffic was there first. But a manager that
 * is held in Init still writes, so it must be the one that the election sees.
 */
static bool outranks_original(const struct probes *probes, uint32_t port, uint32_t witness,
			      uint32_t original)
{
	const struct fabric *fabric = probes->fabric;
	bool original_is_idle = port_state(fabric, witness) != LINK_ACTIVE;
	bool runs_manager = probes->ports[port].runs_manager;

	if (runs_manager != !!(fabric->ports[original].info.capabilities & CAP_IS_SM))
		return runs_manager && (original_is_idle || !probes->survey->written);
	return original_is_idle && port_state(fabric, port) == LINK_ACTIVE;
}

static void settle_duplicate(struct probes *probes, uint32_t port, uint32_t witness,
			     uint32_t original, uint64_t guid)
{
	struct context *context = probes->context;
	const struct fabric *fabric = probes->fabric;

	if (witness == fabric->ports[original].peer &&
	    outranks_original(probes, port, witness, original) &&
	    fabric_endpoint_at(fabric, original)->guid == guid && original != fabric->own_port) {
		confirm(probes, port, original);
		survey_reread_node(probes->survey, fabric->ports[original].node);
		return;
	}
	probes->ports[port].duplicate = true;
	findings_raise(context->findings, &duplicate_guid, port, context->now_us,
		       "the device on %s has GUID " GUID_FORMAT ", as does %s",
		       fabric_port_label(fabric, port).text, guid,
		       fabric_link_label(fabric, original).text);
	emit_port(context, EVENT_LINK_REJECTED, port);
}

/*
 * The answer names a port that is recorded elsewhere, or that has yet to confirm the link from its
 * side. The old place is asked again; only if it keeps answering too are there two devices.
 */
static void dispute(struct probes *probes, uint32_t port, uint32_t target, uint64_t guid)
{
	struct survey *survey = probes->survey;
	const struct fabric *fabric = probes->fabric;
	struct probe *probe = &probes->ports[port];
	uint32_t old_peer = fabric->ports[target].peer;
	uint32_t witness =
		survey_can_probe(survey, target) || old_peer == NO_INDEX ? target : old_peer;
	bool first = !probe->asked;

	if (first)
		probe->failing_since_us = probes->context->now_us;
	if (!first &&
	    (probes->ports[witness].answered > probe->asked || !survey_can_probe(survey, witness)))
		probe->disputes += probe->disputes < UINT8_MAX;
	probe->strikes += !first && probe->strikes < UINT8_MAX;
	probe->asked = ++probes->serial;
	if (!first || old_peer != NO_INDEX ||
	    (fabric->ports[witness].known && !port_is_up(fabric, witness)))
		survey_reread_port(survey, witness);
	if (witness != port && survey->ports[witness].link != READING)
		survey_probe(survey, witness);
	survey->ports[port].claim = target;
	probes->ports[target].claimant = port;
	/* A first claim on a free port is routine, and the other side confirms it at once. */
	retry_later(probes, port, first && old_peer == NO_INDEX ? ROUTINE_RETRY : probe->strikes);
	if (probe->disputes && witness == old_peer)
		ask_role(probes, port);
	if (probe->disputes >= DUPLICATE_AFTER_DISPUTES)
		settle_duplicate(probes, port, witness, target, guid);
}

static bool is_possible(const struct node_info *info)
{
	return info->node_guid && info->port_guid && info->type >= NODE_ADAPTER &&
	       info->type <= NODE_ROUTER && info->port_count && info->port_count < LFT_DROP &&
	       info->local_port <= info->port_count;
}

/* The present port that the answer is at odds with, whatever the cabling; or NO_INDEX. */
static uint32_t find_conflict(const struct probes *probes, const struct node_info *info,
			      uint32_t node)
{
	const struct fabric *fabric = probes->fabric;
	uint32_t other = fabric_find_port(fabric, info->port_guid);

	if (node != NO_INDEX && (fabric->nodes[node].info.type != info->type ||
				 fabric->nodes[node].info.port_count != info->port_count)) {
		other = dr_paths_port_of_node(probes->survey->paths, node);
		return other == NO_INDEX ? port_of(fabric, node, 1) : other;
	}
	if (other == NO_INDEX || !dr_paths_reach(probes->survey->paths, other))
		return NO_INDEX;
	if (fabric->ports[other].node == node &&
	    (info->type == NODE_SWITCH || fabric->ports[other].number == info->local_port))
		return NO_INDEX;
	return other;
}

static uint32_t admit(struct probes *probes, const struct node_info *info, uint32_t node)
{
	if (node == NO_INDEX)
		node = presence_add_node(probes->presence, info);
	return node == NO_INDEX ? NO_INDEX : port_of(probes->fabric, node, info->local_port);
}

static void accept_answer(struct probes *probes, const struct step *step, uint32_t target,
			  const struct node_info *info)
{
	struct fabric *fabric = probes->fabric;
	uint32_t end = fabric_end_port(fabric, target), node = fabric->ports[target].node;
	bool known = fabric->ports[step->port].peer == target;

	if (fabric_endpoint_at(fabric, end)->guid != info->port_guid || !known)
		fabric_set_guid(fabric, fabric->ports[end].endpoint, info->port_guid);
	/* What turns up at a new place under a known GUID may be another device. */
	if (!known && info->type != NODE_SWITCH) {
		fabric->nodes[node].info = *info;
		probes->survey->nodes[node].description = STALE;
	}
	if (known)
		trail_confirm(&probes->survey->sender->trail, step->port, step->started_us);
	confirm(probes, step->port, target);
}

/* `step->index` says whether it was a first try. */
static bool record_probe(void *owner, const struct step *step, const uint8_t *data)
{
	struct probes *probes = owner;
	struct survey *survey = probes->survey;
	const struct fabric *fabric = probes->fabric;
	uint32_t port = step->port;
	struct node_info info;

	node_info_decode(&info, data);
	if (!is_possible(&info) || !info.local_port)
		return false;
	sender_refresh(survey->sender);

	uint32_t node = fabric_find_node(fabric, info.node_guid);

	if (node != NO_INDEX && !fabric->nodes[node].present)
		node = NO_INDEX;

	uint32_t holder = fabric_find_endpoint(fabric, info.port_guid);

	if (fabric_is_guest(fabric, holder))
		emit_endpoint(survey->context, EVENT_GUID_CLAIMED, holder);

	uint32_t conflict = find_conflict(probes, &info, node);
	uint32_t target = conflict == NO_INDEX ? admit(probes, &info, node) : conflict;

	if (target == NO_INDEX)
		return false;
	probes->first_tries -= step->index;
	if (survey->ports[port].link == READING)
		survey->ports[port].link = FRESH;
	probes->ports[port].answered = ++probes->serial;

	bool known = conflict == NO_INDEX && fabric->ports[port].peer == target;
	bool vacant = fabric->ports[target].peer == NO_INDEX &&
		      (!survey_can_probe(survey, target) || survey->ports[target].claim == port);

	if (!known && fabric->ports[port].peer != NO_INDEX) {
		/* The cable was moved. What is there now is for a probe after the port's reset. */
		if (survey->written)
			doubt_moved_cable(survey, port, fabric->ports[target].node);
		presence_unlink(probes->presence, port);
	} else if (known || (conflict == NO_INDEX && target != port &&
			     (vacant || !dr_paths_reach(survey->paths, target)))) {
		accept_answer(probes, step, target, &info);
	} else {
		dispute(probes, port, target, info.port_guid);
	}
	return true;
}

/* Whether the link or the way to it failed shows when the port itself is read again. */
static bool fail_probe(void *owner, const struct step *step, enum step_failure failure)
{
	struct probes *probes = owner;
	struct port_marks *marks = &probes->survey->ports[step->port];
	struct probe *probe = &probes->ports[step->port];

	probes->first_tries -= step->index;
	marks->link = STALE;
	if (failure == STEP_VOID) {
		marks->probe_due = true;
		return true;
	}
	if (!probe->strikes)
		probe->failing_since_us = step->started_us;
	probe->failed = true;
	survey_reread_port(probes->survey, step->port);
	return true;
}

static void report_mute(struct probes *probes, uint32_t port)
{
	struct context *context = probes->context;
	struct label link = fabric_link_label(probes->fabric, port);
	struct dr_path path;

	findings_close(context->findings, &silent_host, port);
	if (dr_paths_find(probes->survey->paths, port, false, &path) && path.hops == SMP_HOPS_MAX)
		findings_raise(
			context->findings, &too_deep, port, context->now_us,
			"the device behind %s is more than %d hops from the manager, which is "
			"as far as a directed route goes",
			link.text, SMP_HOPS_MAX);
	else
		findings_raise(context->findings, &mute_peer, port, context->now_us,
			       "the link on %s is up, but the device behind it gives no NodeInfo",
			       link.text);
}

/*
 * A loaded host can leave SMPs unanswered while its link carries traffic. The link is still Active,
 * so it is the same host, and it holds what we gave it. A switch would go on with old routes.
 */
static bool may_spare(const struct probes *probes, uint32_t port)
{
	const struct fabric *fabric = probes->fabric;
	uint32_t peer = fabric->ports[port].peer;

	return peer != NO_INDEX && !fabric_on_switch(fabric, peer) &&
	       !probes->ports[port].doubted && port_state(fabric, port) == LINK_ACTIVE &&
	       fabric_endpoint_at(fabric, peer)->lid && port_state(fabric, peer) == LINK_ACTIVE;
}

static void spare(struct probes *probes, uint32_t port)
{
	struct context *context = probes->context;

	if (!probes->ports[port].spared)
		emit_port(context, EVENT_PORT_CHANGED, port);
	probes->ports[port].spared = true;
	findings_raise(context->findings, &silent_host, port, context->now_us,
		       "the link on %s is Active, but the host answers no SMP",
		       fabric_link_label(probes->fabric, port).text);
}

bool probes_spare_host(const struct probes *probes, uint32_t port)
{
	return probes->ports[port].spared && probes->survey->ports[port].info == FRESH &&
	       may_spare(probes, port);
}

static void declare_mute(struct probes *probes, uint32_t port)
{
	struct context *context = probes->context;
	const struct fabric *fabric = probes->fabric;
	uint32_t peer = fabric->ports[port].peer;

	if (!probes->ports[port].mute) {
		report_mute(probes, port);
		for (unsigned i = probes->mute_ports->len; i-- > 0;)
			if (!probes->ports[index_at(probes->mute_ports, i)].mute)
				g_array_remove_index_fast(probes->mute_ports, i);
		g_array_append_val(probes->mute_ports, port);
	}
	probes->ports[port].mute = true;
	if (port_state(fabric, port) > LINK_INIT)
		emit_port(context, EVENT_LINK_REJECTED, port);
	if (peer == NO_INDEX)
		return;
	presence_unlink(probes->presence, port);
	survey_probe_around(probes->survey, fabric->ports[peer].node);
}

void probes_port_answered(struct probes *probes, uint32_t port)
{
	struct probe *probe = &probes->ports[port];
	bool up = port_is_up(probes->fabric, port);

	if (!up)
		probe->answered = ++probes->serial;
	if (!probe->failed || !up)
		return;
	probe->failed = false;
	retry_later(probes, port, probe->strikes);
	probe->strikes += probe->strikes < UINT8_MAX;
	if (probe->strikes < MUTE_AFTER_STRIKES ||
	    (port_state(probes->fabric, port) != LINK_INIT &&
	     probes->context->now_us - probe->failing_since_us < MS(LIVE_LINK_GRACE_MS)))
		return;
	if (may_spare(probes, port))
		spare(probes, port);
	else
		declare_mute(probes, port);
}

static bool is_due(const struct survey *survey, uint32_t port)
{
	const struct port_marks *marks = &survey->ports[port];

	return marks->probe_due && marks->link == STALE && marks->info == FRESH &&
	       port_is_up(survey->fabric, port);
}

/* Nobody waits for a probe that is likely to go unanswered. */
static bool is_hopeless(const struct probes *probes, uint32_t port)
{
	uint32_t peer = probes->fabric->ports[port].peer;

	return probes->ports[port].strikes ||
	       (peer != NO_INDEX &&
		probes->survey->paths->nodes[probes->fabric->ports[peer].node].silent);
}

static bool probe_lands_on(void *owner, uint32_t port, uint32_t *target)
{
	const struct probes *probes = owner;
	const struct fabric_port *ports = probes->fabric->ports;
	uint32_t peer =
		ports[port].peer != NO_INDEX ? ports[port].peer : probes->ports[port].claimant;

	*target = peer == NO_INDEX ? NO_INDEX : ports[peer].node;
	return is_due(probes->survey, port) && !is_hopeless(probes, port) &&
	       *target != ports[port].node;
}

static bool next_probe(void *owner, struct step *step)
{
	static const struct step_kind kind = { MAD_GET, ATTR_NODE_INFO, record_probe, fail_probe,
					       .goes_beyond = true };
	struct probes *probes = owner;
	const struct probe *probe = &probes->ports[step->port];

	if (!is_due(probes->survey, step->port))
		return false;
	probes->survey->ports[step->port].probe_due = false;
	probes->survey->ports[step->port].link = READING;
	step->kind = &kind;
	step->index = !probe->strikes ||
		      probes->context->now_us - probe->failing_since_us < MS(PATIENCE_MS);
	step->in_background = is_hopeless(probes, step->port);
	probes->first_tries += step->index;
	return true;
}

const struct source_kind probe_source = { EACH_PORT, next_probe, .lands_on = probe_lands_on };

static bool record_start(void *owner, G_GNUC_UNUSED const struct step *step, const uint8_t *data)
{
	struct probes *probes = owner;
	struct fabric *fabric = probes->fabric;
	struct node_info info;

	node_info_decode(&info, data);
	if (!is_possible(&info) || (info.type != NODE_SWITCH && !info.local_port))
		return false;

	uint32_t port = admit(probes, &info, NO_INDEX);

	if (port == NO_INDEX)
		return false;
	fabric->own_port = fabric_end_port(fabric, port);
	fabric_set_guid(fabric, fabric->ports[fabric->own_port].endpoint, info.port_guid);
	findings_close(probes->context->findings, &own_node_mute, NO_INDEX);
	probes->start_tries = 0;
	return true;
}

static bool fail_start(void *owner, const struct step *step, enum step_failure failure)
{
	struct probes *probes = owner;
	struct context *context = probes->context;

	if (failure == STEP_VOID) {
		probes->start_retry_us = context->now_us + MS(START_AGAIN_MS);
		return true;
	}
	if (!probes->start_tries)
		probes->start_since_us = step->started_us;
	probes->start_retry_us = retry_time(probes, probes->start_tries++, probes->start_since_us);
	if (probes->start_tries >= MUTE_AFTER_STRIKES)
		findings_raise(context->findings, &own_node_mute, NO_INDEX, context->now_us,
			       "the manager's own port gives no NodeInfo");
	return true;
}

void probes_start(struct probes *probes)
{
	static const struct step_kind kind = { MAD_GET, ATTR_NODE_INFO, record_start, fail_start };

	probes->start_retry_us = NEVER;
	sender_send(probes->survey->sender,
		    &(struct step){ &kind, probes, NO_INDEX, .in_background = true });
}

/* Returns false once the port no longer waits. */
static bool review_waiting(struct probes *probes, uint32_t port)
{
	struct survey *survey = probes->survey;
	struct probe *probe = &probes->ports[port];
	uint32_t claim = survey->ports[port].claim;

	if (!probe->retry_us || probe->retry_us > probes->context->now_us)
		return probe->retry_us;
	/* A routine claim needs no second probe while the other side's is only queued. */
	if (claim != NO_INDEX && !probe->strikes &&
	    walker_is_visiting(survey->walker, probes->fabric->ports[claim].node)) {
		probe->retry_us = retry_time(probes, ROUTINE_RETRY, probe->failing_since_us);
		return true;
	}
	survey_probe(survey, port);
	survey->ports[port].claim = claim; /* which the other side's answer must still find */
	probe->retry_us = 0;
	return false;
}

void probes_run(struct probes *probes)
{
	if (probes->context->now_us >= probes->start_retry_us)
		probes_start(probes);
	if (probes->context->now_us < probes->deadline_us)
		return;
	probes->deadline_us = NEVER;
	for (unsigned i = probes->waiting->len; i-- > 0;) {
		uint32_t port = index_at(probes->waiting, i);

		if (review_waiting(probes, port))
			probes->deadline_us =
				earliest(probes->deadline_us, probes->ports[port].retry_us);
		else
			g_array_remove_index_fast(probes->waiting, i);
	}
}

uint64_t probes_deadline(const struct probes *probes)
{
	return earliest(probes->deadline_us, probes->start_retry_us);
}

bool probes_are_failing(const struct probes *probes)
{
	FOR_INDICES(port, probes->waiting)
		if (probes->ports[port].retry_us)
			return true;
	return probes->start_tries;
}

bool probes_await_claims(const struct probes *probes)
{
	FOR_INDICES(port, probes->waiting)
		if (probes->ports[port].retry_us && probes->ports[port].asked &&
		    !probes->ports[port].strikes)
			return true;
	return false;
}

bool probes_are_unanswered(const struct probes *probes)
{
	for (uint32_t port = 0; port < probes->fabric->port_count; port++)
		if (probes->ports[port].strikes || probes->ports[port].failed)
			return true;
	return false;
}

bool probes_await_verdict(const struct probes *probes)
{
	for (uint32_t port = 0; port < probes->fabric->port_count; port++)
		if (probes->ports[port].strikes && !probes->ports[port].spared &&
		    !probes_reject(probes, port))
			return true;
	return false;
}

bool probes_see_live_mute_link(const struct probes *probes)
{
	const struct fabric *fabric = probes->fabric;

	FOR_INDICES(port, probes->mute_ports)
		if (probes->ports[port].mute && port_state(fabric, port) == LINK_ACTIVE &&
		    dr_paths_reach(probes->survey->paths, port))
			return true;
	return false;
}
