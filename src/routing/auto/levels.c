#include "routing/auto/levels.h"

#include "base/rng.h"
#include "routing/order.h"
#include "routing/sets.h"
#include "routing/spread.h"

enum { ODD_CABLES_NAMED = 20 };

/* The hosts that define leaves: those of the compute file, if it names any. */
static uint32_t *count_hosts(const struct levels *levels)
{
	const struct net *net = levels->net;
	uint32_t *hosts = g_new0(uint32_t, net->node_count);
	uint32_t total = 0;

	for (uint32_t target = 0; target < net->target_count; target++) {
		const struct graph_endpoint *endpoint = net_target(net, target);

		if (endpoint_is_host(endpoint) &&
		    levels->hints->class[net->targets[target]] == CLASS_COMPUTE) {
			hosts[net->node_of_switch[endpoint->sw]]++;
			total++;
		}
	}
	for (uint32_t node = 0; !total && node < net->node_count; node++)
		hosts[node] = net->nodes[node].hosts;
	return hosts;
}

/* The number of hosts on the switch of the median host. */
static uint32_t typical_hosts(const struct net *net, const uint32_t *hosts)
{
	uint32_t on_switches_of[UINT8_MAX + 1] = { 0 }, total = 0, size = 0;

	for (uint32_t node = 0; node < net->node_count; node++) {
		on_switches_of[hosts[node]] += hosts[node];
		total += hosts[node];
	}
	for (uint32_t below = 0; below * 2 < total; below += on_switches_of[size])
		size++;
	return size;
}

/* Whether a node is cabled like a leaf near it: most of its cables go to that leaf's neighbours. */
static bool resembles_leaf(const struct net *net, const bool *full, uint32_t node, uint32_t *seen)
{
	uint32_t degree = net_degree(net, node);
	uint32_t first = net->channels[net->nodes[node].first_channel].to;

	FOR_CHANNELS(channel, net, node)
		if (full[net->channels[channel].to])
			return false;
	FOR_CHANNELS(back, net, first) {
		uint32_t leaf = net->channels[back].to, shared = 0;

		if (!full[leaf])
			continue;
		FOR_CHANNELS(channel, net, leaf)
			seen[net->channels[channel].to] = leaf;
		FOR_CHANNELS(channel, net, node)
			shared += seen[net->channels[channel].to] == leaf;
		if (shared * 2 > degree)
			return true;
	}
	return false;
}

/* A few hosts do not make a leaf, for storage hangs on spines, and a leaf may have none up yet. */
static void level_from_leaves(struct levels *levels, const uint32_t *hosts)
{
	const struct net *net = levels->net;
	uint32_t typical = typical_hosts(net, hosts), count = 0;
	g_autofree bool *full = g_new(bool, net->node_count);
	g_autofree uint32_t *leaves = g_new(uint32_t, net->node_count);
	g_autofree uint32_t *seen = g_new(uint32_t, net->node_count);

	for (uint32_t node = 0; node < net->node_count; node++) {
		full[node] = typical ? hosts[node] * 2 > typical : node == 0;
		seen[node] = NO_INDEX;
	}
	for (uint32_t node = 0; node < net->node_count; node++)
		if (full[node] || resembles_leaf(net, full, node, seen))
			leaves[count++] = node;
	net_distances(net, leaves, count, levels->level);
}

static bool level_from_roots(struct levels *levels)
{
	const struct net *net = levels->net;
	g_autofree uint32_t *roots = g_new(uint32_t, net->node_count);
	uint32_t count = 0, deepest = 0;

	for (uint32_t node = 0; node < net->node_count; node++)
		if (levels->hints->root[net->nodes[node].sw])
			roots[count++] = node;
	if (!count)
		return false;
	net_distances(net, roots, count, levels->level);
	for (uint32_t node = 0; node < net->node_count; node++)
		deepest = MAX(deepest, levels->level[node]);
	for (uint32_t node = 0; node < net->node_count; node++)
		levels->level[node] = deepest - levels->level[node];
	return true;
}

static uint32_t count_level_links(const struct levels *levels, uint32_t highest)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < levels->net->channel_count; i++) {
		const struct channel *channel = &levels->net->channels[i];

		count += levels->level[channel->from] == levels->level[channel->to] &&
			 levels->level[channel->from] <= highest;
	}
	return count;
}

