#include "topology/topology.h"

#include "wire/vendor.h"

#define MADE_UP_GUID_BASE UINT64_C(0x0002c90400000000)

struct topology *topology_new(void)
{
	struct topology *topology = g_new0(struct topology, 1);

	topology->origin = NO_INDEX;
	return topology;
}

void topology_free(struct topology *topology)
{
	if (!topology)
		return;
	for (uint32_t node = 0; node < topology->node_count; node++)
		g_free(topology->nodes[node].id);
	g_free(topology->nodes);
	g_free(topology->ports);
	g_free(topology);
}

static void make_room(struct topology *topology, unsigned ports)
{
	if (topology->node_count == topology->node_room) {
		topology->node_room = 2 * topology->node_room + 16;
		topology->nodes =
			g_renew(struct topology_node, topology->nodes, topology->node_room);
	}
	if (topology->port_count + ports > topology->port_room) {
		topology->port_room = 2 * topology->port_room + ports;
		topology->ports =
			g_renew(struct topology_port, topology->ports, topology->port_room);
	}
}

static bool origin_is_on_switch(const struct topology *topology)
{
	return topology->ports[topology->origin].number == 0;
}

uint32_t topology_add_node(struct topology *topology, enum node_type type, unsigned port_count,
			   uint64_t guid, const char *description)
{
	INVARIANT(port_count >= 1 && port_count <= TOPOLOGY_NODE_PORTS_MAX);
	make_room(topology, port_count + 1);

	uint32_t index = topology->node_count++;
	struct topology_node *node = &topology->nodes[index];

	if (!guid)
		guid = MADE_UP_GUID_BASE + ((uint64_t)(index + 1) << 8);
	*node = (struct topology_node){ .type = type,
					.first_port = topology->port_count,
					.port_count = port_count,
					.vendor_id = VENDOR_NVIDIA,
					.guid = guid,
					.system_guid = guid };
	g_strlcpy(node->description, description, sizeof(node->description));
	for (unsigned number = 0; number <= port_count; number++)
		topology->ports[topology->port_count++] =
			(struct topology_port){ .guid = type == NODE_SWITCH ? guid : guid + number,
						.node = index,
						.peer = NO_INDEX,
						.number = number,
						.width = WIDTH_4X,
						.speed = SPEED_EDR };
	if (topology->origin == NO_INDEX || (type == NODE_ADAPTER && origin_is_on_switch(topology)))
		topology->origin = topology_home_port(topology, index);
	return index;
}

void topology_connect(struct topology *topology, uint32_t port, uint32_t peer)
{
	struct topology_port *near = &topology->ports[port];
	struct topology_port *far = &topology->ports[peer];

	INVARIANT(port != peer && near->number && far->number);
	INVARIANT(near->peer == NO_INDEX && far->peer == NO_INDEX);
	near->peer = peer;
	far->peer = port;
}

uint32_t topology_find(const struct topology *topology, const char *name)
{
	for (uint32_t index = 0; index < topology->node_count; index++) {
		const struct topology_node *node = &topology->nodes[index];

		if (g_str_equal(node->description, name) || g_strcmp0(node->id, name) == 0)
			return index;
	}
	return NO_INDEX;
}

uint32_t topology_home_port(const struct topology *topology, uint32_t node)
{
	const struct topology_node *found = &topology->nodes[node];

	if (found->type == NODE_SWITCH)
		return found->first_port;
	for (unsigned number = 1; number <= found->port_count; number++)
		if (topology->ports[found->first_port + number].peer != NO_INDEX)
			return found->first_port + number;
	return found->first_port + 1;
}
