#include "routing/verify/vl_graph.h"

/* A packet about to leave a switch. */
struct packet {
	uint32_t node;
	unsigned input, sl;
	uint32_t held; /* the vertex that it came by, or NO_INDEX from an adapter */
};

/* Records the packet's wait for an output port. Returns its next vertex, if it has one. */
static uint32_t forward(struct vl_graph *graph, const struct vl_plan *plan,
			const struct packet *packet, unsigned output)
{
	const struct net *net = graph->net;
	uint32_t sw = net->nodes[packet->node].sw, channel = net_channel(net, packet->node, output);
	unsigned vl =
		sl2vl_vl(plan->sl2vl(plan, net->graph, sw, packet->input, output), packet->sl);

	if (vl >= MAX(graph_port(net->graph, sw, output)->vls, 1) || vl >= VL_MANAGEMENT) {
		graph->discarded++;
		return NO_INDEX;
	}
	if (channel == NO_INDEX)
		return NO_INDEX;
	if (packet->held != NO_INDEX)
		graph->next_vls[(size_t)packet->held * net->max_degree +
				net->channels[channel].ordinal] |= BIT(vl);
	return vl * net->channel_count + channel;
}

static void enter(const struct net *net, struct packet *packet, uint32_t vertex)
{
	const struct channel *channel = &net->channels[vertex % net->channel_count];

	packet->node = channel->to;
	packet->input = net->channels[channel->reverse].port;
	packet->held = vertex;
}

/* The traffic towards the adapters of one node. */
struct inflow {
	struct vl_graph *graph;
	const struct routes *routes;
	uint32_t destination;
	const struct vl_plan *old_plan; /* NULL if every LID is to be followed */
	const uint64_t *changed_lids;
	uint8_t *exits;	 /* for each other node, its entry for the LID last followed */
	uint16_t *sls;	 /* for each node, the SLs that its adapters send on */
	uint16_t *seen;	 /* for each node and VL, the SLs that left by it */
	uint16_t *entry; /* for each channel and SL, the VLs by which adapters enter it; or 0 */
	uint16_t arrivals[UINT8_MAX +
			  1]; /* for each port of the destination, the SLs that come in */
};

#define FOR_BITS(rest, bits) for (unsigned rest = (bits); rest; rest &= rest - 1) /* NOLINT */

static void follow(struct inflow *inflow, uint32_t vertex, unsigned sl)
{
	struct vl_graph *graph = inflow->graph;
	const struct net *net = graph->net;
	struct packet packet = { net->channels[vertex % net->channel_count].from, .sl = sl };

	while (vertex != NO_INDEX) {
		uint16_t *sls =
			&inflow->seen[packet.node * graph->vls + vertex / net->channel_count];

		if (*sls & BIT(sl))
			return;
		*sls |= BIT(sl);
		enter(net, &packet, vertex);
		if (packet.node == inflow->destination) {
			inflow->arrivals[packet.input] |= BIT(sl);
			return;
		}
		vertex = forward(graph, inflow->routes->vls, &packet, inflow->exits[packet.node]);
	}
}

static unsigned entry_vls(struct inflow *inflow, uint32_t node, uint32_t channel, unsigned sl)
{
	const struct net *net = inflow->graph->net;
	uint16_t *vls = &inflow->entry[(size_t)channel * SL_COUNT + sl];

	if (*vls)
		return *vls;
	for (uint32_t i = net->nodes[node].first_target; i < net->nodes[node].end_target; i++) {
		struct packet packet = { node, net_target(net, i)->port, sl, NO_INDEX };

		if (net_target(net, i)->kind == ENDPOINT_SWITCH)
			continue;

		uint32_t vertex = forward(inflow->graph, inflow->routes->vls, &packet,
					  net->channels[channel].port);

		*vls |= vertex == NO_INDEX ? 0 : BIT(vertex / net->channel_count);
	}
	return *vls;
}

/* Reads a LID's entries. False if they lead to the destination just as the last LID's did. */
static bool read_exits(struct inflow *inflow, unsigned lid)
{
	const struct net *net = inflow->graph->net;
	bool differs = false;

	for (uint32_t node = 0; node < net->node_count; node++) {
		uint8_t port = node == inflow->destination
				       ? 0
				       : routes_port(inflow->routes, net->nodes[node].sw, lid);

		differs |= port != inflow->exits[node];
		inflow->exits[node] = port;
	}
	return differs;
}

static void follow_exits(struct inflow *inflow)
{
	const struct net *net = inflow->graph->net;

	memset(inflow->seen, 0,
	       (size_t)net->node_count * inflow->graph->vls * sizeof(*inflow->seen));
	memset(inflow->arrivals, 0, sizeof(inflow->arrivals));
	for (uint32_t node = 0; node < net->node_count; node++) {
		uint32_t channel = net_channel(net, node, inflow->exits[node]);

		FOR_BITS(sls, node == inflow->destination ? 0 : inflow->sls[node]) {
			unsigned sl = __builtin_ctz(sls);

			FOR_BITS(vls, entry_vls(inflow, node, channel, sl))
				follow(inflow, __builtin_ctz(vls) * net->channel_count + channel,
				       sl);
		}
	}
}

