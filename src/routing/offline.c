#include "routing/offline.h"

#include "base/text.h"
#include "topology/topology.h"

enum { UNICAST_LID_LAST = 0xbfff, OFFLINE_LANES = 8 };

struct builder {
	const struct topology *topology;
	const bool *cut; /* for each port; may be NULL */
	unsigned lmc;
	struct graph *graph;
	bool *known, *reached;	  /* for each port: reached before the cuts, and after */
	uint16_t *lids;		  /* for each known port that has one */
	uint32_t *switch_of_node; /* NO_INDEX unless it is a switch that is known */
};

static bool on_switch(const struct topology *topology, uint32_t port)
{
	return topology->nodes[topology->ports[port].node].type == NODE_SWITCH;
}

static bool has_cable(const struct topology *topology, const bool *cut, uint32_t port)
{
	uint32_t peer = topology->ports[port].peer;

	return peer != NO_INDEX && !(cut && (cut[port] || cut[peer]));
}

/* Marks the ports that the origin reaches. Only switches forward. */
static bool *reach(const struct topology *topology, const bool *cut)
{
	bool *reached = g_new0(bool, topology->port_count + 1);
	g_autofree uint32_t *queue = g_new(uint32_t, topology->port_count + 1);
	uint32_t tail = 0;

	if (topology->node_count)
		queue[tail++] = topology->origin;
	for (uint32_t head = 0; head < tail; head++) {
		uint32_t first = queue[head], last = first;
		const struct topology_node *node = &topology->nodes[topology->ports[first].node];

		if (reached[first])
			continue;
		if (node->type == NODE_SWITCH) {
			first = node->first_port;
			last = first + node->port_count;
		}
		for (uint32_t port = first; port <= last; port++) {
			reached[port] = true;
			if (has_cable(topology, cut, port))
				queue[tail++] = topology->ports[port].peer;
		}
	}
	return reached;
}

static bool has_lid(const struct topology *topology, uint32_t port)
{
	return !on_switch(topology, port) || topology->ports[port].number == 0;
}

static bool is_endpoint(const struct builder *builder, uint32_t port)
{
	return builder->reached[port] && has_lid(builder->topology, port);
}

static struct graph *allocate(struct builder *builder)
{
	const struct topology *topology = builder->topology;
	uint32_t switches = 0, ports = 0, endpoints = 0;

	for (uint32_t i = 0; i < topology->node_count; i++) {
		const struct topology_node *node = &topology->nodes[i];
		bool wanted = node->type == NODE_SWITCH && builder->known[node->first_port];

		builder->switch_of_node[i] = wanted ? switches++ : NO_INDEX;
		ports += wanted ? node->port_count + 1 : 0;
	}
	for (uint32_t port = 0; port < topology->port_count; port++)
		endpoints += is_endpoint(builder, port);
	return graph_new(switches, ports, endpoints);
}

static char *name_of(const struct topology_node *node)
{
	g_autofree char *name = text_printable(node->description, sizeof(node->description));

	return g_ref_string_new(name);
}

static struct graph_device device_of(const struct topology_node *node)
{
	return (struct graph_device){ .system_guid = node->system_guid,
				      .vendor_id = node->vendor_id,
				      .device_id = node->device_id,
				      .port_count = node->port_count };
}

static void add_cable(const struct builder *builder, const struct topology_port *near,
		      struct graph_port *port)
{
	const struct topology_port *far = &builder->topology->ports[near->peer];

	port->peer = port->cabled = builder->switch_of_node[far->node];
	port->peer_port = far->number;
	port->width = link_width_lanes(near->width);
	port->speed = near->speed;
	port->rate_mbps = link_rate_mbps(port->speed, port->width);
}

