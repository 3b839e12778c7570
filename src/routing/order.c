#include "routing/order.h"

static int by_key(const void *a, const void *b, void *data)
{
	const uint32_t *key = data;
	uint32_t left = key[*(const uint32_t *)a], right = key[*(const uint32_t *)b];

	return (left > right) - (left < right);
}

void order_resort(const struct net *net, const uint32_t *key, uint32_t *nodes)
{
	g_qsort_with_data(nodes, net->node_count, sizeof(*nodes), by_key, (void *)key);
}

uint32_t *order_sort(const struct net *net, const uint32_t *key)
{
	uint32_t *nodes = g_new(uint32_t, net->node_count + 1);

	for (uint32_t node = 0; node < net->node_count; node++)
		nodes[node] = node;
	order_resort(net, key, nodes);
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

void order_make_rooted(const struct net *net, uint32_t *rank)
{
	enum { FAR, NEAR, PLACED };
	g_autofree uint32_t *nodes = order_sort(net, rank);
	g_autofree uint32_t *place = g_new(uint32_t, net->node_count + 1);
	g_autofree uint8_t *state = g_new0(uint8_t, net->node_count + 1); /* by place */
	uint32_t placed = 0;

	for (uint32_t i = 0; i < net->node_count; i++)
		place[nodes[i]] = i;
	state[0] = NEAR;
	for (uint32_t i = 0; i < net->node_count;) {
		uint32_t node = nodes[i];

		if (state[i++] != NEAR)
			continue;
		state[i - 1] = PLACED;
		rank[node] = placed++;
		FOR_CHANNELS(channel, net, node) {
			uint32_t peer = place[net->channels[channel].to];

			if (state[peer] == FAR) {
				state[peer] = NEAR;
				i = MIN(i, peer);
			}
		}
	}
	INVARIANT(placed == net->node_count);
}

uint64_t order_count_forbidden(const struct turns *turns, const uint32_t *rank)
{
	const struct net *net = turns->net;
	uint64_t count = 0;

	for (uint32_t node = 0; node < net->node_count; node++) {
		uint64_t up[TURNS_WORDS_MAX] = { 0 };

		FOR_CHANNELS(out, net, node)
			if (order_leads_up(net, rank, out))
				up[net->channels[out].ordinal / 64] |=
					BIT(net->channels[out].ordinal % 64);
		FOR_CHANNELS(back, net, node) {
			const uint64_t *outs =
				&turns->bits[(size_t)net->channels[back].reverse * turns->words];

			for (unsigned i = 0; i < turns->words && order_leads_up(net, rank, back);
			     i++)
				count += __builtin_popcountll(outs[i] & up[i]);
		}
	}
	return count;
}

/* Takes from each neighbour's sum the turns that came from a node or led to it. */
static void discount(const struct net *net, const struct turn_weights *weights, const bool *gone,
		     uint32_t node, uint64_t *passing)
{
	FOR_CHANNELS(in, net, node) {
		uint32_t peer = net->channels[in].to, back = net->channels[in].reverse;

		FOR_CHANNELS(out, net, peer) {
			if (!gone[net->channels[out].to])
				passing[peer] -= weights->of(weights->data, in, out) +
						 weights->of(weights->data,
							     net->channels[out].reverse, back);
		}
	}
}

void order_by_weight(const struct net *net, const struct turn_weights *weights, uint32_t *rank)
{
	g_autofree uint32_t *nodes = order_sort(net, rank);
	g_autofree uint64_t *passing = g_new0(uint64_t, net->node_count + 1);
	g_autofree bool *gone = g_new0(bool, net->node_count + 1);

	for (uint32_t in = 0; in < net->channel_count; in++)
		FOR_CHANNELS(out, net, net->channels[in].to)
			if (net->channels[out].to != net->channels[in].from)
				passing[net->channels[in].to] +=
					weights->of(weights->data, in, out);
	for (uint32_t left = net->node_count; left > 0; left--) {
		uint32_t best = left - 1;

		for (uint32_t i = best; i-- > 0 && passing[nodes[best]];)
			if (passing[nodes[i]] < passing[nodes[best]])
				best = i;

		uint32_t node = nodes[best];

		memmove(nodes + best, nodes + best + 1, (left - 1 - best) * sizeof(*nodes));
		rank[node] = left - 1;
		gone[node] = true;
		discount(net, weights, gone, node, passing);
	}
	order_make_rooted(net, rank);
}

static uint64_t one_if_taken(const void *turns, uint32_t in, uint32_t out)
{
	return turns_has(turns, in, out);
}

void order_fit(const struct net *net, const struct turns *turns, uint32_t *rank)
{
	uint64_t forbidden = order_count_forbidden(turns, rank);

	if (!forbidden)
		return;

	g_autofree uint32_t *fitted = g_memdup2(rank, net->node_count * sizeof(*rank));

	order_by_weight(net, &(struct turn_weights){ one_if_taken, turns }, fitted);
	if (order_count_forbidden(turns, fitted) < forbidden)
		memcpy(rank, fitted, net->node_count * sizeof(*rank));
}