/* The last hop is on no cycle, but it must have a VL too. */
static void deliver(struct inflow *inflow, unsigned output, bool from_afar)
{
	const struct net *net = inflow->graph->net;
	uint32_t node = inflow->destination, sw = net->nodes[node].sw;

	for (unsigned input = 1; input <= net->graph->switches[sw].port_count; input++) {
		bool neighbour =
			input != output && graph_port(net->graph, sw, input)->endpoint != NO_INDEX;

		FOR_BITS(sls, neighbour	  ? inflow->sls[node]
			      : from_afar ? inflow->arrivals[input]
					  : 0)
			forward(inflow->graph, inflow->routes->vls,
				&(struct packet){ node, input, __builtin_ctz(sls), NO_INDEX },
				output);
	}
}

/* The SLs on which a node's adapters send to the destination. */
static uint16_t sls_from(const struct inflow *inflow, const struct vl_plan *plan, uint32_t node)
{
	const struct net_node *nodes = inflow->graph->net->nodes;
	uint16_t sls = 0;

	FOR_BITS(wanted, nodes[node].adapters ? plan->wanted_sls | 1 : 0)
		sls |= BIT(plan->path_sl(plan, nodes[node].sw, nodes[inflow->destination].sw,
					 __builtin_ctz(wanted)) %
			   SL_COUNT);
	return sls;
}

static void follow_to_node(struct inflow *inflow)
{
	const struct net *net = inflow->graph->net;
	const struct net_node *own = &net->nodes[inflow->destination];
	bool changed = !inflow->old_plan;

	for (uint32_t node = 0; node < net->node_count; node++) {
		inflow->sls[node] = sls_from(inflow, inflow->routes->vls, node);
		changed = changed || inflow->sls[node] != sls_from(inflow, inflow->old_plan, node);
	}
	memset(inflow->exits, LFT_DROP, net->node_count);
	for (uint32_t target = own->first_target; target < own->end_target; target++) {
		const struct graph_endpoint *owner = net_target(net, target);

		for (unsigned i = 0; owner->kind != ENDPOINT_SWITCH && i < graph_lid_count(owner);
		     i++) {
			bool followed =
				changed || lid_set_has(inflow->changed_lids, owner->lid + i);

			if (followed && read_exits(inflow, owner->lid + i))
				follow_exits(inflow);
			deliver(inflow, owner->port, followed);
		}
	}
}

static bool has_adapter(const struct graph *graph, uint32_t sw, unsigned port)
{
	return port <= graph->switches[sw].port_count &&
	       graph_port(graph, sw, port)->endpoint != NO_INDEX &&
	       graph->endpoints[graph_port(graph, sw, port)->endpoint].lid;
}

static bool is_in_use(const struct net *net, uint32_t sw, unsigned port)
{
	return has_adapter(net->graph, sw, port) ||
	       net_channel(net, net->node_of_switch[sw], port) != NO_INDEX;
}

/* Whether what enters a switch by a port leaves on the VLs that were verified. */
static bool maps_as_before(const struct verified_tables *verified, const struct net *net,
			   const struct vl_plan *plan, uint32_t sw, unsigned input)
{
	const struct graph *old = verified->net->graph;
	const struct vl_plan *old_plan = verified->routes->vls;
	unsigned was = input, count = old->switches[sw].port_count;

	/* A new adapter adds nothing if it enters as one did that was there. */
	if (has_adapter(net->graph, sw, input) && !has_adapter(old, sw, input))
		for (was = 1; was < count && !has_adapter(old, sw, was);)
			was++;
	for (unsigned output = 1; is_in_use(verified->net, sw, was) && output <= count; output++) {
		if (is_in_use(net, sw, output) && is_in_use(verified->net, sw, output) &&
		    (graph_port(net->graph, sw, output)->vls < graph_port(old, sw, output)->vls ||
		     plan->sl2vl(plan, net->graph, sw, input, output) !=
			     old_plan->sl2vl(old_plan, old, sw, was, output)))
			return false;
	}
	return true;
}

static bool can_inherit(const struct vl_graph *graph, const struct vl_plan *plan,
			const struct verified_tables *verified)
{
	const struct net *net = graph->net;

	if (!verified->vls || verified->vls->vls != graph->vls)
		return false;
	for (uint32_t node = 0; node < net->node_count; node++)
		for (unsigned input = 1; input <= net_switch(net, node)->port_count; input++)
			if (is_in_use(net, net->nodes[node].sw, input) &&
			    !maps_as_before(verified, net, plan, net->nodes[node].sw, input))
				return false;
	return true;
}