static void add_switches(const struct builder *builder)
{
	const struct topology *topology = builder->topology;
	uint32_t next_port = 0;

	for (uint32_t i = 0; i < topology->node_count; i++) {
		const struct topology_node *node = &topology->nodes[i];

		if (builder->switch_of_node[i] == NO_INDEX)
			continue;
		builder->graph->switches[builder->switch_of_node[i]] = (struct graph_switch){
			.guid = node->guid,
			.name = name_of(node),
			.first_port = next_port,
			.port_count = node->port_count,
			.present = builder->reached[node->first_port],
			.enhanced_port0 = node->enhanced_port0,
			.device = device_of(node),
		};
		for (unsigned number = 0; number <= node->port_count; number++) {
			const struct topology_port *near =
				&topology->ports[node->first_port + number];
			struct graph_port *port = &builder->graph->ports[next_port++];

			port->mtu = MTU_4096;
			port->lanes = OFFLINE_LANES;
			if (builder->reached[node->first_port] &&
			    has_cable(topology, builder->cut, node->first_port + number))
				add_cable(builder, near, port);
		}
	}
}

static void add_endpoint(const struct builder *builder, uint32_t port, uint32_t index)
{
	const struct topology *topology = builder->topology;
	const struct topology_port *own = &topology->ports[port];
	const struct topology_node *node = &topology->nodes[own->node];
	const struct topology_port *outlet =
		has_cable(topology, builder->cut, port) ? &topology->ports[own->peer] : own;
	struct graph_endpoint *endpoint = &builder->graph->endpoints[index];

	*endpoint = (struct graph_endpoint){
		.guid = own->guid,
		.node_guid = node->guid,
		.name = name_of(node),
		.sw = builder->switch_of_node[outlet->node],
		.port = outlet->number,
		.lmc = on_switch(topology, port) ? 0 : builder->lmc,
		.lid = builder->lids[port],
		.kind = graph_adapter_kind(node->device_id, node->description),
		.device = device_of(node),
	};
	if (node->type != NODE_ADAPTER)
		endpoint->kind = node->type == NODE_SWITCH ? ENDPOINT_SWITCH : ENDPOINT_ROUTER;
	if (endpoint->sw != NO_INDEX)
		graph_port(builder->graph, endpoint->sw, endpoint->port)->endpoint = index;
	if (port == topology->origin)
		builder->graph->sm_endpoint = index;
}

/* Adapters come first, so that aligning their ranges wastes no LIDs between them. */
static bool assign_lids(const struct builder *builder, GError **error)
{
	const struct topology *topology = builder->topology;
	uint64_t next = 1U << builder->lmc;

	for (int switches = 0; switches <= 1; switches++) {
		for (uint32_t port = 0; port < topology->port_count; port++) {
			if (!builder->known[port] || !has_lid(topology, port) ||
			    on_switch(topology, port) != switches)
				continue;
			builder->lids[port] = next;
			next += switches ? 1 : 1U << builder->lmc;
		}
	}
	if (next - 1 > UNICAST_LID_LAST)
		return error_set(error, "the fabric needs %" PRIu64 " LIDs, and a subnet has %d",
				 next - 1, UNICAST_LID_LAST);
	return true;
}

struct graph *graph_from_cut_topology(const struct topology *topology, const bool *cut,
				      unsigned lmc, GError **error)
{
	g_autofree bool *known = reach(topology, NULL), *reached = reach(topology, cut);
	g_autofree uint32_t *switch_of_node = g_new(uint32_t, topology->node_count + 1);
	g_autofree uint16_t *lids = g_new(uint16_t, topology->port_count + 1);
	struct builder builder = { topology, cut, lmc, NULL, known, reached, lids, switch_of_node };
	uint32_t endpoints = 0;

	if (!assign_lids(&builder, error))
		return NULL;
	builder.graph = allocate(&builder);
	add_switches(&builder);
	for (uint32_t port = 0; port < topology->port_count; port++)
		if (is_endpoint(&builder, port))
			add_endpoint(&builder, port, endpoints++);
	graph_seal(builder.graph);
	return builder.graph;
}

struct graph *graph_from_topology(const struct topology *topology, unsigned lmc, GError **error)
{
	return graph_from_cut_topology(topology, NULL, lmc, error);
}
