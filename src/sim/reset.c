/* Returns ports and nodes to the state that they have after power-on. */
#include "sim/internal.h"
#include "sim/vports.h"
#include "wire/fec.h"

#define DEFAULT_GID_PREFIX UINT64_C(0xfe80000000000000)

static void advertise(struct port_info *owner, enum link_width width, enum link_speed speed)
{
	if (speed >= SPEED_FDR)
		owner->capabilities |= CAP_EXTENDED_SPEEDS;
	if (speed >= SPEED_EDR)
		owner->capabilities2 |= CAP2_PORT_INFO_EXTENDED;
	if (speed >= SPEED_HDR || width == WIDTH_2X)
		owner->capabilities2 |= CAP2_WIDTH_2X;
	if (speed >= SPEED_HDR)
		owner->capabilities2 |= CAP2_HDR;
	if (speed >= SPEED_NDR)
		owner->capabilities2 |= CAP2_NDR;
	if (speed >= SPEED_XDR)
		owner->capabilities2 |= CAP2_EXTENDED_SPEEDS2 | CAP2_XDR;
	if (owner->capabilities2)
		owner->capabilities |= CAP_MASK2;
}

static void enable_what_is_supported(struct sim_port *port)
{
	port->info.width_enabled = port->info.width_supported;
	port->info.speed_enabled = port->info.speed_supported;
	port->info.ext_speed_enabled = port->info.ext_speed_supported;
	port->info.ext2_speed_enabled = port->info.ext2_speed_supported;
	port->fdr10_enabled = port->fdr10_supported;
}

void sim_port_support(struct sim *sim, uint32_t index, enum link_width width, enum link_speed speed)
{
	struct sim_port *port = &sim->ports[index];

	speed = MAX(speed, SPEED_SDR);
	port->cable_width = width;
	port->cable_speed = speed;
	port->info.width_supported =
		WIDTH_1X | WIDTH_4X | width | (speed >= SPEED_HDR ? WIDTH_2X : 0);
	port->info.speed_supported = BIT(MIN(speed, SPEED_QDR)) - 1;
	port->info.ext_speed_supported =
		speed >= SPEED_FDR ? BIT(MIN(speed, SPEED_NDR) - SPEED_FDR + 1) - 1 : 0;
	port->info.ext2_speed_supported = speed == SPEED_XDR;
	port->fdr10_supported =
		speed == SPEED_FDR10 ||
		(speed > SPEED_FDR10 && node_has_vendor_port_info(&node_of(sim, index)->info));
	enable_what_is_supported(port);
	advertise(&sim->ports[sim_end_port(sim, index)].info, width, speed);
}

void sim_port_forget(struct sim *sim, uint32_t index)
{
	struct sim_port *port = &sim->ports[index];
	struct port_info *info = &port->info;

	port->resets++;
	info->lid = info->sm_lid = 0;
	info->lmc = info->sm_sl = info->subnet_timeout = 0;
	info->gid_prefix = sim_end_port(sim, index) == index ? DEFAULT_GID_PREFIX : 0;
	info->neighbor_mtu = MTU_256;
	info->operational_vls = 1;
	info->vl_high_limit = info->vl_stall_count = info->hoq_life = 0;
	info->enforce_inbound = info->enforce_outbound = 0;
	info->filter_raw_inbound = info->filter_raw_outbound = 0;
	info->phy_error_threshold = info->overrun_threshold = 0;
	port->sl2vl = 0;
	port->pkeys_room = 0;
	g_clear_pointer(&port->pkeys, g_free);
	g_clear_pointer(&port->sl2vl_by_input, g_free);
	g_clear_pointer(&port->vlarb, g_free);
	g_clear_pointer(&port->guids, g_free);
	g_clear_pointer(&port->congestion, g_free);
	sim_vports_reset(sim, index, true);
	sim_traps_forget(sim, index);
}

void sim_node_forget(struct sim *sim, uint32_t index)
{
	struct sim_node *node = &sim->nodes[index];

	for (unsigned number = 0; number <= node->info.port_count; number++) {
		struct sim_port *port = &sim->ports[node->first_port + number];

		sim_port_forget(sim, node->first_port + number);
		enable_what_is_supported(port);
		port->info.m_key = port->lease_end_us = 0;
		port->info.m_key_lease_s = port->info.m_key_violations = 0;
		port->info.m_key_protection = 0;
		port->info.link_down_default = PHYS_POLLING;
		port->info.state = number ? LINK_DOWN : LINK_ACTIVE;
		port->info.phys_state = number ? PHYS_POLLING : PHYS_LINK_UP;
		for (enum counter counter = 0; port->counters && counter < COUNTER_COUNT; counter++)
			sim_set_counter(sim, node->first_port + number, counter, 0);
		sim_noise_clear(port);
	}
	node->sw.lft_top = node->sw.mft_top = 0;
	node->sw.life_time = node->sw.port_state_change = 0;
	node->ar = (struct ar_info){ 0 };
	node->lft_room = node->mft_room = 0;
	g_clear_pointer(&node->lft, g_free);
	g_clear_pointer(&node->mft, g_free);
}