static bool is_regular(const struct levels *levels, const uint32_t *by_level)
{
	const struct net *net = levels->net;
	uint32_t last[3] = { 0 };

	for (uint32_t i = 0; i < net->node_count; i++) {
		uint32_t node = by_level[i], level = levels->level[node];
		uint32_t counts[3] = { net->nodes[node].hosts }; /* then cables down and up */

		FOR_CHANNELS(k, net, node) {
			const struct channel *channel = &net->channels[k];

			if (levels->level[channel->to] == level ||
			    channel->rate_mbps != net->usual_rate_mbps)
				return false;
			counts[levels->level[channel->to] < level ? 1 : 2]++;
		}
		if (i && levels->level[by_level[i - 1]] == level &&
		    memcmp(counts, last, sizeof(last)) != 0)
			return false;
		memcpy(last, counts, sizeof(last));
	}
	return true;
}

/* Joins a node with those neighbours that are on the given side of it. */
static void join_side(const struct levels *levels, uint32_t *sets, uint32_t node, int side)
{
	FOR_CHANNELS(channel, levels->net, node) {
		uint32_t peer = levels->net->channels[channel].to;

		if (levels->level[peer] == levels->level[node] + side)
			sets_join(sets, node, peer);
	}
}

static void find_planes(struct levels *levels, const uint32_t *by_level)
{
	const struct net *net = levels->net;
	g_autofree uint32_t *sets = sets_new(net->node_count);

	for (uint32_t end = net->node_count, first = end; end > 0; end = first) {
		while (first > 0 &&
		       levels->level[by_level[first - 1]] == levels->level[by_level[end - 1]])
			join_side(levels, sets, by_level[--first], 1);
		for (uint32_t i = first; i < end; i++)
			levels->plane[by_level[i]] = sets_find(sets, by_level[i]);
	}
}

/* Sorts by pod, level after level, so that the leaves under any switch stand together. */
static void list_nodes(struct levels *levels, const uint32_t *by_level)
{
	const struct net *net = levels->net;
	uint32_t count = net->node_count;
	g_autofree uint32_t *sets = sets_new(count);
	g_autofree uint32_t *key = g_new(uint32_t, count);
	g_autofree uint32_t *pod_start = g_new(uint32_t, count);

	levels->nodes = order_sort(net, levels->level);
	for (uint32_t first = 0, end = 0; first < count; first = end) {
		while (end < count &&
		       levels->level[by_level[end]] == levels->level[by_level[first]])
			join_side(levels, sets, by_level[end++], -1);
		memset(pod_start, 0xff, count * sizeof(*pod_start));
		for (uint32_t i = 0; i < count; i++) {
			uint32_t node = levels->nodes[i],
				 *start = &pod_start[sets_find(sets, node)];

			*start = MIN(*start, i);
			key[node] = levels->level[node] ? count + levels->plane[node] : *start;
		}
		order_resort(net, key, levels->nodes);
	}
}

static void list_hosts(struct levels *levels)
{
	const struct net *net = levels->net;
	uint32_t count = 0;

	levels->hosts = g_new(uint32_t, net->host_count + 1);
	for (uint32_t i = 0; i < net->node_count; i++) {
		const struct net_node *node = &net->nodes[levels->nodes[i]];

		for (uint32_t target = node->first_target; target < node->end_target; target++)
			if (endpoint_is_host(net_target(net, target)))
				levels->hosts[count++] = net->targets[target];
	}
	spread_sort(levels->hints, levels->hosts, count);
}

/* The leaf with the most cables above it, as far as two levels up. A hash picks among equals. */
static uint32_t choose_hub(const struct levels *levels)
{
	const struct net *net = levels->net;
	uint32_t hub = levels->nodes[0];
	uint64_t best = 0;

	for (uint32_t node = 0; node < net->node_count; node++) {
		uint64_t merit = (uint32_t)rng_mix(net_switch(net, node)->guid);

		if (levels->level[node])
			continue;
		FOR_CHANNELS(channel, net, node)
			merit += (uint64_t)net_degree(net, net->channels[channel].to) << 32;
		if (merit > best) {
			best = merit;
			hub = node;
		}
	}
	return hub;
}

/*
 * Ranks from one leaf, the hub: whenever a node is ranked, all that is above it follows at once.
 * A node then has either one child or only parents before it, so that the order allows the routes
 * of the tree; and routes that must go down and then up again may do so on the way to the hub.
 */
