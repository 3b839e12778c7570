#include "routing/tree.h"

#include "routing/order.h"
#include "routing/sets.h"

/* A refusal can cost a search of all channels, and a new tree only a pause in multicast. */
enum { REFUSALS_TO_KEEP_A_TREE = 32 };

/* Links chosen so far, which join the nodes into groups. */
struct forest {
	const struct net *net;
	struct cdg *cdg; /* NULL accepts every turn */
	bool *chosen;	 /* for each channel */
	uint32_t *group; /* disjoint sets of nodes */
};

static void forest_init(struct forest *forest, const struct net *net, struct cdg *cdg)
{
	*forest = (struct forest){ net, cdg, g_new0(bool, net->channel_count + 1),
				   sets_new(net->node_count) };
}

static void forest_clear(struct forest *forest)
{
	g_free(forest->chosen);
	g_free(forest->group);
}

/* Adds the turns between a new link and the chosen ones at the node that `in` enters. */
static bool add_turns(const struct forest *forest, uint32_t in)
{
	const struct channel *channels = forest->net->channels;

	FOR_CHANNELS(out, forest->net, channels[in].to) {
		if (forest->chosen[out] &&
		    !(cdg_add(forest->cdg, in, out) &&
		      cdg_add(forest->cdg, channels[out].reverse, channels[in].reverse)))
			return false;
	}
	return true;
}

static bool join(struct forest *forest, uint32_t index)
{
	const struct channel *channel = &forest->net->channels[index];
	uint32_t near = sets_find(forest->group, channel->from),
		 far = sets_find(forest->group, channel->to);
	size_t mark = forest->cdg ? cdg_mark(forest->cdg) : 0;

	if (near == far)
		return false;
	if (forest->cdg && !(add_turns(forest, index) && add_turns(forest, channel->reverse))) {
		cdg_undo(forest->cdg, mark);
		return false;
	}
	forest->chosen[index] = forest->chosen[channel->reverse] = true;
	sets_join(forest->group, near, far);
	return true;
}

/* Joins the links of one tree that exist in this net. False if one of them is refused. */
static bool join_tree(struct forest *forest, const struct routes *routes, uint32_t tree)
{
	const struct net *net = forest->net;
	const struct graph *graph = routes->graph;
	bool whole = true;

	for (uint32_t node = 0; node < net->node_count; node++) {
		uint32_t sw = net->nodes[node].sw;
		unsigned port =
			sw < graph->switch_count
				? routes->tree_ports[(size_t)tree * graph->switch_count + sw]
				: LFT_DROP;
		uint32_t channel = net_channel(net, node, port);

		if (channel != NO_INDEX)
			whole &= join(forest, channel);
	}
	return whole;
}

/* Gives a node without a link up the fastest one that fits, to the highest node among equals. */
static void join_upwards(struct forest *forest, const uint32_t *rank, uint32_t node)
{
	const struct net *net = forest->net;
	bool tried[UINT8_MAX + 1] = { false };

	FOR_CHANNELS(channel, net, node)
		if (forest->chosen[channel] && order_leads_up(net, rank, channel))
			return;
	for (;;) {
		const struct channel *best = NULL;

		FOR_CHANNELS(i, net, node) {
			const struct channel *channel = &net->channels[i];

			if (tried[channel->ordinal] || !order_leads_up(net, rank, i))
				continue;
			if (!best || channel->rate_mbps > best->rate_mbps ||
			    (channel->rate_mbps == best->rate_mbps &&
			     rank[channel->to] < rank[best->to]))
				best = channel;
		}
		if (!best || join(forest, best - net->channels))
			return;
		tried[best->ordinal] = true;
	}
}

/* Joins the groups by whatever links fit, until `patience` of them were refused. */
static void join_any(struct forest *forest, const uint32_t *nodes, uint32_t patience)
{
	const struct net *net = forest->net;

	for (uint32_t i = 0; i < net->node_count; i++)
		FOR_CHANNELS(channel, net, nodes[i])
			if (patience && sets_find(forest->group, nodes[i]) !=
						sets_find(forest->group, net->channels[channel].to))
				patience -= !join(forest, channel);
}

