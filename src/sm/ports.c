#include "sm/ports.h"

#include "base/rng.h"
#include "plan/links.h"
#include "sm/changes.h"
#include "sm/core.h"
#include "sm/discovery.h"
#include "sm/flaps.h"
#include "sm/install.h"
#include "sm/m_keys.h"
#include "sm/partitions.h"
#include "sm/pass.h"
#include "sm/paths.h"
#include "sm/qos.h"
#include "sm/store.h"

static const struct finding_kind fields_not_kept = {
	"fields_not_kept", SEVERITY_NOTICE,
	"They are not written again; a simulator does this, and on hardware check the firmware"
};

static bool can_plan(const struct sm *sm, uint32_t port)
{
	return port_is_ready(sm, port) &&
	       (!fabric_is_end_port(sm->fabric, port) ||
		(sm->ports[port].lid && sm->ports[sm->fabric->own_port].lid));
}

static struct port_info plan_port(const struct sm *sm, uint32_t port)
{
	const struct port_state *state = &sm->ports[port];
	struct link_inputs inputs = { .pkeys_ready = state->pkeys_ready };

	if (fabric_is_end_port(sm->fabric, port)) {
		inputs.lid = state->lid;
		inputs.lmc = state->lmc;
		inputs.sm_lid = sm->ports[sm->fabric->own_port].lid;
		inputs.sm_sl = install_sm_sl(sm, port);
		inputs.keep_m_key = !store_holds_m_key(sm);
	}
	return link_plan(sm->fabric, sm->config, port, &inputs);
}

/* 0 if the parameters are equal, else a hash of both. */
static uint64_t difference(const struct port_info *have, const struct port_info *want)
{
	uint64_t words[2 * SMP_DATA_SIZE / sizeof(uint64_t)], hash = 0;
	uint8_t *bytes = (uint8_t *)words;

	link_parameters(have, bytes);
	link_parameters(want, bytes + SMP_DATA_SIZE);
	if (memcmp(bytes, bytes + SMP_DATA_SIZE, SMP_DATA_SIZE) == 0)
		return 0;
	for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
		hash = rng_mix(hash ^ words[i]);
	return hash | 1;
}

static bool is_as_planned(const struct sm *sm, uint32_t port, const struct port_info *want)
{
	uint64_t hash = difference(&port_at(sm, port)->info, want);

	return !hash || hash == sm->ports[port].tolerated;
}

static void report_unkept(struct sm *sm, uint32_t port, const struct port_info *want)
{
	uint8_t held[SMP_DATA_SIZE], wanted[SMP_DATA_SIZE];
	uint64_t before = sm->unkept_fields;

	link_parameters(&port_at(sm, port)->info, held);
	link_parameters(want, wanted);
	for (size_t i = 0; i < port_info_layout.field_count; i++) {
		const struct field *field = &port_info_layout.fields[i];

		if (wire_get(held, field->bit_offset, field->bit_width) !=
		    wire_get(wanted, field->bit_offset, field->bit_width))
			sm->unkept_fields |= BIT(i);
	}
	if (sm->unkept_fields == before)
		return;

	g_autoptr(GString) names = g_string_new(NULL);

	for (size_t i = 0; i < port_info_layout.field_count; i++)
		if (sm->unkept_fields & BIT(i))
			g_string_append_printf(names, "%s%s", names->len ? ", " : "",
					       port_info_layout.fields[i].name);
	findings_raise(sm->findings, &fields_not_kept, NO_INDEX, sm->now_us,
		       "ports such as %s accept a Set but do not keep these fields: %s",
		       fabric_port_label(sm->fabric, port).text, names->str);
}

static void announce_link(struct sm *sm, uint32_t port)
{
	uint32_t peer = port_at(sm, port)->peer;

	if (sm->subnet_up && peer != NO_INDEX && port_at(sm, peer)->info.state == LINK_ACTIVE &&
	    !flaps_hold(sm, port))
		log_info(sm->host.log, "link up: %s",
			 fabric_link_label(sm->fabric, MIN(port, peer)).text);
}

static bool record_set(struct sm *sm, const struct step *step, const uint8_t *data)
{
	struct port_info info, sent;

	port_info_take(sm, step->port, data, &info);
	port_info_decode(&sent, step->request.data);
	if (fabric_is_end_port(sm->fabric, step->port))
		info.m_key = m_keys_in_reply(step, &info);
	if (sent.client_reregister)
		sm->ports[step->port].reregister = false;
	sm->ports[step->port].set_by_us = true;
	uint32_t rate_mbps = fabric_port_rate_mbps(sm->fabric, step->port);

	changes_port_seen(sm, step->port, &info);
	if (rate_mbps != fabric_port_rate_mbps(sm->fabric, step->port)) {
		sm->graph_stale = true;
		pass_want(sm);
	}
	if (sent.state == LINK_ACTIVE)
		announce_link(sm, step->port);
	return (sent.state < LINK_ARMED || info.state >= sent.state) &&
	       (!fabric_is_end_port(sm->fabric, step->port) || info.lid == sent.lid);
}

