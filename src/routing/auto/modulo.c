#include "routing/auto/modulo.h"

#include "routing/order.h"
#include "routing/parallel.h"
#include "routing/ways.h"

#include <stdlib.h>

enum { DIVIDER_MAX = UINT16_MAX, NODES_PER_RUN = 128 };

struct modulo {
	const struct levels *levels;
	struct routes *routes;
	uint32_t *by_level;
	uint32_t *divider; /* for each node */
	uint64_t *exits;   /* each node's channels, in the lower half, in the order to use them */
	/* Every LID, by destination as in levels->nodes, with its number. */
	uint16_t *lids, *numbers;
	uint32_t *first_lid;
	struct ways **ways; /* for each worker */
	uint32_t batch_count;
	uint64_t *towards; /* as in struct ways, for each batch of destinations */
};

/* Plane by plane, so that all switches agree; a second cable to a peer after every first one. */
static unsigned sort_exits(struct modulo *modulo, uint32_t node, uint8_t *cables)
{
	const struct levels *levels = modulo->levels;
	const struct net *net = levels->net;
	const struct net_node *own = &net->nodes[node];
	unsigned parents = 0;

	FOR_CHANNELS(channel, net, node) {
		uint32_t peer = net->channels[channel].to;

		parents += !cables[peer] && levels->level[peer] > levels->level[node];
		modulo->exits[channel] = (uint64_t)cables[peer]++ << 56 |
					 (uint64_t)levels->plane[peer] << 32 | channel;
	}
	FOR_CHANNELS(channel, net, node)
		cables[net->channels[channel].to] = 0;
	qsort(modulo->exits + own->first_channel, own->end_channel - own->first_channel,
	      sizeof(*modulo->exits), compare_u64);
	return parents;
}

static void prepare_nodes(struct modulo *modulo)
{
	const struct levels *levels = modulo->levels;
	const struct net *net = levels->net;
	g_autofree uint8_t *cables = g_new0(uint8_t, net->node_count);

	modulo->by_level = order_sort(net, levels->level);
	modulo->divider = g_new0(uint32_t, net->node_count);
	modulo->exits = g_new(uint64_t, net->channel_count + 1);
	for (uint32_t i = 0; i < net->node_count; i++) {
		uint32_t node = modulo->by_level[i];
		uint32_t divider = modulo->divider[node] = MAX(modulo->divider[node], 1);
		uint32_t above = divider * sort_exits(modulo, node, cables);

		FOR_CHANNELS(channel, net, node) {
			uint32_t peer = net->channels[channel].to;

			if (levels->level[peer] > levels->level[node])
				modulo->divider[peer] =
					MAX(modulo->divider[peer], MIN(above, DIVIDER_MAX));
		}
	}
}

/* A port's LIDs get consecutive numbers, and so take different planes. */
static void number_lids(struct modulo *modulo)
{
	const struct levels *levels = modulo->levels;
	const struct net *net = levels->net;
	g_autofree uint32_t *number = g_new(uint32_t, net->graph->endpoint_count + 1);
	uint32_t count = 0;

	modulo->lids = g_new(uint16_t, net->graph->lid_top + 1);
	modulo->numbers = g_new(uint16_t, net->graph->lid_top + 1);
	modulo->first_lid = g_new(uint32_t, net->node_count + 1);
	for (uint32_t i = 0; i < net->host_count; i++)
		number[levels->hosts[i]] = i;
	for (uint32_t i = 0; i < net->node_count; i++) {
		const struct net_node *node = &net->nodes[levels->nodes[i]];

		modulo->first_lid[i] = count;
		for (uint32_t target = node->first_target; target < node->end_target; target++) {
			const struct graph_endpoint *owner = net_target(net, target);
			uint32_t base = endpoint_is_host(owner) ? number[net->targets[target]] : i;

			for (unsigned offset = 0; offset < graph_lid_count(owner); offset++) {
				modulo->lids[count] = owner->lid + offset;
				modulo->numbers[count++] = base + offset;
			}
		}
	}
	modulo->first_lid[net->node_count] = count;
}

/* The remainders come from a multiplication, which is exact for 16-bit numbers. */
static void deal(uint8_t *restrict row, const uint16_t *lids, const uint16_t *quotients,
		 uint32_t count, const uint8_t *ports, uint32_t port_count)
{
	uint32_t inverse = UINT32_MAX / port_count + 1;

	for (uint32_t i = 0; i < count; i++)
		row[lids[i]] =
			ports[(uint64_t)(uint32_t)(inverse * quotients[i]) * port_count >> 32];
}

static const uint64_t *towards_of(const struct modulo *modulo, uint32_t batch)
{
	return &modulo->towards[(size_t)batch * modulo->levels->net->channel_count];
}

static unsigned batch_size(const struct modulo *modulo, uint32_t batch)
{
	return MIN(modulo->levels->net->node_count - batch * WAYS_BATCH, WAYS_BATCH);
}

/*
 * Routes the `wanted` destinations of a batch. Neighbouring ones mostly have the same ways, so each
 * run of them is dealt at once.
 */
