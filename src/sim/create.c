/* Makes the simulated devices from a topology, and frees them. */
#include "sim/internal.h"
#include "sim/vports.h"

enum {
	CAP_TRAPS = 0x8,
	CAP_SYSTEM_GUID = 0x800,
	CAP_CHANGE_NOTICE = 0x400000,
	COMMON_CAPABILITIES = CAP_TRAPS | CAP_SL_MAPPING | CAP_SYSTEM_GUID | CAP_CHANGE_NOTICE,
};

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
		.firmware = { 1, 0, 0, "SIM_0000000001" },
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
	sim_set_device(sim, index, model->device_id);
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
	sim->arrive = sim_arrive;
	sim->guests = g_hash_table_new(NULL, NULL);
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
		sim_vports_free(&sim->ports[port]);
		g_free(sim->ports[port].counters);
		g_free(sim->ports[port].noise);
	}
	g_hash_table_unref(sim->guests);
	g_hash_table_unref(sim->pending);
	for (uint32_t slot = 1; slot <= sim->heap_count; slot++)
		g_free(sim->heap[slot].timer);
	g_free(sim->heap);
	g_free(sim->nodes);
	g_free(sim->ports);
	g_free(sim);
}