void ports_bounce(struct sm *sm, uint32_t port)
{
	uint32_t near = paths_near_end(sm, port);

	sm->ports[near].bounce = true;
	pass_want_node(sm, port_at(sm, near)->node);
}

/* News of the peer may have changed the plan while the Set was on its way. */
static bool asked_for_plan(const struct sm *sm, const struct step *step)
{
	if (step->index != sm->plan_serial || !can_plan(sm, step->port))
		return false;

	struct port_info sent, want = plan_port(sm, step->port);
	struct port_info needed = link_change(&port_at(sm, step->port)->info, &want);

	port_info_decode(&sent, step->request.data);
	return !difference(&sent, &needed);
}

static bool record_parameters(struct sm *sm, const struct step *step, const uint8_t *data)
{
	uint32_t port = step->port;
	struct port_info before = port_at(sm, port)->info;
	const struct port_info *now = &port_at(sm, port)->info;
	bool current = asked_for_plan(sm, step);

	if (!record_set(sm, step, data))
		return false;
	/* An adapter takes a new MTU or number of lanes into use only when its link trains. */
	if (now->state > LINK_INIT && !fabric_on_switch(sm->fabric, port) &&
	    port != sm->fabric->own_port && port_at(sm, port)->peer != sm->fabric->own_port &&
	    (now->neighbor_mtu != before.neighbor_mtu ||
	     now->operational_vls != before.operational_vls))
		ports_bounce(sm, port);
	if (!current)
		pass_want_node(sm, port_at(sm, port)->node);
	if (!current || !can_plan(sm, port))
		return true;

	struct port_info want = plan_port(sm, port);
	sm->ports[port].tolerated = difference(now, &want);
	if (sm->ports[port].tolerated)
		report_unkept(sm, port, &want);
	return true;
}

static const struct step_kind parameter_set = { MAD_SET, ATTR_PORT_INFO, record_parameters,
						port_info_forget };
static const struct step_kind state_set = { MAD_SET, ATTR_PORT_INFO, record_set, port_info_forget };

static bool fill(const struct sm *sm, uint32_t port, const struct step_kind *kind,
		 const struct port_info *set, struct step *step)
{
	step->kind = kind;
	step->port = port;
	step->index = sm->plan_serial;
	step->request.modifier = port_info_modifier(sm, port, MAD_SET);
	port_info_encode(set, step->request.data);
	return true;
}

static struct port_info unchanged(const struct sm *sm, uint32_t port)
{
	return link_change(&port_at(sm, port)->info, &port_at(sm, port)->info);
}

static bool wants_reregister(const struct sm *sm, uint32_t port)
{
	return sm->ports[port].reregister && !sm->config->no_clients_rereg &&
	       fabric_is_end_port(sm->fabric, port) && !fabric_is_base_port0(sm->fabric, port) &&
	       port_at(sm, port)->info.capabilities & CAP_CLIENT_REREGISTER;
}

/* The other parameters depend on what the far end can do, and wait for it. */
static bool set_enforcement(const struct sm *sm, uint32_t port, struct step *step)
{
	struct port_info want = plan_port(sm, port), set = unchanged(sm, port);

	if (set.enforce_inbound == want.enforce_inbound &&
	    set.enforce_outbound == want.enforce_outbound)
		return false;
	set.enforce_inbound = want.enforce_inbound;
	set.enforce_outbound = want.enforce_outbound;
	return fill(sm, port, &state_set, &set, step);
}

bool ports_configure(struct sm *sm, uint32_t port, struct step *step)
{
	if (!can_plan(sm, port))
		return partitions_guard_live_end(sm, port) && set_enforcement(sm, port, step);

	const struct port_info *have = &port_at(sm, port)->info;
	struct port_info want = plan_port(sm, port);
	bool is_end = fabric_is_end_port(sm->fabric, port);

	sm->ports[port].reregister |= is_end && have->sm_lid != want.sm_lid;

	/* A host that is up would rejoin at once, so it is asked only when the SA answers. */
	bool reregister = wants_reregister(sm, port) && have->state < LINK_ACTIVE;

	if (is_as_planned(sm, port, &want) && !reregister && (is_end || sm->ports[port].set_by_us))
		return false;

	struct port_info set = link_change(have, &want);

	set.client_reregister = reregister;
	return fill(sm, port, &parameter_set, &set, step);
}

static bool next_parameters(struct sm *sm, uint32_t node, uint32_t number, struct step *step)
{
	uint32_t port = port_of(sm, node, number);

	/* An end port's Set failed earlier in this pass if its LID is not confirmed. */
	return (!fabric_is_end_port(sm->fabric, port) || endpoint_at(sm, port)->lid) &&
	       ports_configure(sm, port, step);
}

static bool record_quiet(struct sm *sm, const struct step *step, const uint8_t *data)
{
	sm->ports[step->port].bounce = sm->ports[step->port].disable = false;
	record_set(sm, step, data);
	discovery_reread_port(sm, step->port);
	return true;
}

