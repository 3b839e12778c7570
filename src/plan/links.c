#include "plan/links.h"

#include "config/security.h"

#include "config/qos_tables.h"

enum { ALL_VLS = 5, ALL_WIDTHS = 255, ALL_SPEEDS = 15, ALL_EXT_SPEEDS = 31, EXT_SPEEDS_OFF = 30 };

/* The other end's PortInfo, or the port's own while there is none. */
static const struct port_info *far_info(const struct fabric *fabric, uint32_t port)
{
	uint32_t peer = fabric->ports[port].peer;
	bool usable = peer != NO_INDEX && fabric->ports[peer].known &&
		      fabric->ports[peer].info.state > LINK_DOWN;

	return &fabric->ports[usable ? peer : port].info;
}

/* Another MTU or number of VLs takes effect only when the link trains, which would harm jobs. */
static bool carries_traffic(const struct fabric *fabric, uint32_t port)
{
	return fabric->ports[port].peer != NO_INDEX &&
	       fabric->ports[port].info.state == LINK_ACTIVE &&
	       far_info(fabric, port)->state == LINK_ACTIVE;
}

/* What both ends run with, if that is a code that they are capable of; else the best code. */
static unsigned kept_code(unsigned near, unsigned far, unsigned best)
{
	return near == far && near && near < best ? near : best;
}

uint8_t link_plan_vls(const struct fabric *fabric, const struct config *config, uint32_t port)
{
	const struct port_info *near = &fabric->ports[port].info, *far = far_info(fabric, port);
	unsigned code = MIN(near->vl_cap, far->vl_cap);

	if (config->max_op_vls < ALL_VLS)
		code = MIN(code, config->max_op_vls);
	else if (carries_traffic(fabric, port))
		code = kept_code(near->operational_vls, far->operational_vls, code);
	return CLAMP(code, 1, ALL_VLS);
}

uint8_t link_plan_mtu(const struct fabric *fabric, uint32_t port)
{
	const struct port_info *near = &fabric->ports[port].info, *far = far_info(fabric, port);
	unsigned code = MIN(near->mtu_cap, far->mtu_cap);

	if (carries_traffic(fabric, port))
		code = kept_code(near->neighbor_mtu, far->neighbor_mtu, code);
	return CLAMP(code, MTU_256, MTU_4096);
}

static bool has_extended_speeds(const struct fabric *fabric, uint32_t port)
{
	return port != NO_INDEX &&
	       fabric->ports[fabric_end_port(fabric, port)].info.capabilities & CAP_EXTENDED_SPEEDS;
}

/* A setting of 0, or one that would leave the port nothing to train with, changes nothing. */
static uint8_t enabled(uint8_t current, uint8_t supported, uint8_t forced)
{
	return supported & forced ? supported & forced : current;
}

static void plan_training(struct port_info *want, const struct fabric *fabric,
			  const struct config *config, uint32_t port)
{
	want->width_enabled =
		enabled(want->width_enabled, want->width_supported, config->force_link_width);
	want->speed_enabled =
		enabled(want->speed_enabled, want->speed_supported, config->force_link_speed);
	if (!has_extended_speeds(fabric, port) ||
	    !has_extended_speeds(fabric, fabric->ports[port].peer))
		return;
	want->ext_speed_enabled =
		config->force_link_speed_ext == EXT_SPEEDS_OFF
			? 0
			: enabled(want->ext_speed_enabled, want->ext_speed_supported,
				  config->force_link_speed_ext);
}

static void plan_switch_port(struct port_info *want, const struct fabric *fabric,
			     const struct config *config, uint32_t port)
{
	const struct switch_info *sw = &fabric->switches[fabric_node_of(fabric, port)->sw].info;
	uint32_t peer = fabric->ports[port].peer;
	bool leaf = peer != NO_INDEX && !fabric_on_switch(fabric, peer);
	enum part_enforce mode =
		leaf && sw->enforcement_cap ? config->part_enforce : PART_ENFORCE_OFF;

	want->hoq_life =
		leaf ? config->leaf_head_of_queue_lifetime : config->head_of_queue_lifetime;
	want->vl_stall_count = leaf ? config->leaf_vl_stall_count : config->vl_stall_count;
	if (peer == NO_INDEX)
		return;
	want->enforce_inbound =
		sw->can_enforce_inbound && (mode == PART_ENFORCE_BOTH || mode == PART_ENFORCE_IN);
	want->enforce_outbound =
		sw->can_enforce_outbound && (mode == PART_ENFORCE_BOTH || mode == PART_ENFORCE_OUT);
}

static void plan_addressing(struct port_info *want, const struct config *config, uint64_t guid,
			    const struct link_inputs *inputs)
{
	want->lid = inputs->lid;
	want->gid_prefix = config->subnet_prefix;
	want->sm_lid = inputs->sm_lid;
	want->sm_sl = inputs->sm_sl;
	/* It paces the port's traps, so a base port 0 needs it too. */
	want->subnet_timeout = config->subnet_timeout;
	if (inputs->keep_m_key)
		return;
	want->m_key = config_m_key_of(config, guid);
	want->m_key_lease_s = config->m_key_lease_period;
	want->m_key_protection = config->m_key_protection_level;
}

