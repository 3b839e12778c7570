/* Makes devices, and returns them to the state they have after power-on. */
#include "base/text.h"
#include "sim/internal.h"

enum {
	CAP_TRAPS = 0x8,
	CAP_SYSTEM_GUID = 0x800,
	CAP_CHANGE_NOTICE = 0x400000,
	COMMON_CAPABILITIES = CAP_TRAPS | CAP_SL_MAPPING | CAP_SYSTEM_GUID | CAP_CHANGE_NOTICE,
};

#define DEFAULT_GID_PREFIX UINT64_C(0xfe80000000000000)

static void advertise(struct port_info *owner, enum link_width width, enum link_speed speed)
{
	if (speed >= SPEED_FDR)
		owner->capabilities |= CAP_EXTENDED_SPEEDS;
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
	}
	node->sw.lft_top = node->sw.mft_top = 0;
	node->sw.life_time = node->sw.port_state_change = 0;
	node->lft_room = node->mft_room = 0;
	g_clear_pointer(&node->lft, g_free);
	g_clear_pointer(&node->mft, g_free);
}

static struct sim_node make_node(const struct topology_node *model, uint32_t first_port)
{
	struct sim_node node = {
		.info = { .base_version = 1,
			  .class_version = 1,
			  .type = model->type,
			  .port_count = model->port_count,
			  .system_guid = model->system_guid,
			  .node_guid = model->guid,
			  .partition_cap = model->type == NODE_SWITCH ? 8 : 64,
			  .device_id = model->device_id,
			  .vendor_id = model->vendor_id },
		.first_port = first_port,
		.perf_capabilities = PERF_CAP_EXTENDED | PERF_CAP_XMIT_WAIT,
	};

	if (model->type == NODE_SWITCH)
		node.sw = (struct switch_info){ .lft_cap = LID_UNICAST_MAX + 1,
						.mft_cap = 4096,
						.optimized_sl2vl = 1,
						.enforcement_cap = 64,
						.can_enforce_inbound = 1,
						.can_enforce_outbound = 1,
						.can_filter_inbound = 1,
						.can_filter_outbound = 1,
						.enhanced_port0 = model->enhanced_port0 };
	memcpy(node.description, model->description, sizeof(node.description));
	return node;
}

static struct sim_port make_port(const struct topology_port *model, uint32_t node, bool on_switch)
{
	struct sim_port port = {
		.info = { .vl_cap = 4,
			  .mtu_cap = MTU_4096,
			  .vlarb_high_cap = 8,
			  .vlarb_low_cap = 8,
			  .response_time = 16 },
		.guid = model->guid,
		.node = node,
		.peer = model->peer,
		.number = model->number,
	};

	if (!on_switch) {
		port.info.capabilities = COMMON_CAPABILITIES | CAP_CLIENT_REREGISTER;
		port.info.guid_cap = 32;
	} else if (model->number == 0) {
		port.info.capabilities = COMMON_CAPABILITIES | CAP_MULTICAST_TOP;
		port.info.guid_cap = 1;
	}
	return port;
}

/* A switch's port 0 has no cable; it reports the rate of the fastest port that has one. */
static void rate_port0(struct sim *sim, const struct sim_node *node)
{
	struct port_info *info = &sim->ports[node->first_port].info;
	enum link_speed fastest = SPEED_SDR;

	for (unsigned number = 1; number <= node->info.port_count; number++)
		fastest = MAX(fastest, sim->ports[node->first_port + number].cable_speed);
	sim_port_support(sim, node->first_port, WIDTH_4X, fastest);
	info->width_active = WIDTH_4X;
	info->speed_active = (info->speed_supported + 1) / 2;
	info->ext_speed_active = (info->ext_speed_supported + 1) / 2;
	info->ext2_speed_active = info->ext2_speed_supported;
}

/* An empty port is taken to be as fast as the fastest cable on its node. */
static enum link_speed spare_port_speed(const struct topology_port *ports, unsigned port_count)
{
	enum link_speed fastest = SPEED_UNKNOWN;

	for (unsigned number = 1; number <= port_count; number++)
		if (ports[number].peer != NO_INDEX)
			fastest = MAX(fastest, ports[number].speed);
	return fastest ? fastest : SPEED_EDR;
}

static void append_node(struct sim *sim, const struct topology *topology, uint32_t model_index)
{
	const struct topology_node *model = &topology->nodes[model_index];
	const struct topology_port *ports = &topology->ports[model->first_port];
	enum link_speed spare_speed = spare_port_speed(ports, model->port_count);
	uint32_t index = sim->node_count++;
	uint32_t first = sim->port_count;

	sim->nodes[index] = make_node(model, first);
	for (unsigned number = 0; number <= model->port_count; number++) {
		sim->ports[sim->port_count++] =
			make_port(&ports[number], index, model->type == NODE_SWITCH);
		if (number)
			sim_port_support(sim, first + number, ports[number].width,
					 ports[number].peer == NO_INDEX ? spare_speed
									: ports[number].speed);
	}
	if (model->type == NODE_SWITCH)
		rate_port0(sim, &sim->nodes[index]);
	sim_node_forget(sim, index);
	for (unsigned number = 0; number <= model->port_count; number++) {
		sim->ports[first + number].info.lid = ports[number].lid;
		sim->ports[first + number].info.lmc = ports[number].lmc;
	}
}