/* Points the group of the adapters at its highest node. False if the adapters are in several. */
static bool publish(const struct forest *forest, const uint32_t *nodes, struct routes *routes)
{
	const struct net *net = forest->net;
	uint32_t group = NO_INDEX, tail = 0;

	for (uint32_t node = 0; node < net->node_count; node++) {
		if (net->nodes[node].adapters && group != NO_INDEX &&
		    sets_find(forest->group, node) != group)
			return false;
		if (net->nodes[node].adapters)
			group = sets_find(forest->group, node);
	}

	g_autofree uint32_t *queue = g_new(uint32_t, net->node_count + 1);
	uint8_t *ports = g_malloc(net->graph->switch_count + 1);

	memset(ports, LFT_DROP, net->graph->switch_count);
	for (uint32_t i = 0; i < net->node_count && !tail; i++) {
		if (group == NO_INDEX || sets_find(forest->group, nodes[i]) == group) {
			queue[tail++] = nodes[i];
			ports[net->nodes[nodes[i]].sw] = 0;
		}
	}
	for (uint32_t head = 0; head < tail; head++) {
		FOR_CHANNELS(down, net, queue[head]) {
			const struct channel *up = &net->channels[net->channels[down].reverse];

			if (forest->chosen[down] && ports[net->nodes[up->from].sw] == LFT_DROP) {
				ports[net->nodes[up->from].sw] = up->port;
				queue[tail++] = up->from;
			}
		}
	}
	g_free(routes->tree_ports);
	routes->tree_ports = ports;
	routes->tree_count = 1;
	return true;
}

bool tree_fit(const struct net *net, const uint32_t *rank, const struct routes *previous,
	      struct cdg *cdg, struct routes *routes)
{
	g_autofree uint32_t *nodes = order_sort(net, rank);
	size_t mark = cdg ? cdg_mark(cdg) : 0;
	struct forest forest;

	forest_init(&forest, net, cdg);
	if (previous && previous->tree_count)
		join_tree(&forest, previous, 0);
	for (uint32_t i = 0; i < net->node_count; i++)
		join_upwards(&forest, rank, nodes[i]);
	join_any(&forest, nodes, previous ? REFUSALS_TO_KEEP_A_TREE : UINT32_MAX);

	bool spans = publish(&forest, nodes, routes);

	if (!spans && cdg)
		cdg_undo(cdg, mark);
	forest_clear(&forest);
	return spans;
}

void tree_from_order(const struct net *net, const uint32_t *rank, struct routes *routes)
{
	tree_fit(net, rank, NULL, NULL, routes);
}

bool tree_reserve(const struct net *net, const struct routes *routes, struct cdg *cdg)
{
	bool fits = true;

	for (uint32_t tree = 0; tree < routes->tree_count; tree++) {
		struct forest forest;

		forest_init(&forest, net, cdg);
		fits &= join_tree(&forest, routes, tree);
		forest_clear(&forest);
	}
	return fits;
}

/* Whether a tree of `routes` has the link at this port, or the link carries nothing any more. */
static bool link_kept(const struct routes *routes, uint32_t tree, uint32_t sw, unsigned number)
{
	const struct graph *graph = routes->graph;
	const uint8_t *ports = routes->tree_ports + (size_t)tree * graph->switch_count;

	if (sw >= graph->switch_count || !graph->switches[sw].present ||
	    number > graph->switches[sw].port_count)
		return true;

	const struct graph_port *port = graph_port(graph, sw, number);

	if (port->peer == NO_INDEX)
		return port->cabled == NO_INDEX;
	return ports[sw] == number || ports[port->peer] == port->peer_port;
}

bool tree_keeps(const struct routes *previous, const struct routes *routes)
{
	const struct graph *old = previous->graph;

	if (previous->tree_count != routes->tree_count)
		return !previous->tree_count;
	for (uint32_t tree = 0; tree < previous->tree_count; tree++) {
		for (uint32_t sw = 0; sw < old->switch_count; sw++) {
			unsigned number =
				previous->tree_ports[(size_t)tree * old->switch_count + sw];

			if (!old->switches[sw].present || number == 0 || number == LFT_DROP)
				continue;

			const struct graph_port *port = graph_port(old, sw, number);

			if (!link_kept(routes, tree, sw, number) ||
			    !link_kept(routes, tree, port->peer, port->peer_port))
				return false;
		}
	}
	return true;
}
