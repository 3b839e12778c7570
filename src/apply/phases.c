#include "apply/phases.h"

#include "apply/tables/fdr10.h"
#include "apply/tables/guest_pkeys.h"
#include "apply/tables/guid_info.h"
#include "apply/tables/lft.h"
#include "apply/tables/pkeys.h"
#include "apply/tables/port_info.h"
#include "apply/tables/qos.h"

enum { HELD_UP_MS = 200, NEWS_WAIT_MS = 5000 };

static uint64_t now_us(const struct parts *parts)
{
	return parts->ledger.context->now_us;
}

static enum phase_verdict try_again(struct parts *parts, uint64_t after_us)
{
	agenda_want_by(&parts->agenda, now_us(parts) + after_us);
	return PHASE_ABORT;
}

/* A port with an M_Key of its own can be found again only by its GUID and its cable. */
static enum phase_verdict store_cabling(struct parts *parts)
{
	const struct fabric *fabric = parts->ledger.fabric;
	struct m_keys *keys = &parts->ledger.survey->sender->keys;

	if (!parts->ledger.context->config->m_key_per_port)
		return PHASE_GO;
	FOR_INDICES(node, parts->agenda.work)
		FOR_PORTS(port, fabric, node)
			if (fabric->ports[port].known && fabric_is_end_port(fabric, port))
				m_keys_list_port(keys, port);
	m_keys_store(keys);
	return PHASE_GO;
}

/* The first plan must know the guests that are running, or it would take their keys and LIDs. */
static bool awaits_facts(const struct parts *parts)
{
	return store_holds_planning(parts->planner.store) ||
	       m_keys_hold_planning(&parts->ledger.survey->sender->keys) ||
	       (!parts->planner.plan.addresses && parts->ledger.vports->first_scans);
}

static enum phase_verdict plan(struct parts *parts)
{
	if (planner_follow_settings(&parts->planner))
		agenda_include_all(&parts->agenda);
	parts->router.graph_stale |= planner_plan_addresses(&parts->planner);
	return PHASE_GO;
}

/* Long enough for a cable to be moved, which would give one port's keys to another. */
static bool was_held_up(const struct parts *parts)
{
	return now_us(parts) - parts->agenda.began_us >= MS(HELD_UP_MS);
}

static bool follows_news(const struct parts *parts)
{
	return was_held_up(parts) && now_us(parts) - parts->agenda.began_us < MS(NEWS_WAIT_MS) &&
	       !walker_is_stalled(parts->ledger.survey->walker);
}

/* A port that was reset shows the key that it woke up with, which no master gave it. */
static enum phase_verdict begin_confirming(struct parts *parts)
{
	inheritance_look(&parts->inheritance);
	if (!parts->inheritance.expected && !was_held_up(parts))
		return PHASE_SKIP;
	FOR_SWITCHES(node, parts->ledger.fabric)
		survey_owe_check(parts->ledger.survey, node);
	return PHASE_GO;
}

static enum phase_verdict settle_inheritance(struct parts *parts)
{
	/* A table that failed to read could be the one that shows a difference. */
	if (parts->inheritance.expected && failing_is_patient(parts->agenda.failing))
		return PHASE_ABORT;
	return inheritance_settle(&parts->inheritance) ? PHASE_GO : try_again(parts, MS(20));
}

static enum phase_verdict begin_routing(struct parts *parts)
{
	enum guest_routing guests = lft_follow_guests(parts->router.lft);

	if (guests != GUESTS_ROUTED)
		agenda_want_by(&parts->agenda,
			       now_us(parts) + (guests == GUESTS_MOVING ? 0 : SECONDS(1)));
	if (!parts->transition.ever_published)
		store_save(parts->planner.store);
	if (!router_start(&parts->router))
		return PHASE_ABORT;
	improver_hand_over(&parts->improver);
	return PHASE_GO;
}

static bool is_routing(const struct parts *parts)
{
	return parts->router.routing;
}

static enum phase_verdict end_routing(struct parts *parts)
{
	transition_begin(&parts->transition);
	return parts->planner.plan.routes ? PHASE_GO : PHASE_ABORT;
}

static enum phase_verdict begin_interim(struct parts *parts)
{
	return parts->planner.plan.interim ? PHASE_GO : PHASE_SKIP;
}

static enum phase_verdict end_interim(struct parts *parts)
{
	return transition_next_step(&parts->transition) ? PHASE_REPEAT : PHASE_ABORT;
}

static enum phase_verdict clear_multicast(struct parts *parts)
{
	if (parts->transition.clear_multicast)
		multicast_use(&parts->multicast, NULL);
	multicast_start(&parts->multicast);
	return PHASE_GO;
}

