#include "routing/engines/balance.h"

#include "base/rng.h"
#include "config/routing/lists.h"
#include "routing/engines/heap.h"

#include <stdlib.h>

struct ordering {
	const struct net *net;
	const struct routing_hints *hints;
};

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int by_routing_order(const void *left, const void *right, void *data)
{
	const struct ordering *ordering = data;
	const struct routing_hints *hints = ordering->hints;
	const struct net *net = ordering->net;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	uint32_t node_a = net_node_of(net, a), node_b = net_node_of(net, b);
	int keys[] = {
		COMPARE(hints->place[a], hints->place[b]),
		COMPARE(hints->class[a], hints -> class[b]),
		COMPARE(net->nodes[node_b].hosts, net->nodes[node_a].hosts),
		COMPARE(node_a, node_b),
		COMPARE(net->graph->endpoints[a].port, net->graph->endpoints[b].port),
	};

	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
		if (keys[i])
			return keys[i];
	return 0;
}

uint32_t *balance_order(const struct net *net, const struct routing_hints *hints)
{
	uint32_t *order = g_new(uint32_t, net->target_count + 1);
	struct ordering ordering = { net, hints };

	memcpy(order, net->targets, net->target_count * sizeof(*order));
	qsort_r(order, net->target_count, sizeof(*order), by_routing_order, &ordering);
	return order;
}

struct balancer {
	const struct net *net;
	const struct routing_settings *settings;
	const struct routing_hints *hints;
	const struct balance *balance;
	struct routes *routes;
	struct ways *ways;
	uint32_t *lids;	    /* for each channel, those that count so far */
	uint32_t *position; /* for each channel, in its node's order of search */
	uint32_t batch[WAYS_BATCH], batch_count; /* the destinations that `ways` has found */
};

static size_t port_of(const struct net *net, uint32_t channel)
{
	const struct channel *link = &net->channels[channel];

	return net->graph->switches[net->nodes[link->from].sw].first_port + link->port;
}

/* By dimension; then the ports of the port-search file in its order; then the rest by number. */
static void set_positions(struct balancer *balancer)
{
	const struct net *net = balancer->net;
	const uint8_t *dimension = balancer->balance->dimension;

	for (uint32_t node = 0; node < net->node_count; node++) {
		const char *listed = (const char *)list_ports(balancer->settings->port_orders,
							      net_switch(net, node)->guid);

		FOR_CHANNELS(channel, net, node) {
			uint8_t port = net->channels[channel].port;
			const char *found = listed ? strchr(listed, port) : NULL;

			balancer->position[channel] =
				(dimension ? dimension[channel] * 2 * LIST_PORTS : 0) +
				(found ? found - listed : LIST_PORTS + port);
		}
	}
}

/* Dijkstra's search, for when hops have weights. */
static void list_weighted_ways(struct balancer *balancer, uint32_t destination)
{
	const struct net *net = balancer->net;
	const uint8_t *weight = balancer->hints->hop_weight;
	struct ways *ways = balancer->ways;
	g_autoptr(GArray) heap = heap_new();
	g_autofree uint64_t *distance = g_new(uint64_t, net->node_count);
	uint32_t node, hop_count = 0;
	uint64_t cost;

	memset(distance, 0xff, net->node_count * sizeof(*distance));
	ways->node_count = 0;
	distance[destination] = 0;
	for (heap_push(heap, destination, 0); heap_pop(heap, &node, &cost);) {
		if (cost != distance[node])
			continue;
		ways->first_hop[ways->node_count] = hop_count;
		ways->nodes[ways->node_count++] = node;
		FOR_CHANNELS(channel, net, node) {
			uint32_t peer = net->channels[channel].to;
			uint64_t via = cost + weight[port_of(net, net->channels[channel].reverse)];

			if (distance[peer] < cost &&
			    distance[peer] + weight[port_of(net, channel)] == cost)
				ways->hops[hop_count++] = channel;
			if (via < distance[peer]) {
				distance[peer] = via;
				heap_push(heap, peer, via);
			}
		}
	}
	ways->first_hop[ways->node_count] = hop_count;
}

static unsigned batch_index(const struct balancer *balancer, uint32_t node)
{
	unsigned index = 0;

	while (index < balancer->batch_count && balancer->batch[index] != node)
		index++;
	return index;
}

/* Lists the ways to the first of `endpoints`, searching ahead for those that follow. */
static void list_shortest_ways(struct balancer *balancer, const uint32_t *endpoints, uint32_t count)
{
	uint32_t destination = net_node_of(balancer->net, endpoints[0]);

	if (batch_index(balancer, destination) == balancer->batch_count) {
		balancer->batch_count = 0;
		for (uint32_t i = 0; i < count && balancer->batch_count < WAYS_BATCH; i++) {
			uint32_t node = net_node_of(balancer->net, endpoints[i]);

			if (batch_index(balancer, node) == balancer->batch_count)
				balancer->batch[balancer->batch_count++] = node;
		}
		ways_find(balancer->ways, balancer->batch, balancer->batch_count);
	}
	ways_select(balancer->ways, batch_index(balancer, destination));
}

static void sort_hops(const struct balancer *balancer, uint32_t *hops, unsigned count)
{
	for (unsigned i = 1; i < count; i++) {
		uint32_t hop = hops[i];
		unsigned at = i;

		for (; at && balancer->position[hops[at - 1]] > balancer->position[hop]; at--)
			hops[at] = hops[at - 1];
		hops[at] = hop;
	}
}

