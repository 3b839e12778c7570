#include "routing/verify_lanes.h"

/* A packet about to leave a switch. */
struct packet {
	uint32_t node;
	unsigned input, sl;
	uint32_t held; /* the vertex that it came by, or NO_INDEX from an adapter */
};

/* Records the packet's wait for an output port. Returns its next vertex, if it has one. */
static uint32_t forward(struct lane_graph *graph, const struct lane_plan *plan,
			const struct packet *packet, unsigned output)
{
	const struct net *net = graph->net;
	uint32_t sw = net->nodes[packet->node].sw, channel = net_channel(net, packet->node, output);
	unsigned lane =
		sl2vl_lane(plan->sl2vl(plan, net->graph, sw, packet->input, output), packet->sl);

	if (lane >= MAX(graph_port(net->graph, sw, output)->lanes, 1) || lane >= VL_MANAGEMENT) {
		graph->discarded++;
		return NO_INDEX;
	}
	if (channel == NO_INDEX)
		return NO_INDEX;
	if (packet->held != NO_INDEX)
		graph->next_lanes[(size_t)packet->held * net->max_degree +
				  net->channels[channel].ordinal] |= BIT(lane);
	return lane * net->channel_count + channel;
}

static void enter(const struct net *net, struct packet *packet, uint32_t vertex)
{
	const struct channel *channel = &net->channels[vertex % net->channel_count];

	packet->node = channel->to;
	packet->input = net->channels[channel->reverse].port;
	packet->held = vertex;
}

/* `seen` has, for each node and lane, a bit for each SL that left by it towards this LID. */
static void follow(struct lane_graph *graph, const struct routes *routes, unsigned lid,
		   struct packet packet, uint16_t *seen)
{
	const struct net *net = graph->net;

	for (;;) {
		unsigned output = routes_port(routes, net->nodes[packet.node].sw, lid);
		uint32_t vertex = forward(graph, routes->lanes, &packet, output);

		if (vertex == NO_INDEX)
			return;

		uint16_t *sls = &seen[packet.node * graph->lanes + vertex / net->channel_count];

		if (*sls & BIT(packet.sl))
			return;
		*sls |= BIT(packet.sl);
		enter(net, &packet, vertex);
	}
}

static void follow_lid(struct lane_graph *graph, const struct routes *routes, unsigned lid,
		       uint16_t *seen)
{
	const struct net *net = graph->net;

	memset(seen, 0, (size_t)net->node_count * graph->lanes * sizeof(*seen));
	for (uint32_t target = 0; target < net->target_count; target++) {
		const struct graph_endpoint *source = net_target(net, target);
		struct packet packet = { net->node_of_switch[source->sw], source->port, 0,
					 NO_INDEX };

		if (source->kind == ENDPOINT_SWITCH || source == net_owner(net, lid))
			continue;
		for (unsigned wanted = routes->lanes->wanted_sls | 1; wanted;
		     wanted &= wanted - 1) {
			packet.sl = routes_path_sl(routes, net->targets[target], lid,
						   __builtin_ctz(wanted)) %
				    SL_COUNT;
			follow(graph, routes, lid, packet, seen);
		}
	}
}

void lane_graph_init(struct lane_graph *graph, const struct net *net, const struct routes *routes)
{
	*graph = (struct lane_graph){ .net = net, .lanes = 1 };
	for (uint32_t i = 0; i < net->graph->port_count; i++)
		graph->lanes = MAX(graph->lanes, net->graph->ports[i].lanes);
	graph->next_lanes =
		g_new0(uint16_t, (size_t)graph->lanes * net->channel_count * net->max_degree + 1);

	g_autofree uint16_t *seen = g_new(uint16_t, (size_t)net->node_count * graph->lanes + 1);

	for (unsigned lid = 1; lid <= net->graph->lid_top; lid++) {
		const struct graph_endpoint *owner = net_owner(net, lid);

		if (owner && owner->kind != ENDPOINT_SWITCH)
			follow_lid(graph, routes, lid, seen);
	}
}

void lane_graph_clear(struct lane_graph *graph)
{
	g_free(graph->next_lanes);
}

/* Copies a packet to every branch but the one it came by, and queues the vertices that are new. */
static void replicate(struct lane_graph *graph, const struct lane_plan *plan, const bool *in_tree,
		      const struct packet *packet, bool *seen, GArray *queue)
{
	const struct net *net = graph->net;

	FOR_CHANNELS(channel, net, packet->node) {
		unsigned output = net->channels[channel].port;

		if (!in_tree[channel] || output == packet->input)
			continue;

		uint32_t vertex = forward(graph, plan, packet, output);

		if (vertex != NO_INDEX && !seen[vertex]) {
			seen[vertex] = true;
			g_array_append_val(queue, vertex);
		}
	}
}

static void flood(struct lane_graph *graph, const struct lane_plan *plan, const bool *in_tree,
		  unsigned sl)
{
	const struct net *net = graph->net;
	g_autofree bool *seen = g_new0(bool, (size_t)graph->lanes * net->channel_count + 1);
	g_autoptr(GArray) queue = g_array_new(false, false, sizeof(uint32_t));

	for (uint32_t target = 0; target < net->target_count; target++) {
		const struct graph_endpoint *source = net_target(net, target);
		struct packet packet = { net->node_of_switch[source->sw], source->port, sl,
					 NO_INDEX };

		if (source->kind != ENDPOINT_SWITCH)
			replicate(graph, plan, in_tree, &packet, seen, queue);
	}
	for (unsigned i = 0; i < queue->len; i++) {
		struct packet packet = { .sl = sl };

		enter(net, &packet, g_array_index(queue, uint32_t, i));
		replicate(graph, plan, in_tree, &packet, seen, queue);
	}
}

void lane_graph_add_tree(struct lane_graph *graph, const struct lane_plan *plan,
			 const bool *in_tree)
{
	for (unsigned sls = plan->multicast_sls | 1; sls; sls &= sls - 1)
		flood(graph, plan, in_tree, __builtin_ctz(sls));
}

uint32_t lane_graph_next(const void *data, uint32_t vertex, uint32_t after)
{
	const struct lane_graph *graph = data;
	const struct net *net = graph->net;
	const struct net_node *node = &net->nodes[net->channels[vertex % net->channel_count].to];
	const uint16_t *lanes = &graph->next_lanes[(size_t)vertex * net->max_degree];
	uint32_t channel = after == NO_INDEX ? node->first_channel : after % net->channel_count;
	unsigned lane = after == NO_INDEX ? 0 : after / net->channel_count + 1;

	for (; channel < node->end_channel; channel++, lane = 0) {
		unsigned rest = lanes[channel - node->first_channel] >> lane;

		if (rest)
			return (lane + __builtin_ctz(rest)) * net->channel_count + channel;
	}
	return NO_INDEX;
}