static bool awaits_multicast(const struct parts *parts)
{
	return multicast_holds_pass(&parts->multicast);
}

static enum phase_verdict confirm_cleared(struct parts *parts)
{
	if (parts->transition.clear_multicast && multicast_is_stuck(&parts->multicast))
		return try_again(parts, SECONDS(1));
	parts->transition.clear_multicast = false;
	return PHASE_GO;
}

static enum phase_verdict leave_vls(struct parts *parts)
{
	transition_before_sl2vl(&parts->transition);
	return PHASE_GO;
}

/* Routes on several VLs would deadlock on a link that still maps them to one. */
static enum phase_verdict enter_vls(struct parts *parts)
{
	bool lagging = false;

	FOR_SWITCHES(node, parts->ledger.fabric) {
		if (parts->transition.published || !qos_vls_lag(&parts->ledger, node) ||
		    !dr_paths_reach_node(parts->ledger.survey->paths, node))
			continue;
		takedown_if_stuck(&parts->takedown, node);
		lagging = true;
	}
	if (lagging)
		return try_again(parts, SECONDS(1));
	return transition_after_sl2vl(&parts->transition) ? PHASE_REPEAT : PHASE_GO;
}

static enum phase_verdict publish(struct parts *parts)
{
	transition_publish(&parts->transition);
	return PHASE_GO;
}

static enum phase_verdict note_routed_guests(struct parts *parts)
{
	if (transition_has_reached_all(&parts->transition))
		guests_note_routed(&parts->guests);
	return PHASE_GO;
}

static enum phase_verdict serve(struct parts *parts)
{
	service_start(&parts->service);
	return PHASE_GO;
}

#define TABLE(name) ledger_table(&parts->ledger, &name##_table)
#define READ(name) table_reader(TABLE(name))
#define WRITE(name) table_writer(TABLE(name))

/*
 * Keys come before addresses, and addresses before routes. A switch with no traffic gets its table
 * before its links rise. One with traffic gets it after, so that no route moves onto a link that is
 * not Active yet. Hosts are let in last.
 */
struct phase *phases_new(struct parts *parts)
{
	struct activation *activation = &parts->activation;
	struct source owed_checks = { &owed_check_source, parts->ledger.reads };
	struct source addresses = { &address_source, TABLE(port_info) };
	const struct phase phases[] = {
		{ "planning", .begin = store_cabling, .waits = awaits_facts, .end = plan },
		{ "reading P_Keys",
		  { { &takedown_source, &parts->takedown },
		    READ(end_pkeys),
		    READ(facing_pkeys),
		    { &active_guest_pkeys_source, TABLE(guest_pkeys) },
		    { &guest_check_source, &parts->guests } } },
		{ "confirming P_Keys",
		  { owed_checks },
		  ON_SWITCHES,
		  begin_confirming,
		  follows_news,
		  settle_inheritance },
		{ "writing P_Keys", { WRITE(end_pkeys), WRITE(facing_pkeys), WRITE(guest_pkeys) } },
		{ "addressing", { addresses }, ON_OWN_NODE },
		{ "addressing", { addresses } },
		{ "reading routes", { READ(lft) }, ON_SWITCHES },
		{ "routing", .begin = begin_routing, .waits = is_routing, .end = end_routing },
		{ "clearing routes",
		  { WRITE(lft) },
		  ON_SWITCHES,
		  begin_interim,
		  .end = end_interim },
		{ "clearing multicast", .begin = clear_multicast, .waits = awaits_multicast,
		  .end = confirm_cleared },
		{ "writing routes",
		  { { &idle_lft_source, TABLE(lft) }, WRITE(lft_top) },
		  ON_SWITCHES,
		  leave_vls },
		{ "writing QoS", { WRITE(sl2vl), WRITE(vlarb) }, .end = enter_vls },
		{ "configuring links",
		  { READ(fdr10),
		    WRITE(fdr10),
		    { &parameter_source, TABLE(port_info) },
		    WRITE(guid_info) } },
		{ "arming links", { { &arm_source, activation }, owed_checks } },
		{ "activating trunks", { { &isl_activation_source, activation } } },
		{ "moving routes", { WRITE(lft), WRITE(lft_top) }, ON_SWITCHES },
		{ "moving multicast", .begin = publish, .waits = awaits_multicast },
		{ "activating hosts", { { &end_activation_source, activation } } },
		{ "announcing",
		  { { &service_source, &parts->service },
		    { &guest_service_source, &parts->guests } },
		  .begin = note_routed_guests,
		  .end = serve },
		{ "reregistering", { { &reregister_source, activation } } },
		{ NULL },
	};

	return g_memdup2(phases, sizeof(phases));
}