struct port_info link_plan(const struct fabric *fabric, const struct config *config, uint32_t port,
			   const struct link_inputs *inputs)
{
	struct port_info want = fabric->ports[port].info;
	enum node_type type = fabric_node_of(fabric, port)->info.type;
	unsigned number = fabric->ports[port].number;

	if (fabric_is_end_port(fabric, port))
		plan_addressing(&want, config, fabric_endpoint_at(fabric, port)->guid, inputs);
	if (fabric_is_base_port0(fabric, port))
		return want;
	if (fabric_is_end_port(fabric, port))
		want.lmc = inputs->lmc;
	else
		plan_switch_port(&want, fabric, config, port);
	want.neighbor_mtu = link_plan_mtu(fabric, port);
	if (config->qos)
		want.vl_high_limit = qos_high_limit(config, qos_port_type(type, number));
	if (number == 0)
		return want;
	if (type == NODE_ROUTER)
		want.hoq_life = config->leaf_head_of_queue_lifetime;
	want.phy_error_threshold = config->local_phy_errors_threshold;
	want.overrun_threshold = config->overrun_errors_threshold;
	want.link_down_default = PHYS_POLLING;
	want.operational_vls = link_plan_vls(fabric, config, port);
	plan_training(&want, fabric, config, port);
	return want;
}

void link_parameters(const struct port_info *info, uint8_t *wire)
{
	struct port_info parameters = *info;

	parameters.state = parameters.phys_state = parameters.local_port = 0;
	parameters.m_key_violations = parameters.p_key_violations = parameters.q_key_violations = 0;
	parameters.diag_code = parameters.client_reregister = 0;
	memset(wire, 0, SMP_DATA_SIZE);
	port_info_encode(&parameters, wire);
}

/* In the enabled fields 0 means "no change", and a code of all ones "whatever you support". */
static uint8_t enabled_code(uint8_t have, uint8_t want, uint8_t supported, uint8_t all)
{
	if (want == have)
		return 0;
	return want == supported ? all : want;
}

static uint8_t after_code(uint8_t have, uint8_t code, uint8_t supported, uint8_t all)
{
	if (!code)
		return have;
	return code == all ? supported : code;
}

struct port_info link_after(const struct port_info *have, const struct port_info *set)
{
	struct port_info after = *set;

	after.state = set->state ? set->state : have->state;
	after.phys_state = have->phys_state;
	after.link_down_default =
		set->link_down_default ? set->link_down_default : have->link_down_default;
	after.width_enabled = after_code(have->width_enabled, set->width_enabled,
					 have->width_supported, ALL_WIDTHS);
	after.speed_enabled = after_code(have->speed_enabled, set->speed_enabled,
					 have->speed_supported, ALL_SPEEDS);
	after.ext_speed_enabled =
		set->ext_speed_enabled == EXT_SPEEDS_OFF
			? 0
			: after_code(have->ext_speed_enabled, set->ext_speed_enabled,
				     have->ext_speed_supported, ALL_EXT_SPEEDS);
	after.ext2_speed_enabled = have->ext2_speed_enabled;
	return after;
}

struct port_info link_change(const struct port_info *have, const struct port_info *want)
{
	struct port_info set = *want;

	set.state = LINK_NO_CHANGE;
	set.phys_state = PHYS_NO_CHANGE;
	set.client_reregister = 0;
	set.ext2_speed_enabled = 0;
	if (want->link_down_default != PHYS_POLLING)
		set.link_down_default = PHYS_NO_CHANGE;
	set.width_enabled = enabled_code(have->width_enabled, want->width_enabled,
					 have->width_supported, ALL_WIDTHS);
	set.speed_enabled = enabled_code(have->speed_enabled, want->speed_enabled,
					 have->speed_supported, ALL_SPEEDS);
	set.ext_speed_enabled = enabled_code(have->ext_speed_enabled, want->ext_speed_enabled,
					     have->ext_speed_supported, ALL_EXT_SPEEDS);
	if (have->ext_speed_enabled && !want->ext_speed_enabled)
		set.ext_speed_enabled = EXT_SPEEDS_OFF;
	return set;
}

/* An enabled mask of 0 tells nothing. What the operator disabled is not a fault. */
static uint8_t allowed(uint8_t supported, uint8_t enabled)
{
	return enabled ? supported & enabled : supported;
}

static bool has_live_link(const struct fabric *fabric, uint32_t port)
{
	const struct fabric_port *near = &fabric->ports[port];

	return near->known && near->info.state > LINK_DOWN && near->peer != NO_INDEX &&
	       fabric->ports[near->peer].known && fabric->ports[near->peer].info.state > LINK_DOWN;
}

bool link_is_slow(const struct fabric *fabric, uint32_t port, struct link_ability *best)
{
	if (!has_live_link(fabric, port))
		return false;

	const uint32_t ends[] = { port, fabric->ports[port].peer };
	struct port_info both = { .speed_supported = 0xff,
				  .ext_speed_supported = 0xff,
				  .ext2_speed_supported = 0xff,
				  .width_supported = 0xff };

	for (unsigned i = 0; i < G_N_ELEMENTS(ends); i++) {
		const struct port_info *end = &fabric->ports[ends[i]].info;

		both.width_supported &= allowed(end->width_supported, end->width_enabled);
		both.speed_supported &= allowed(end->speed_supported, end->speed_enabled);
		/* Here 0 is how a port reports that they are off. */
		both.ext_speed_supported &= end->ext_speed_supported & end->ext_speed_enabled;
		both.ext2_speed_supported &= end->ext2_speed_supported & end->ext2_speed_enabled;
	}
	best->lanes = link_width_lanes(both.width_supported);
	best->speed = SPEED_COUNT;
	for (unsigned i = 0; i < G_N_ELEMENTS(ends); i++) {
		const struct port_info *owner =
			&fabric->ports[fabric_end_port(fabric, ends[i])].info;
		enum link_speed speed = link_speed_best(&both, owner);

		best->speed = MIN(best->speed, speed);
	}
	return fabric_port_rate_mbps(fabric, port) < link_rate_mbps(best->speed, best->lanes);
}
