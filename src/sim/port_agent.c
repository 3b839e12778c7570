/*
 * Answers PortInfo and Mellanox's extension of it, with the rules that real agents enforce on a
 * Set.
 */
#include "sim/internal.h"

enum { ALL_WIDTHS = 255, ALL_SPEEDS = 15, NO_EXTENDED_SPEEDS = 30 };

static struct sim_port *target(const struct sim_request *request)
{
	return &request->sim->ports[request->target];
}

static bool is_end_port(const struct sim_request *request)
{
	return !is_switch(request->node) || target(request)->number == 0;
}

static bool is_base_port0(const struct sim_request *request)
{
	return target(request)->number == 0 && !request->node->sw.enhanced_port0;
}

static const char *check_address(const struct sim_request *request, const struct port_info *wanted)
{
	if (!lid_is_unicast(wanted->lid) || !lid_is_unicast(wanted->sm_lid))
		return "LID and MasterSMLID must be unicast LIDs";
	if (is_base_port0(request) && wanted->lmc)
		return "a base port 0 has no LMC";
	if (wanted->lid % BIT(wanted->lmc))
		return "the LID is not a multiple of 2^LMC";
	if (wanted->client_reregister &&
	    !(target(request)->info.capabilities & CAP_CLIENT_REREGISTER))
		return "the port does not have ClientReregister";
	return NULL;
}

static const char *check_link(const struct sim_request *request, const struct port_info *wanted)
{
	const struct port_info *held = &target(request)->info;
	const struct switch_info *sw = &request->node->sw;

	if (wanted->width_enabled != ALL_WIDTHS && wanted->width_enabled & ~held->width_supported)
		return "a width that the port does not support";
	if (wanted->speed_enabled != ALL_SPEEDS && wanted->speed_enabled & ~held->speed_supported)
		return "a speed that the port does not support";
	if (request->smp->modifier & PORT_INFO_EXTENDED_SPEEDS &&
	    wanted->ext_speed_enabled < NO_EXTENDED_SPEEDS &&
	    wanted->ext_speed_enabled & ~held->ext_speed_supported)
		return "an extended speed that the port does not support";
	if (wanted->link_down_default != PHYS_NO_CHANGE &&
	    wanted->link_down_default != PHYS_POLLING)
		return "LinkDownDefaultState must be 0 or Polling";
	if (held->state != LINK_DOWN &&
	    (wanted->neighbor_mtu < MTU_256 || wanted->neighbor_mtu > MAX(held->mtu_cap, MTU_256)))
		return "NeighborMTU must be from 1 to MTUCap";
	if (wanted->operational_vls > MAX(held->vl_cap, 1))
		return "OperationalVLs is above VLCap";
	if (!is_end_port(request) &&
	    ((wanted->enforce_inbound && !(sw->can_enforce_inbound && sw->enforcement_cap)) ||
	     (wanted->enforce_outbound && !(sw->can_enforce_outbound && sw->enforcement_cap))))
		return "the switch cannot enforce partitions";
	return NULL;
}

static const char *check_state(const struct sim_request *request, const struct port_info *wanted)
{
	const struct sim_port *port = target(request);

	if (wanted->phys_state > PHYS_DISABLED)
		return "PortPhysicalState must be 0, Sleep, Polling or Disabled";
	if (is_base_port0(request) && (wanted->state || wanted->phys_state))
		return "the state of a base port 0 cannot be set";
	if (port->number == 0 && (wanted->state == LINK_DOWN || wanted->phys_state))
		return "port 0 has no link to take down";
	if (wanted->phys_state && wanted->state > LINK_DOWN)
		return "a physical state goes only with Down or no change";
	switch (wanted->state) {
	case LINK_NO_CHANGE:
	case LINK_DOWN:
		return NULL;
	case LINK_ARMED:
		return port->info.state == LINK_INIT ? NULL : "only a port in Init can be armed";
	case LINK_ACTIVE:
		if (port->info.state != LINK_ARMED)
			return "only an Armed port can be activated";
		return port->number && request->sim->ports[port->peer].info.state < LINK_ARMED
			       ? "the peer is not Armed yet"
			       : NULL;
	default:
		return "PortState must be 0, Down, Armed or Active";
	}
}