struct sim *sim_new(const struct topology *topology)
{
	struct sim *sim = g_new0(struct sim, 1);

	sim->nodes = g_new(struct sim_node, topology->node_count);
	sim->ports = g_new(struct sim_port, topology->port_count);
	sim->origin = topology->origin;
	sim->pending = sim_pending_new();
	for (uint32_t node = 0; node < topology->node_count; node++)
		append_node(sim, topology, node);
	for (uint32_t port = 0; port < sim->port_count; port++)
		sim_link_update(sim, port);
	return sim;
}

uint32_t sim_add_node(struct sim *sim, enum node_type type, unsigned port_count, uint64_t guid,
		      const char *description)
{
	struct topology *lone = topology_new();

	if (!guid)
		guid = UINT64_C(0x0002c90500000000) + ((uint64_t)sim->node_count << 8);
	topology_add_node(lone, type, port_count, guid, description);
	sim->nodes = g_renew(struct sim_node, sim->nodes, sim->node_count + 1);
	sim->ports = g_renew(struct sim_port, sim->ports, sim->port_count + lone->port_count);
	append_node(sim, lone, 0);
	topology_free(lone);
	return sim->node_count - 1;
}

void sim_free(struct sim *sim)
{
	if (!sim)
		return;
	for (uint32_t node = 0; node < sim->node_count; node++)
		sim_node_forget(sim, node);
	for (uint32_t port = 0; port < sim->port_count; port++) {
		sim_free_clients(&sim->ports[port]);
		g_free(sim->ports[port].counters);
	}
	g_hash_table_unref(sim->pending);
	for (uint32_t slot = 1; slot <= sim->heap_count; slot++)
		g_free(sim->heap[slot].timer);
	g_free(sim->heap);
	g_free(sim->nodes);
	g_free(sim->ports);
	g_free(sim);
}

uint32_t sim_node_count(const struct sim *sim)
{
	return sim->node_count;
}

uint32_t sim_port_count(const struct sim *sim)
{
	return sim->port_count;
}

struct sim_node *sim_node(const struct sim *sim, uint32_t node)
{
	INVARIANT(node < sim->node_count);
	return &sim->nodes[node];
}

struct sim_port *sim_port(const struct sim *sim, uint32_t port)
{
	INVARIANT(port < sim->port_count);
	return &sim->ports[port];
}

uint32_t sim_port_of(const struct sim *sim, uint32_t node, unsigned number)
{
	INVARIANT(number <= sim_node(sim, node)->info.port_count);
	return sim->nodes[node].first_port + number;
}

uint32_t sim_origin(const struct sim *sim)
{
	return sim->origin;
}

uint32_t sim_end_port(const struct sim *sim, uint32_t port)
{
	const struct sim_node *node = node_of(sim, port);

	return is_switch(node) ? node->first_port : port;
}

void sim_set_fault_hook(struct sim *sim, sim_fault_hook *hook, void *context)
{
	sim->hook = hook;
	sim->hook_context = context;
}

void sim_set_observer(struct sim *sim, sim_observer *observer, void *context)
{
	sim->observer = observer;
	sim->observer_context = context;
}

struct sim_stats *sim_stats(struct sim *sim)
{
	return &sim->stats;
}

uint64_t sim_count(const struct sim *sim, enum mad_method method, enum smp_attribute attribute)
{
	return sim->stats.by_attribute[method == MAD_SET][MIN(attribute, SIM_ATTRIBUTE_SLOTS - 1)];
}

void sim_count_mad(struct sim *sim, const struct mad_header *header)
{
	struct sim_stats *stats = &sim->stats;
	bool is_set = header->method == MAD_SET;

	if (!is_sm_class(header->mgmt_class)) {
		stats->general_mads++;
	} else if (header->method == MAD_TRAP_REPRESS) {
		stats->represses++;
	} else if (is_set || header->method == MAD_GET) {
		stats->by_attribute[is_set][MIN(header->attribute, SIM_ATTRIBUTE_SLOTS - 1)]++;
		if (header->attribute != ATTR_SM_INFO)
			++*(is_set ? &stats->sets : &stats->gets);
	}
}

uint16_t sim_refuse(struct sim *sim, uint32_t port, const char *rule)
{
	g_autofree char *name =
		text_printable(node_of(sim, port)->description, TOPOLOGY_DESCRIPTION_MAX);

	sim->stats.refused++;
	g_snprintf(sim->stats.last_refusal, sizeof(sim->stats.last_refusal), "%s port %u: %s", name,
		   sim->ports[port].number, rule);
	return MAD_STATUS_BAD_VALUE;
}
