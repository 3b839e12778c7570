#include "routing/auto/shortest.h"

#include "routing/spread.h"
#include "routing/ways.h"

enum { PASSES = 4 };

static void send_all(const struct net *net, struct routes *routes, uint32_t from, uint32_t to,
		     uint8_t port)
{
	for (uint32_t i = net->nodes[to].first_target; i < net->nodes[to].end_target; i++)
		memset(net_row(net, routes, from) + net_target(net, i)->lid, port,
		       graph_lid_count(net_target(net, i)));
}

struct routes *shortest_by_port(const struct net *net)
{
	struct routes *routes = net_blank_routes(net);
	struct ways *ways = ways_new(net, NULL);
	g_autofree uint32_t *nodes = g_new(uint32_t, net->node_count);

	for (uint32_t node = 0; node < net->node_count; node++)
		nodes[node] = node;
	for (uint32_t to = 0; to < net->node_count; to++) {
		if (to % WAYS_BATCH == 0)
			ways_find(ways, nodes + to, MIN(net->node_count - to, WAYS_BATCH));
		ways_select(ways, to % WAYS_BATCH);
		for (uint32_t i = 1; i < ways->node_count; i++)
			send_all(net, routes, ways->nodes[i], to,
				 net->channels[ways->hops[ways->first_hop[i]]].port);
	}
	ways_free(ways);
	return routes;
}

struct routes *shortest_by_switch(const struct levels *levels)
{
	const struct net *net = levels->net;
	struct routes *routes = shortest_by_port(net);
	g_autofree uint32_t *delegates = g_new(uint32_t, net->node_count);
	g_autofree bool *represented = g_new0(bool, net->graph->switch_count);
	struct spread_options options = { .hints = levels->hints,
					  .hosts = delegates,
					  .passes = PASSES };

	for (uint32_t i = 0; i < net->host_count; i++) {
		uint32_t sw = net->graph->endpoints[levels->hosts[i]].sw;

		if (!represented[sw])
			delegates[options.host_count++] = levels->hosts[i];
		represented[sw] = true;
	}
	spread_by_load(net, &options, routes);
	for (uint32_t i = 0; i < options.host_count; i++) {
		const struct graph_endpoint *host = &net->graph->endpoints[delegates[i]];
		uint32_t to = net->node_of_switch[host->sw];

		for (uint32_t from = 0; from < net->node_count; from++)
			if (from != to)
				send_all(net, routes, from, to,
					 net_row(net, routes, from)[host->lid]);
	}
	return routes;
}
