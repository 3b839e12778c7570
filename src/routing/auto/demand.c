#include "routing/auto/demand.h"

#include "routing/order.h"
#include "routing/ways.h"

enum { FLOW_UNIT = 1 << 16 };

/* The traffic that each turn would carry if every flow split evenly over all shortest paths. */
struct demand {
	const struct net *net;
	uint64_t *weights; /* for each channel, and each ordinal of a next one */
};

static uint64_t weight_of(const void *data, uint32_t in, uint32_t out)
{
	const struct demand *demand = data;

	return demand->weights[(size_t)in * demand->net->max_degree +
			       demand->net->channels[out].ordinal];
}

static void add_destination(struct demand *demand, const struct ways *ways, uint32_t *place,
			    uint64_t *flow)
{
	const struct net *net = demand->net;

	for (uint32_t i = 0; i < ways->node_count; i++) {
		place[ways->nodes[i]] = i;
		flow[i] = (uint64_t)net->nodes[ways->nodes[i]].hosts *
			  net->nodes[ways->nodes[0]].hosts * FLOW_UNIT;
	}
	for (uint32_t i = ways->node_count; i-- > 1;) {
		uint64_t share = flow[i] / (ways->first_hop[i + 1] - ways->first_hop[i]);

		for (uint32_t k = ways->first_hop[i]; k < ways->first_hop[i + 1]; k++) {
			uint32_t in = ways->hops[k], next = place[net->channels[in].to];
			uint32_t first = ways->first_hop[next], end = ways->first_hop[next + 1];
			uint64_t *weights = &demand->weights[(size_t)in * net->max_degree];

			flow[next] += share;
			for (uint32_t m = first; m < end; m++)
				weights[net->channels[ways->hops[m]].ordinal] +=
					share / (end - first);
		}
	}
}

static void measure(struct demand *demand)
{
	const struct net *net = demand->net;
	struct ways *ways = ways_new(net, NULL);
	g_autofree uint32_t *destinations = g_new(uint32_t, net->node_count);
	g_autofree uint32_t *place = g_new(uint32_t, net->node_count);
	g_autofree uint64_t *flow = g_new(uint64_t, net->node_count);
	uint32_t count = 0;

	for (uint32_t node = 0; node < net->node_count; node++)
		if (net->nodes[node].hosts)
			destinations[count++] = node;
	for (uint32_t i = 0; i < count; i++) {
		if (i % WAYS_BATCH == 0)
			ways_find(ways, destinations + i, MIN(count - i, WAYS_BATCH));
		ways_select(ways, i % WAYS_BATCH);
		add_destination(demand, ways, place, flow);
	}
	ways_free(ways);
}

void demand_order(const struct net *net, uint32_t *rank)
{
	struct demand demand = { net, g_new0(uint64_t,
					     (size_t)net->channel_count * net->max_degree + 1) };

	measure(&demand);
	order_by_weight(net, &(struct turn_weights){ weight_of, &demand }, rank);
	g_free(demand.weights);
}