/* Keeps the hops to one neighbour, at the front, and returns their number. */
static unsigned keep_one_neighbour(const struct balancer *balancer, uint32_t *hops, unsigned count)
{
	const struct channel *channels = balancer->net->channels;
	uint32_t chosen = count ? hops[0] : NO_INDEX;
	unsigned kept = 0;

	for (unsigned i = 1; balancer->balance->choice == BALANCE_EACH_SWITCH && i < count; i++)
		if (balancer->lids[hops[i]] < balancer->lids[chosen])
			chosen = hops[i];
	for (unsigned i = 0; i < count; i++)
		if (channels[hops[i]].to == channels[chosen].to)
			hops[kept++] = hops[i];
	return kept;
}

/* Puts each node's hops in the order of search, less those that the choice rules out. */
static void narrow_ways(struct balancer *balancer)
{
	struct ways *ways = balancer->ways;
	uint32_t total = 0;

	for (uint32_t i = 0; i < ways->node_count; i++) {
		uint32_t *hops = ways->hops + ways->first_hop[i];
		unsigned count = ways->first_hop[i + 1] - ways->first_hop[i];

		sort_hops(balancer, hops, count);
		if (balancer->balance->choice != BALANCE_EACH_LID)
			count = keep_one_neighbour(balancer, hops, count);
		memmove(ways->hops + total, hops, count * sizeof(*hops));
		ways->first_hop[i] = total;
		total += count;
	}
	ways->first_hop[ways->node_count] = total;
}

/* Of the cheapest hops, the first in order, unless shifting or scattering says another. */
static unsigned pick_hop(const struct balancer *balancer, const uint32_t *hops,
			 const uint64_t *shared, unsigned count, uint64_t scatter)
{
	uint8_t ties[LIST_PORTS];
	uint64_t least = UINT64_MAX;
	unsigned tie_count = 0, first = 0;

	for (unsigned i = 0; i < count; i++) {
		uint64_t cost = balancer->lids[hops[i]] + (shared ? shared[i] : 0);

		if (cost < least) {
			least = cost;
			tie_count = 0;
			first = i;
		}
		ties[tie_count] = i;
		tie_count += cost == least;
	}
	if (tie_count > 1 && scatter)
		return ties[rng_mix(scatter) % tie_count];
	/* Each round over the ports starts one further on. */
	for (unsigned i = 0; balancer->settings->port_shifting && i < tie_count; i++)
		if (ties[i] >= (uint32_t)least % count)
			return ties[i];
	return first;
}

/* A port's further LIDs avoid the chassis, then the switch, then the cable that one has taken. */
static void charge_sharing(const struct net *net, const uint32_t *hops, uint64_t *shared,
			   unsigned count, uint32_t taken)
{
	const struct graph_switch *used = net_switch(net, net->channels[taken].to);

	for (unsigned i = 0; i < count; i++) {
		const struct graph_switch *peer = net_switch(net, net->channels[hops[i]].to);

		if (peer == used || (used->device.system_guid &&
				     peer->device.system_guid == used->device.system_guid))
			shared[i] +=
				BIT(48) + (peer == used) * BIT(40) + (hops[i] == taken) * BIT(32);
	}
}

static void route_endpoint(struct balancer *balancer, uint32_t index)
{
	const struct net *net = balancer->net;
	const struct routing_hints *hints = balancer->hints;
	const struct graph_endpoint *endpoint = &net->graph->endpoints[index];
	const struct ways *ways = balancer->ways;
	bool exempt = balancer->settings->ordered_no_scatter && hints->place[index] != NO_INDEX;
	uint64_t seed = exempt ? 0 : balancer->settings->scatter_seed;
	uint64_t shared[LIST_PORTS];

	for (uint32_t i = 0; i < ways->node_count; i++) {
		const uint32_t *hops = ways->hops + ways->first_hop[i];
		unsigned count = ways->first_hop[i + 1] - ways->first_hop[i];
		uint8_t *row = net_row(net, balancer->routes, ways->nodes[i]);

		if (endpoint->lmc)
			memset(shared, 0, count * sizeof(*shared));
		for (unsigned lid = endpoint->lid;
		     count && lid < endpoint->lid + graph_lid_count(endpoint); lid++) {
			uint64_t scatter = seed ? seed << 32 | lid << 16 | ways->nodes[i] : 0;
			uint32_t hop = hops[pick_hop(balancer, hops, endpoint->lmc ? shared : NULL,
						     count, scatter)];

			row[lid] = net->channels[hop].port;
			if (!hints->weightless[index] && !hints->ignored[port_of(net, hop)])
				balancer->lids[hop]++;
			if (endpoint->lmc)
				charge_sharing(net, hops, shared, count, hop);
		}
	}
}

void balance_ports(const struct engine_input *input, const struct routing_hints *hints,
		   const struct balance *balance, struct routes *routes)
{
	const struct net *net = input->net;
	g_autofree uint32_t *order = balance_order(net, hints);
	g_autofree uint32_t *lids = g_new0(uint32_t, net->channel_count + 1);
	g_autofree uint32_t *position = g_new0(uint32_t, net->channel_count + 1);
	struct balancer balancer = {
		net,  input->settings, hints, balance, routes, ways_new(net, balance->rank),
		lids, position,
	};

	set_positions(&balancer);
	for (uint32_t i = 0; i < net->target_count; i++) {
		uint32_t destination = net_node_of(net, order[i]);

		if (!i || destination != net_node_of(net, order[i - 1])) {
			if (balance->list_ways)
				balance->list_ways(balance->context, destination, balancer.ways);
			else if (input->settings->hop_weights && !balance->rank)
				list_weighted_ways(&balancer, destination);
			else
				list_shortest_ways(&balancer, order + i, net->target_count - i);
			narrow_ways(&balancer);
		}
		route_endpoint(&balancer, order[i]);
	}
	ways_free(balancer.ways);
}
