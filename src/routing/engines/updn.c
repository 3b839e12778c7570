/* updn and dnup: paths that never go up after going down, with two ways to tell which is up. */
#include "config/routing/lists.h"
#include "routing/engine.h"
#include "routing/engines/balance.h"
#include "routing/engines/centre.h"
#include "routing/order.h"

#include <stdlib.h>

struct standing {
	uint64_t id;
	uint32_t level, node;
};

static int by_standing(const void *left, const void *right)
{
	const struct standing *a = left, *b = right;

	if (a->level != b->level)
		return a->level < b->level ? -1 : 1;
	if (a->id != b->id)
		return a->id < b->id ? -1 : 1;
	return (a->node > b->node) - (a->node < b->node);
}

/* A lower level is further up, and within a level a lower ID. */
static void route_by_level(const struct engine_input *input, const uint32_t *level,
			   struct routes *routes)
{
	const struct net *net = input->net;
	g_autofree struct standing *sorted = g_new(struct standing, net->node_count);
	g_autofree uint32_t *rank = g_new(uint32_t, net->node_count);

	for (uint32_t node = 0; node < net->node_count; node++) {
		uint64_t guid = net_switch(net, node)->guid;

		sorted[node] =
			(struct standing){ list_id(input->settings->ids, guid), level[node], node };
	}
	qsort(sorted, net->node_count, sizeof(*sorted), by_standing);
	for (uint32_t i = 0; i < net->node_count; i++)
		rank[sorted[i].node] = i;
	balance_ports(input, input->hints, &(struct balance){ BALANCE_EACH_LID, rank }, routes);
}

/*
 * The spines of a tree: switches that are on average within half a hop as near to the hosts as the
 * nearest. If two of those are neighbours this is no tree, and the centre alone is the root.
 */
static void detect_roots(const struct net *net, bool *roots)
{
	g_autofree uint64_t *remoteness = g_new(uint64_t, net->node_count);
	uint32_t centre = centre_remoteness(net, remoteness);
	uint64_t limit = remoteness[centre] + net->host_count / 2;
	bool tree = true;

	for (uint32_t i = 0; i < net->channel_count; i++)
		tree &= remoteness[net->channels[i].from] >= limit ||
			remoteness[net->channels[i].to] >= limit;
	for (uint32_t node = 0; node < net->node_count; node++)
		roots[net->nodes[node].sw] = node == centre || (tree && remoteness[node] < limit);
}

bool updn_route(const struct engine_input *input, struct routes *routes,
		G_GNUC_UNUSED GError **error)
{
	const struct net *net = input->net;
	g_autofree uint32_t *sources = g_new(uint32_t, net->node_count);
	g_autofree uint32_t *level = g_new(uint32_t, net->node_count);
	uint32_t count = 0;

	routes->roots = g_memdup2(input->hints->root, net->graph->switch_count * sizeof(bool));
	if (!input->hints->root_count) {
		detect_roots(net, routes->roots);
		routing_hints_notice_roots(net->graph, routes->roots, "chosen by updn",
					   input->notices);
	}
	for (uint32_t node = 0; node < net->node_count; node++)
		if (routes->roots[net->nodes[node].sw])
			sources[count++] = node;
	net_distances(net, sources, count, level);
	route_by_level(input, level, routes);
	return true;
}

bool dnup_route(const struct engine_input *input, struct routes *routes,
		G_GNUC_UNUSED GError **error)
{
	const struct net *net = input->net;
	g_autofree uint32_t *sources = g_new0(uint32_t, net->node_count);
	g_autofree uint32_t *level = g_new(uint32_t, net->node_count);
	uint32_t count = 0;

	for (uint32_t node = 0; node < net->node_count; node++)
		if (net->nodes[node].hosts)
			sources[count++] = node;
	net_distances(net, sources, MAX(count, 1), level);
	for (uint32_t node = 0; node < net->node_count; node++)
		level[node] = net->node_count - level[node];
	route_by_level(input, level, routes);
	return true;
}
