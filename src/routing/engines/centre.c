#include "routing/engines/centre.h"

#include "routing/order.h"

uint32_t centre_remoteness(const struct net *net, uint64_t *remoteness)
{
	g_autofree uint32_t *hops = g_new(uint32_t, net->node_count);
	uint32_t centre = 0;

	memset(remoteness, 0, net->node_count * sizeof(*remoteness));
	for (uint32_t source = 0; source < net->node_count; source++) {
		uint64_t weight = net->host_count ? net->nodes[source].hosts : 1;

		if (!weight)
			continue;
		net_distances(net, &source, 1, hops);
		for (uint32_t node = 0; node < net->node_count; node++)
			remoteness[node] += weight * hops[node];
	}
	for (uint32_t node = 1; node < net->node_count; node++)
		if (remoteness[node] < remoteness[centre])
			centre = node;
	return centre;
}

/* The fastest channel that leads one hop nearer. */
static uint32_t channel_inwards(const struct net *net, const uint32_t *hops, uint32_t node)
{
	uint32_t best = NO_INDEX;

	FOR_CHANNELS(channel, net, node)
		if (hops[net->channels[channel].to] < hops[node] &&
		    (best == NO_INDEX ||
		     net->channels[channel].rate_mbps > net->channels[best].rate_mbps))
			best = channel;
	return best;
}

void centre_tree(const struct net *net, bool spanning, struct routes *routes)
{
	g_autofree uint64_t *remoteness = g_new(uint64_t, net->node_count);
	g_autofree uint32_t *hops = g_new(uint32_t, net->node_count);
	uint32_t centre = centre_remoteness(net, remoteness);
	uint8_t *ports = g_malloc(net->graph->switch_count);

	net_distances(net, &centre, 1, hops);
	memset(ports, LFT_DROP, net->graph->switch_count);
	ports[net->nodes[centre].sw] = 0;
	for (uint32_t tip = 0; tip < net->node_count; tip++) {
		if (!spanning && !net->nodes[tip].adapters)
			continue;
		for (uint32_t node = tip; ports[net->nodes[node].sw] == LFT_DROP;) {
			uint32_t channel = channel_inwards(net, hops, node);

			INVARIANT(channel != NO_INDEX);
			ports[net->nodes[node].sw] = net->channels[channel].port;
			node = net->channels[channel].to;
		}
	}
	g_free(routes->tree_ports);
	routes->tree_ports = ports;
	routes->tree_count = 1;
}