static void fill_row(const struct modulo *modulo, uint32_t node, uint32_t batch, uint64_t wanted,
		     const uint16_t *quotients)
{
	const struct net *net = modulo->levels->net;
	const uint32_t *first_lid = modulo->first_lid + batch * WAYS_BATCH;
	uint64_t towards[UINT8_MAX],
		changes = (wanted ^ wanted >> 1) | BIT(batch_size(modulo, batch) - 1);
	uint8_t all_ports[UINT8_MAX], ports[UINT8_MAX + 1];
	unsigned degree = 0;

	FOR_CHANNELS(i, net, node) {
		uint32_t channel = (uint32_t)modulo->exits[i];
		uint64_t mask = towards_of(modulo, batch)[channel] & wanted;

		towards[degree] = mask;
		all_ports[degree] = net->channels[channel].port;
		degree += mask != 0;
		changes |= mask ^ mask >> 1;
	}
	for (unsigned first = 0, end; first < batch_size(modulo, batch); first = end) {
		unsigned port_count = 0;

		end = first + 1 + __builtin_ctzll(changes >> first);
		for (unsigned i = 0; i < degree; i++) {
			ports[port_count] = all_ports[i];
			port_count += towards[i] >> first & 1;
		}
		if (port_count)
			deal(net_row(net, modulo->routes, node), modulo->lids + first_lid[first],
			     quotients + first_lid[first], first_lid[end] - first_lid[first], ports,
			     port_count);
	}
}

/* Whether two nodes deal the same ports to a destination to which they have the same ways. */
static bool deal_alike(const struct modulo *modulo, uint32_t a, uint32_t b)
{
	const struct net *net = modulo->levels->net;

	if (modulo->divider[a] != modulo->divider[b] || net_degree(net, a) != net_degree(net, b))
		return false;
	for (uint32_t i = 0; i < net_degree(net, a); i++)
		if (net->channels[(uint32_t)modulo->exits[net->nodes[a].first_channel + i]].port !=
		    net->channels[(uint32_t)modulo->exits[net->nodes[b].first_channel + i]].port)
			return false;
	return true;
}

/* The destinations of a batch to which two such nodes have different ways. */
static uint64_t differences(const struct modulo *modulo, uint32_t a, uint32_t b, uint32_t batch)
{
	const struct net *net = modulo->levels->net;
	const uint64_t *towards = towards_of(modulo, batch);
	uint64_t differ = 0;

	for (uint32_t i = 0, degree = net_degree(net, a); i < degree; i++)
		differ |= towards[net->nodes[a].first_channel + i] ^
			  towards[net->nodes[b].first_channel + i];
	return differ;
}

static void copy_row(const struct modulo *modulo, uint32_t from, uint32_t to)
{
	const struct net *net = modulo->levels->net;
	uint8_t *row = net_row(net, modulo->routes, to);

	memcpy(row, net_row(net, modulo->routes, from), net->graph->lid_top + 1);
	for (uint32_t i = net->nodes[to].first_target; i < net->nodes[to].end_target; i++)
		memset(row + net_target(net, i)->lid, net_target(net, i)->port,
		       graph_lid_count(net_target(net, i)));
}

/* In a tree a node's table is nearly that of the one before it, so it starts as a copy. */
static void route_nodes(void *context, G_GNUC_UNUSED unsigned worker, uint32_t run)
{
	const struct modulo *modulo = context;
	const struct net *net = modulo->levels->net;
	uint32_t first = run * NODES_PER_RUN, lid_count = modulo->first_lid[net->node_count],
		 divider = 0;
	g_autofree uint16_t *quotients = g_new0(uint16_t, lid_count + 1);

	for (uint32_t i = first; i < MIN(first + NODES_PER_RUN, net->node_count); i++) {
		uint32_t node = modulo->by_level[i], before = modulo->by_level[i - (i > first)];
		bool copied = i > first && deal_alike(modulo, before, node);

		if (modulo->divider[node] != divider) {
			divider = modulo->divider[node];
			for (uint32_t k = 0; k < lid_count; k++)
				quotients[k] = modulo->numbers[k] / divider;
		}
		if (copied)
			copy_row(modulo, before, node);
		for (uint32_t batch = 0; batch < modulo->batch_count; batch++) {
			uint64_t wanted =
				copied ? differences(modulo, before, node, batch) : UINT64_MAX;

			if (wanted)
				fill_row(modulo, node, batch, wanted, quotients);
		}
	}
}

static void find_ways(void *context, unsigned worker, uint32_t batch)
{
	const struct modulo *modulo = context;
	size_t count = modulo->levels->net->channel_count;

	ways_find(modulo->ways[worker], modulo->levels->nodes + batch * WAYS_BATCH,
		  batch_size(modulo, batch));
	memcpy(&modulo->towards[batch * count], modulo->ways[worker]->towards,
	       count * sizeof(uint64_t));
}

void modulo_route(const struct levels *levels, const uint32_t *rank, unsigned threads,
		  struct routes *routes)
{
	const struct net *net = levels->net;
	unsigned workers =
		parallel_workers(threads, (uint64_t)net->node_count * net->graph->lid_top);
	struct modulo modulo = { .levels = levels, .routes = routes };

	prepare_nodes(&modulo);
	number_lids(&modulo);
	modulo.ways = g_new(struct ways *, workers);
	for (unsigned i = 0; i < workers; i++)
		modulo.ways[i] = ways_new(net, rank);
	modulo.batch_count = (net->node_count + WAYS_BATCH - 1) / WAYS_BATCH;
	modulo.towards = g_new(uint64_t, (size_t)modulo.batch_count * net->channel_count + 1);
	parallel_for(workers, modulo.batch_count, find_ways, &modulo);
	parallel_for(workers, (net->node_count + NODES_PER_RUN - 1) / NODES_PER_RUN, route_nodes,
		     &modulo);
	g_free(modulo.towards);
	for (unsigned i = 0; i < workers; i++)
		ways_free(modulo.ways[i]);
	g_free(modulo.ways);
	g_free(modulo.by_level);
	g_free(modulo.divider);
	g_free(modulo.exits);
	g_free(modulo.lids);
	g_free(modulo.numbers);
	g_free(modulo.first_lid);
}