void levels_rank(const struct levels *levels, uint32_t hub, uint32_t *rank)
{
	const struct net *net = levels->net;
	uint32_t count = net->node_count, ranked = 0;
	g_autofree uint32_t *distance = g_new(uint32_t, count);
	g_autofree uint32_t *key = g_new(uint32_t, count);
	g_autofree uint32_t *queue = g_new(uint32_t, count);
	g_autofree bool *near = g_new0(bool, count);

	net_distances(net, &hub, 1, distance);

	g_autofree uint32_t *wanted = order_sort(net, distance);

	for (uint32_t node = 0; node < count; node++) {
		key[node] = UINT32_MAX - levels->level[node];
		rank[node] = NO_INDEX;
	}
	order_resort(net, key, wanted);
	for (uint32_t i = 0; i < count; i++)
		key[wanted[i]] = i;
	near[hub] = true;
	for (uint32_t i = 0, head = 0; i < count;) {
		uint32_t node = wanted[i++];

		if (!near[node] || rank[node] != NO_INDEX)
			continue;
		queue[ranked] = node;
		rank[node] = ranked++;
		for (; head < ranked; head++) {
			FOR_CHANNELS(channel, net, queue[head]) {
				uint32_t peer = net->channels[channel].to;

				if (rank[peer] != NO_INDEX)
					continue;
				near[peer] = true;
				i = MIN(i, key[peer]);
				if (levels->level[peer] > levels->level[queue[head]]) {
					queue[ranked] = peer;
					rank[peer] = ranked++;
				}
			}
		}
	}
	INVARIANT(ranked == count);
}

struct levels *levels_find(const struct net *net, const struct routing_hints *hints)
{
	struct levels *levels = g_new0(struct levels, 1);

	levels->net = net;
	levels->hints = hints;
	levels->level = g_new(uint32_t, net->node_count);
	levels->plane = g_new(uint32_t, net->node_count);
	levels->rank = g_new(uint32_t, net->node_count);
	if (!level_from_roots(levels)) {
		g_autofree uint32_t *hosts = count_hosts(levels);

		level_from_leaves(levels, hosts);
	}
	levels->is_tree = count_level_links(levels, 0) * 5 <= net->channel_count;

	g_autofree uint32_t *by_level = order_sort(net, levels->level);

	levels->is_regular = is_regular(levels, by_level);
	find_planes(levels, by_level);
	list_nodes(levels, by_level);
	list_hosts(levels);
	levels_rank(levels, choose_hub(levels), levels->rank);
	return levels;
}

void levels_free(struct levels *levels)
{
	g_free(levels->level);
	g_free(levels->plane);
	g_free(levels->rank);
	g_free(levels->nodes);
	g_free(levels->hosts);
	g_free(levels);
}

void levels_order_hosts(const struct levels *levels, struct routes *routes)
{
	g_free(routes->host_order);
	routes->host_count = levels->net->host_count;
	routes->host_order = g_memdup2(levels->hosts, routes->host_count * sizeof(uint32_t));
}

void levels_name_odd_cables(const struct levels *levels, GPtrArray *warnings)
{
	const struct net *net = levels->net;
	uint32_t odd = count_level_links(levels, UINT32_MAX), named = 0;

	/* Many such cables are a design, as in a dragonfly. */
	if (odd * 5 > net->channel_count)
		return;
	for (uint32_t i = 0; i < net->channel_count && named < ODD_CABLES_NAMED; i++) {
		const struct channel *channel = &net->channels[i];

		if (i > channel->reverse ||
		    levels->level[channel->from] != levels->level[channel->to])
			continue;

		GString *text = g_string_new("the cable from ");

		graph_append_port(net->graph, net->nodes[channel->from].sw, channel->port, text);
		g_string_append(text, " to ");
		graph_append_port(net->graph, net->nodes[channel->to].sw,
				  net->channels[channel->reverse].port, text);
		g_string_append(text, levels->level[channel->from]
					      ? " joins two switches of one level of the fat tree"
					      : " joins two leaves of the fat tree");
		g_ptr_array_add(warnings, g_string_free(text, false));
		named++;
	}
	if (odd / 2 > named)
		g_ptr_array_add(warnings,
				g_strdup_printf("%u more cables join switches of one level",
						odd / 2 - named));
}