static void store_keys(struct sim_request *request, const struct port_info *wanted)
{
	struct port_info *held = &target(request)->info;

	if (!(request->node->quirks & SIM_FORGETS_FIELDS))
		held->m_key = wanted->m_key;
	held->m_key_lease_s = wanted->m_key_lease_s;
	held->gid_prefix = wanted->gid_prefix;
}

static void store_address(struct sim_request *request, const struct port_info *wanted)
{
	struct port_info *held = &target(request)->info;

	held->lid = wanted->lid;
	held->lmc = wanted->lmc;
	held->sm_lid = wanted->sm_lid;
	held->m_key_protection = wanted->m_key_protection;
	if (!wanted->m_key_violations)
		held->m_key_violations = 0;
	if (!wanted->p_key_violations)
		held->p_key_violations = 0;
	if (!wanted->q_key_violations)
		held->q_key_violations = 0;
	target(request)->reregistrations += wanted->client_reregister;
	request->sim->stats.reregistrations += wanted->client_reregister;
	if (request->node->quirks & SIM_FORGETS_FIELDS)
		return;
	held->sm_sl = wanted->sm_sl;
	held->subnet_timeout = wanted->subnet_timeout;
}

static void store_rates(struct sim_request *request, const struct port_info *wanted)
{
	struct port_info *held = &target(request)->info;

	if (wanted->width_enabled)
		held->width_enabled = wanted->width_enabled & held->width_supported;
	if (wanted->speed_enabled)
		held->speed_enabled = wanted->speed_enabled & held->speed_supported;
	if (!(request->smp->modifier & PORT_INFO_EXTENDED_SPEEDS))
		return;
	if (wanted->ext_speed_enabled == NO_EXTENDED_SPEEDS)
		held->ext_speed_enabled = 0;
	else if (wanted->ext_speed_enabled)
		held->ext_speed_enabled = wanted->ext_speed_enabled & held->ext_speed_supported;
	if (wanted->ext2_speed_enabled)
		held->ext2_speed_enabled = wanted->ext2_speed_enabled & held->ext2_speed_supported;
}

static void store_link(struct sim_request *request, const struct port_info *wanted)
{
	struct port_info *held = &target(request)->info;

	store_rates(request, wanted);
	if (wanted->operational_vls)
		held->operational_vls = wanted->operational_vls;
	held->vl_high_limit = wanted->vl_high_limit;
	held->vl_stall_count = wanted->vl_stall_count;
	held->hoq_life = wanted->hoq_life;
	held->phy_error_threshold = wanted->phy_error_threshold;
	held->overrun_threshold = wanted->overrun_threshold;
	if (request->node->quirks & SIM_FORGETS_FIELDS)
		return;
	if (wanted->neighbor_mtu)
		held->neighbor_mtu = wanted->neighbor_mtu;
	if (is_end_port(request))
		return;
	held->enforce_inbound = wanted->enforce_inbound;
	held->enforce_outbound = wanted->enforce_outbound;
	held->filter_raw_inbound = wanted->filter_raw_inbound;
	held->filter_raw_outbound = wanted->filter_raw_outbound;
}

static void enter_state(struct sim *sim, uint32_t port, enum link_state state)
{
	sim_counters_advance(sim, port);
	sim->ports[port].info.state = state;
}

static void change_state(struct sim_request *request, const struct port_info *wanted)
{
	struct sim *sim = request->sim;
	struct sim_port *port = target(request);

	if (wanted->phys_state == PHYS_DISABLED ||
	    (wanted->phys_state && port->info.state == LINK_DOWN)) {
		port->info.phys_state =
			wanted->phys_state == PHYS_DISABLED ? PHYS_DISABLED : PHYS_POLLING;
		sim_link_update(sim, request->target);
	} else if (wanted->state > LINK_DOWN) {
		enter_state(sim, request->target, wanted->state);
		if (wanted->state == LINK_ACTIVE && port->number &&
		    node_of(sim, port->peer)->quirks & SIM_SELF_ACTIVATES)
			enter_state(sim, port->peer, LINK_ACTIVE);
	} else if (wanted->phys_state ||
		   (wanted->state == LINK_DOWN && port->info.state > LINK_INIT)) {
		sim_link_bounce(sim, request->target);
	} else if (wanted->state == LINK_DOWN && port->info.state == LINK_INIT) {
		/* The lanes stay trained, so the link is back in Init before the reply leaves. */
		enter_state(sim, port->peer, LINK_INIT);
	}
}