/* For each ordinal of a next channel, the VLs that follow a channel on one VL. */
static uint16_t *next_vls_of(const struct vl_graph *graph, unsigned vl, uint32_t channel)
{
	return &graph->next_vls[((size_t)vl * graph->net->channel_count + channel) *
				graph->net->max_degree];
}

static void inherit(struct vl_graph *graph, const struct vl_graph *old, const uint32_t *match)
{
	const struct net *net = graph->net;

	for (unsigned vl = 0; vl < graph->vls; vl++) {
		for (uint32_t in = 0; in < net->channel_count; in++) {
			if (match[in] == NO_INDEX)
				continue;

			uint16_t *now = next_vls_of(graph, vl, in);
			const uint16_t *then = next_vls_of(old, vl, match[in]);

			FOR_CHANNELS(out, net, net->channels[in].to)
				if (match[out] != NO_INDEX)
					now[net->channels[out].ordinal] =
						then[old->net->channels[match[out]].ordinal];
		}
	}
}

struct turns *vl_graph_turns(const struct vl_graph *graph, unsigned vl, const struct net *net,
			     const uint32_t *match)
{
	struct turns *turns = turns_new(net);

	for (uint32_t in = 0; vl < graph->vls && in < net->channel_count; in++) {
		if (match[in] == NO_INDEX)
			continue;

		const uint16_t *next = next_vls_of(graph, vl, match[in]);

		FOR_CHANNELS(out, net, net->channels[in].to)
			if (match[out] != NO_INDEX &&
			    next[graph->net->channels[match[out]].ordinal] & BIT(vl))
				turns_add(turns, in, out);
	}
	return turns;
}

struct vl_graph *vl_graph_new(const struct net *net, const struct routes *routes,
			      const struct verified_tables *verified)
{
	struct vl_graph *graph = g_new(struct vl_graph, 1);
	struct table_changes changes;

	*graph = (struct vl_graph){ .net = net, .vls = 1 };
	for (uint32_t i = 0; i < net->graph->port_count; i++)
		graph->vls = MAX(graph->vls, net->graph->ports[i].vls);
	graph->next_vls =
		g_new0(uint16_t, (size_t)graph->vls * net->channel_count * net->max_degree + 1);

	g_autofree uint8_t *exits = g_new0(uint8_t, net->node_count + 1);
	g_autofree uint16_t *sls = g_new(uint16_t, net->node_count + 1);
	g_autofree uint16_t *seen = g_new(uint16_t, (size_t)net->node_count * graph->vls + 1);
	g_autofree uint16_t *entry = g_new0(uint16_t, (size_t)net->channel_count * SL_COUNT + 1);
	struct inflow inflow = { graph, routes, .exits = exits, sls, seen, entry };

	if (table_changes_find(&changes, verified, net, &routes->lfts) &&
	    can_inherit(graph, routes->vls, verified)) {
		inherit(graph, verified->vls, changes.match);
		inflow.old_plan = verified->routes->vls;
		inflow.changed_lids = changes.lids;
	}
	for (; inflow.destination < net->node_count; inflow.destination++)
		if (net->nodes[inflow.destination].adapters)
			follow_to_node(&inflow);
	table_changes_clear(&changes);
	return graph;
}

void vl_graph_free(struct vl_graph *graph)
{
	if (graph)
		g_free(graph->next_vls);
	g_free(graph);
}

/* Copies a packet to every branch but the one it came by, and queues the vertices that are new. */
static void replicate(struct vl_graph *graph, const struct vl_plan *plan, const bool *in_tree,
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

static void flood(struct vl_graph *graph, const struct vl_plan *plan, const bool *in_tree,
		  unsigned sl)
{
	const struct net *net = graph->net;
	g_autofree bool *seen = g_new0(bool, (size_t)graph->vls * net->channel_count + 1);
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

void vl_graph_add_tree(struct vl_graph *graph, const struct vl_plan *plan, const bool *in_tree)
{
	for (unsigned sls = plan->multicast_sls | 1; sls; sls &= sls - 1)
		flood(graph, plan, in_tree, __builtin_ctz(sls));
}

uint32_t vl_graph_next(const void *data, uint32_t vertex, uint32_t after)
{
	const struct vl_graph *graph = data;
	const struct net *net = graph->net;
	const struct net_node *node = &net->nodes[net->channels[vertex % net->channel_count].to];
	const uint16_t *vls = &graph->next_vls[(size_t)vertex * net->max_degree];
	uint32_t channel = after == NO_INDEX ? node->first_channel : after % net->channel_count;
	unsigned vl = after == NO_INDEX ? 0 : after / net->channel_count + 1;

	for (; channel < node->end_channel; channel++, vl = 0) {
		unsigned rest = vls[channel - node->first_channel] >> vl;

		if (rest)
			return (vl + __builtin_ctz(rest)) * net->channel_count + channel;
	}
	return NO_INDEX;
}
