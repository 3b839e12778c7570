#include "routing/order.h"

#include <stdlib.h>

static int by_key(const void *a, const void *b, void *data)
{
	const uint32_t *key = data;
	uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;

	if (key[left] != key[right])
		return key[left] < key[right] ? -1 : 1;
	return (left > right) - (left < right);
}

uint32_t *order_sort(const struct net *net, const uint32_t *key)
{
	uint32_t *nodes = g_new(uint32_t, net->node_count + 1);

	for (uint32_t node = 0; node < net->node_count; node++)
		nodes[node] = node;
	qsort_r(nodes, net->node_count, sizeof(*nodes), by_key, (void *)key);
	return nodes;
}

uint32_t *order_by_key(const struct net *net, const uint32_t *key)
{
	g_autofree uint32_t *nodes = order_sort(net, key);
	uint32_t *rank = g_new(uint32_t, net->node_count + 1);

	for (uint32_t i = 0; i < net->node_count; i++)
		rank[nodes[i]] = i;
	return rank;
}