/* The keys go in before anything is checked, so a refused Set can still change them. */
static int set_port_info(struct sim_request *request, const struct port_info *wanted)
{
	const char *broken = NULL;

	if (request->smp->modifier & PORT_INFO_EXTENDED_SPEEDS && is_base_port0(request))
		return sim_request_refuse(request, "modifier bit 31 on a base port 0");
	if (is_end_port(request)) {
		store_keys(request, wanted);
		broken = check_address(request, wanted);
	}
	if (!broken && !is_base_port0(request))
		broken = check_link(request, wanted);
	if (!broken)
		broken = check_state(request, wanted);
	if (broken)
		return sim_request_refuse(request, broken);
	if (is_end_port(request))
		store_address(request, wanted);
	if (!is_base_port0(request))
		store_link(request, wanted);
	change_state(request, wanted);

	const struct sim_port *arrival = &request->sim->ports[request->arrival];

	return wanted->phys_state == PHYS_DISABLED && request->arrival == request->target &&
			       request->smp->hop_count && arrival->info.state == LINK_DOWN
		       ? SIM_NO_REPLY
		       : 0;
}

static void show_port_info(const struct sim_request *request, bool reregister)
{
	struct port_info shown = target(request)->info;

	shown.local_port = request->sim->ports[request->arrival].number;
	shown.client_reregister = reregister;
	if (!request->knows_key && shown.m_key_protection)
		shown.m_key = 0;
	if (!(request->smp->modifier & PORT_INFO_EXTENDED_SPEEDS) &&
	    !(request->node->quirks & SIM_SHOWS_SPEEDS)) {
		shown.ext_speed_active = shown.ext_speed_supported = shown.ext_speed_enabled = 0;
		shown.ext2_speed_active = shown.ext2_speed_supported = shown.ext2_speed_enabled = 0;
	}
	/* Only the state fields of a port that is Down can be trusted. */
	if (shown.state == LINK_DOWN && !is_end_port(request))
		shown.vl_cap = shown.mtu_cap = shown.neighbor_mtu = shown.operational_vls = 0;
	port_info_encode(&shown, request->reply);
}

int sim_answer_port_info(struct sim_request *request)
{
	uint32_t modifier = request->smp->modifier;
	uint32_t capabilities = target(request)->info.capabilities;
	struct port_info wanted = { 0 };
	int status = 0;

	if (modifier & PORT_INFO_EXTENDED_SPEEDS && !(capabilities & CAP_EXTENDED_SPEEDS))
		return sim_request_refuse(request, "modifier bit 31 without extended speeds");
	if (!sim_request_aim(request, modifier & ~PORT_INFO_EXTENDED_SPEEDS))
		return sim_request_refuse(request, "no such port");

	/* A Set aimed at an adapter's other port succeeds and does nothing. */
	if (request->is_set && (is_switch(request->node) || request->target == request->arrival)) {
		port_info_decode(&wanted, request->smp->data);
		status = set_port_info(request, &wanted);
	}
	show_port_info(request, wanted.client_reregister && is_end_port(request));
	return status;
}

int sim_answer_vendor_port_info(struct sim_request *request)
{
	struct vendor_port_info info;

	if (!sim_request_aim(request, request->smp->modifier))
		return sim_request_refuse(request, "no such port");

	struct sim_port *port = target(request);

	vendor_port_info_decode(&info, request->smp->data);
	if (request->is_set && info.state_change_enable & 1)
		port->fdr10_enabled = info.speed_enabled & port->fdr10_supported;
	info = (struct vendor_port_info){ .speed_supported = port->fdr10_supported,
					  .speed_enabled = port->fdr10_enabled,
					  .speed_active = port->fdr10_active };
	if (sim_leads_to_aggregation_node(request->sim, request->target)) {
		info.is_special = 1;
		info.special_type = SPECIAL_AGGREGATION_NODE;
	}
	vendor_port_info_encode(&info, request->reply);
	return 0;
}
