#include "routing/spread.h"

#include "routing/ways.h"

/* More than any load, so that a port's LIDs share a link only where they must. */
#define SIBLING_COST (UINT64_C(1) << 48)

enum action { COUNT, PLACE, REPLACE };

struct spreader {
	const struct net *net;
	const struct spread_options *options;
	struct routes *routes;
	struct ways *ways;
	uint32_t *endpoints, endpoint_count;
	/* For each channel. */
	uint64_t *load;
	uint32_t *flow_cost;
	/* For each node. */
	uint64_t *cost;
	uint32_t *next, *flow;
};

/* Adds the traffic to one LID, or with a weight of -1 takes it away. */
static void add_load(struct spreader *spreader, int64_t weight)
{
	const struct net *net = spreader->net;
	const struct ways *ways = spreader->ways;

	for (uint32_t i = ways->node_count; i-- > 1;) {
		uint32_t node = ways->nodes[i], channel = spreader->next[node];
		uint32_t flow = spreader->flow[node] + net->nodes[node].hosts;

		spreader->load[channel] += weight * flow * spreader->flow_cost[channel];
		spreader->flow[net->channels[channel].to] += flow;
		spreader->flow[node] = 0;
	}
	spreader->flow[ways->nodes[0]] = 0;
}

static void read_lid(struct spreader *spreader, unsigned lid)
{
	for (uint32_t i = 1; i < spreader->ways->node_count; i++) {
		uint32_t node = spreader->ways->nodes[i];

		spreader->next[node] = net_channel(
			spreader->net, node, net_row(spreader->net, spreader->routes, node)[lid]);
	}
}

static void mark_sibling(struct spreader *spreader, uint64_t cost)
{
	for (uint32_t i = 1; i < spreader->ways->node_count; i++)
		spreader->load[spreader->next[spreader->ways->nodes[i]]] += cost;
}

static void choose(struct spreader *spreader, unsigned lid)
{
	const struct ways *ways = spreader->ways;
	const struct channel *channels = spreader->net->channels;
	const uint64_t *load = spreader->load;
	uint64_t *cost = spreader->cost;

	cost[ways->nodes[0]] = 0;
	for (uint32_t i = 1; i < ways->node_count; i++) {
		uint32_t node = ways->nodes[i], best = ways->hops[ways->first_hop[i]];
		uint64_t least = UINT64_MAX;

		for (uint32_t k = ways->first_hop[i]; k < ways->first_hop[i + 1]; k++) {
			uint32_t channel = ways->hops[k];
			uint64_t total = load[channel] + cost[channels[channel].to];

			best = total < least ? channel : best;
			least = MIN(total, least);
		}
		cost[node] = least;
		spreader->next[node] = best;
		net_row(spreader->net, spreader->routes, node)[lid] = channels[best].port;
	}
}

static void route_endpoint(struct spreader *spreader, uint32_t index, enum action action)
{
	const struct graph_endpoint *owner = &spreader->net->graph->endpoints[index];
	unsigned end = owner->lid + graph_lid_count(owner);
	bool weighs = endpoint_is_host(owner) && !spreader->options->hints->weightless[index];

	for (unsigned lid = owner->lid; weighs && action != PLACE && lid < end; lid++) {
		read_lid(spreader, lid);
		add_load(spreader, action == COUNT ? 1 : -1);
	}
	if (action == COUNT)
		return;
	for (unsigned lid = owner->lid; lid < end; lid++) {
		choose(spreader, lid);
		if (weighs)
			add_load(spreader, 1);
		if (lid + 1 < end)
			mark_sibling(spreader, SIBLING_COST);
	}
	for (unsigned lid = owner->lid; lid + 1 < end; lid++) {
		read_lid(spreader, lid);
		mark_sibling(spreader, -SIBLING_COST);
	}
}

static uint32_t node_at(const struct spreader *spreader, uint32_t position)
{
	const struct net *net = spreader->net;

	return net->node_of_switch[net->graph->endpoints[spreader->endpoints[position]].sw];
}

static void run_pass(struct spreader *spreader, enum action action)
{
	for (uint32_t at = 0, end = 0;
	     at < spreader->endpoint_count && !net_is_abandoned(spreader->net);) {
		uint32_t nodes[WAYS_BATCH];
		unsigned count = 0;

		for (; end < spreader->endpoint_count; end++) {
			if (count && nodes[count - 1] == node_at(spreader, end))
				continue;
			if (count == WAYS_BATCH)
				break;
			nodes[count++] = node_at(spreader, end);
		}
		ways_find(spreader->ways, nodes, count);
		for (unsigned i = 0; i < count; i++) {
			ways_select(spreader->ways, i);
			while (at < end && node_at(spreader, at) == nodes[i])
				route_endpoint(spreader, spreader->endpoints[at++], action);
		}
	}
}

static int by_place(const void *a, const void *b, void *data)
{
	const struct routing_hints *hints = data;
	uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;

	if (hints->place[left] != hints->place[right])
		return hints->place[left] < hints->place[right] ? -1 : 1;
	return hints->class[left] - hints->class[right];
}

void spread_sort(const struct routing_hints *hints, uint32_t *endpoints, uint32_t count)
{
	g_qsort_with_data(endpoints, count, sizeof(*endpoints), by_place, (void *)hints);
}

void spread_by_load(const struct net *net, const struct spread_options *options,
		    struct routes *routes)
{
	struct spreader spreader = {
		.net = net,
		.options = options,
		.routes = routes,
		.ways = ways_new(net, options->rank),
		.endpoint_count = options->hosts ? options->host_count : net->target_count,
		.load = g_new0(uint64_t, net->channel_count),
		.flow_cost = g_new0(uint32_t, net->channel_count),
		.cost = g_new(uint64_t, net->node_count),
		.next = g_new(uint32_t, net->node_count),
		.flow = g_new0(uint32_t, net->node_count),
	};

	spreader.endpoints = g_memdup2(options->hosts ? options->hosts : net->targets,
				       spreader.endpoint_count * sizeof(uint32_t));
	spread_sort(options->hints, spreader.endpoints, spreader.endpoint_count);
	for (uint32_t channel = 0; channel < net->channel_count; channel++)
		spreader.load[channel] = spreader.flow_cost[channel] = net_flow_cost(net, channel);
	if (options->refine)
		run_pass(&spreader, COUNT);
	for (unsigned pass = 0; pass < options->passes; pass++)
		run_pass(&spreader, pass || options->refine ? REPLACE : PLACE);
	ways_free(spreader.ways);
	g_free(spreader.endpoints);
	g_free(spreader.load);
	g_free(spreader.flow_cost);
	g_free(spreader.cost);
	g_free(spreader.next);
	g_free(spreader.flow);
}
