#include "routing/net.h"

#include <stdlib.h>

static int by_switch_guid(const void *a, const void *b, void *data)
{
	const struct graph *graph = data;
	uint64_t left = graph->switches[((const struct net_node *)a)->sw].guid;
	uint64_t right = graph->switches[((const struct net_node *)b)->sw].guid;

	return (left > right) - (left < right);
}

static void number_nodes(struct net *net)
{
	const struct graph *graph = net->graph;

	for (uint32_t sw = 0; sw < graph->switch_count; sw++) {
		net->node_of_switch[sw] = NO_INDEX;
		if (graph->switches[sw].present)
			net->nodes[net->node_count++].sw = sw;
	}
	qsort_r(net->nodes, net->node_count, sizeof(*net->nodes), by_switch_guid, (void *)graph);
	for (uint32_t node = 0; node < net->node_count; node++)
		net->node_of_switch[net->nodes[node].sw] = node;
}

static void add_port(struct net *net, uint32_t node, unsigned number, bool cabled)
{
	struct net_node *owner = &net->nodes[node];
	const struct graph_port *port = graph_port(net->graph, owner->sw, number);
	uint32_t peer = cabled && port->peer == NO_INDEX ? port->cabled : port->peer;

	if (peer != NO_INDEX && peer != owner->sw && net->graph->switches[peer].present) {
		net->channel_of_port[port - net->graph->ports] = net->channel_count;
		net->channels[net->channel_count] = (struct channel){
			.from = node,
			.to = net->node_of_switch[peer],
			.rate_mbps = MAX(port->rate_mbps, 1),
			.port = number,
			.ordinal = net->channel_count - owner->first_channel,
		};
		net->channel_count++;
	} else if (port->endpoint != NO_INDEX && net->graph->endpoints[port->endpoint].lid) {
		const struct graph_endpoint *endpoint = &net->graph->endpoints[port->endpoint];

		net->targets[net->target_count++] = port->endpoint;
		owner->adapters += endpoint->kind != ENDPOINT_SWITCH;
		owner->hosts += endpoint_is_host(endpoint);
	}
}

static void pair_channels(struct net *net)
{
	for (uint32_t i = 0; i < net->channel_count; i++) {
		struct channel *channel = &net->channels[i];
		uint32_t sw = net->nodes[channel->from].sw;

		channel->reverse = net_channel(
			net, channel->to, graph_port(net->graph, sw, channel->port)->peer_port);
		INVARIANT(channel->reverse != NO_INDEX);
	}
}

/* The lowest rate that at least half of the channels do not exceed. There are few distinct ones. */
static uint32_t median_rate(const struct net *net)
{
	uint32_t rate = 0;

	for (uint32_t covered = 0; covered * 2 < net->channel_count;) {
		uint32_t next = UINT32_MAX;

		for (uint32_t i = 0; i < net->channel_count; i++)
			if (net->channels[i].rate_mbps > rate)
				next = MIN(next, net->channels[i].rate_mbps);
		rate = next;
		for (uint32_t i = 0; i < net->channel_count; i++)
			covered += net->channels[i].rate_mbps == rate;
	}
	return MAX(rate, 1);
}

static struct net *build(const struct graph *graph, bool cabled)
{
	struct net *net = g_new0(struct net, 1);

	/* One spare element each, so that no array is NULL in a fabric without switches. */
	net->graph = graph;
	net->nodes = g_new0(struct net_node, graph->switch_count + 1);
	net->channels = g_new0(struct channel, graph->port_count + 1);
	net->targets = g_new(uint32_t, graph->endpoint_count + 1);
	net->node_of_switch = g_new(uint32_t, graph->switch_count + 1);
	net->channel_of_port = g_new(uint32_t, graph->port_count + 1);
	memset(net->channel_of_port, 0xff, graph->port_count * sizeof(uint32_t));

	number_nodes(net);
	for (uint32_t node = 0; node < net->node_count; node++) {
		struct net_node *owner = &net->nodes[node];

		owner->first_channel = net->channel_count;
		owner->first_target = net->target_count;
		for (unsigned port = 0; port <= graph->switches[owner->sw].port_count; port++)
			add_port(net, node, port, cabled);
		owner->end_channel = net->channel_count;
		owner->end_target = net->target_count;
		net->host_count += owner->hosts;
		net->max_degree = MAX(net->max_degree, owner->end_channel - owner->first_channel);
	}
	pair_channels(net);
	net->usual_rate_mbps = median_rate(net);
	return net;
}

struct net *net_new(const struct graph *graph)
{
	return build(graph, false);
}

struct net *net_new_cabled(const struct graph *graph)
{
	return build(graph, true);
}

void net_free(struct net *net)
{
	g_free(net->nodes);
	g_free(net->channels);
	g_free(net->targets);
	g_free(net->node_of_switch);
	g_free(net->channel_of_port);
	g_free(net);
}

struct routes *net_blank_routes(const struct net *net)
{
	struct routes *routes = routes_new(net->graph);

	for (uint32_t node = 0; node < net->node_count; node++) {
		const struct net_node *owner = &net->nodes[node];
		struct lft_row *row = lft_row_new(graph_lft_blocks(net->graph));

		routes->lfts.rows[owner->sw] = row;
		for (uint32_t target = owner->first_target; target < owner->end_target; target++) {
			const struct graph_endpoint *endpoint = net_target(net, target);

			memset(row->ports + endpoint->lid, endpoint->port,
			       graph_lid_count(endpoint));
		}
	}
	return routes;
}

uint32_t *net_hosts(const struct net *net)
{
	uint32_t *hosts = g_new(uint32_t, net->node_count + 1);

	for (uint32_t node = 0; node < net->node_count; node++)
		hosts[node] = net->nodes[node].hosts;
	return hosts;
}

void net_distances(const struct net *net, const uint32_t *sources, uint32_t count, uint32_t *hops)
{
	g_autofree uint32_t *queue = g_new(uint32_t, net->node_count + 1);
	uint32_t tail = 0;

	for (uint32_t node = 0; node < net->node_count; node++)
		hops[node] = NO_INDEX;
	for (uint32_t i = 0; i < count; i++) {
		if (hops[sources[i]] == NO_INDEX)
			queue[tail++] = sources[i];
		hops[sources[i]] = 0;
	}
	for (uint32_t head = 0; head < tail; head++) {
		FOR_CHANNELS(channel, net, queue[head]) {
			uint32_t next = net->channels[channel].to;

			if (hops[next] == NO_INDEX) {
				hops[next] = hops[queue[head]] + 1;
				queue[tail++] = next;
			}
		}
	}
}

int compare_u64(const void *a, const void *b)
{
	uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;

	return (left > right) - (left < right);
}
