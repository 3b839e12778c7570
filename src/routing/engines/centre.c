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

uint32_t *centre_order(const struct net *net)
{
	g_autofree uint64_t *remoteness = g_new(uint64_t, net->node_count);
	g_autofree uint32_t *hops = g_new(uint32_t, net->node_count);
	uint32_t centre = centre_remoteness(net, remoteness);

	net_distances(net, &centre, 1, hops);
	return order_by_key(net, hops);
}