static bool next_quiet(struct sm *sm, uint32_t node, uint32_t number, struct step *step)
{
	static const struct step_kind kind = { MAD_SET, ATTR_PORT_INFO, record_quiet,
					       port_info_forget };
	uint32_t port = port_of(sm, node, number);
	const struct port_state *state = &sm->ports[port];
	bool unwanted = state->bounce || state->probe.mute || state->probe.duplicate;

	if (!number || !port_is_up(sm, port) || state->info != FRESH ||
	    !(state->disable || (unwanted && port_at(sm, port)->info.state > LINK_INIT)))
		return false;

	struct port_info set = unchanged(sm, port);

	if (state->disable)
		set.phys_state = PHYS_DISABLED;
	else
		set.state = LINK_DOWN;
	return fill(sm, port, &kind, &set, step);
}

/* Everything that must be in place before a port leaves Init, or Armed. */
static bool is_prepared(const struct sm *sm, uint32_t port)
{
	uint32_t peer = port_at(sm, port)->peer;

	if (fabric_is_base_port0(sm->fabric, port) || !can_plan(sm, port) ||
	    (peer == NO_INDEX && port_at(sm, port)->number) || !install_covers(sm, port) ||
	    !qos_allows_traffic(sm, port))
		return false;
	if (!port_is_trunk(sm, port) &&
	    !(sm->ports[port].pkeys_ready && (peer == NO_INDEX || sm->ports[peer].pkeys_ready)))
		return false;

	struct port_info want = plan_port(sm, port);

	return is_as_planned(sm, port, &want);
}

static bool ask_state(const struct sm *sm, uint32_t port, enum link_state state, struct step *step)
{
	struct port_info set = unchanged(sm, port);

	set.state = state;
	return fill(sm, port, &state_set, &set, step);
}

static bool next_arm(struct sm *sm, uint32_t node, uint32_t number, struct step *step)
{
	uint32_t port = port_of(sm, node, number);

	if (port_at(sm, port)->info.state != LINK_INIT || !is_prepared(sm, port))
		return false;
	if (is_switch(sm, node))
		switch_at(sm, node)->armed_unchecked = true;
	return ask_state(sm, port, LINK_ARMED, step);
}

static bool next_arm_check(struct sm *sm, uint32_t node, G_GNUC_UNUSED uint32_t index,
			   struct step *step)
{
	step->kind = &switch_info_read;
	step->port = port_of(sm, node, 0);
	return switch_at(sm, node)->armed_unchecked;
}

static bool switch_admits(const struct sm *sm, uint32_t port, bool trunk)
{
	if (port == NO_INDEX || !fabric_on_switch(sm->fabric, port))
		return true;

	uint32_t node = port_at(sm, port)->node;

	return switch_is_calm(sm, node) && install_admits(sm, node, trunk);
}

/* No route uses a cable looped on one switch, so it waits, as a host does, for old entries to go.
 */
static bool may_carry_routes(const struct sm *sm, uint32_t port)
{
	return port_is_trunk(sm, port) &&
	       port_at(sm, port_at(sm, port)->peer)->node != port_at(sm, port)->node;
}

/* Active admits traffic, so the peer and the routes come first. */
static bool activate(struct sm *sm, uint32_t port, bool trunk, struct step *step)
{
	uint32_t peer = port_at(sm, port)->peer;

	if (port_at(sm, port)->info.state != LINK_ARMED || may_carry_routes(sm, port) != trunk ||
	    (peer != NO_INDEX && port_at(sm, peer)->info.state < LINK_ARMED) ||
	    !is_prepared(sm, port) || !switch_admits(sm, port, trunk) ||
	    !switch_admits(sm, peer, trunk))
		return false;
	pass_note_progress(sm);
	if (trunk && !install_uses(sm, port)) {
		sm->graph_stale = true;
		pass_want(sm);
	}
	sm->ports[port].may_be_active = true;
	return ask_state(sm, port, LINK_ACTIVE, step);
}

static bool next_trunk(struct sm *sm, uint32_t node, uint32_t number, struct step *step)
{
	return activate(sm, port_of(sm, node, number), true, step);
}

static bool next_end(struct sm *sm, uint32_t node, uint32_t number, struct step *step)
{
	return activate(sm, port_of(sm, node, number), false, step);
}

static bool next_reregister(struct sm *sm, uint32_t node, uint32_t number, struct step *step)
{
	uint32_t port = port_of(sm, node, number);

	if (!published_port_in_service(&sm->published, port) || !wants_reregister(sm, port) ||
	    !can_plan(sm, port))
		return false;

	struct port_info set = unchanged(sm, port);

	set.client_reregister = true;
	return fill(sm, port, &state_set, &set, step);
}

const struct source quiet_source = { port_slots, next_quiet };
const struct source parameter_source = { port_slots, next_parameters };
const struct source arm_source = { port_slots, next_arm };
const struct source arm_check_source = { once_for_switch, next_arm_check };
const struct source trunk_activation_source = { port_slots, next_trunk };
const struct source end_activation_source = { port_slots, next_end };
const struct source reregister_source = { port_slots, next_reregister };
