#include "routing/usable.h"

#include "routing/auto/levels.h"
#include "routing/sets.h"

/* In random traffic the fullest link has about twice the flows of the average one. */
enum { FULLEST_TO_MEAN = 2 };

static struct graph_port *port_of(const struct net *net, uint32_t channel)
{
	const struct channel *own = &net->channels[channel];

	return graph_port(net->graph, net->nodes[own->from].sw, own->port);
}

static bool has_several_rates(const struct net *net)
{
	for (uint32_t i = 1; i < net->channel_count; i++)
		if (net->channels[i].rate_mbps != net->channels[0].rate_mbps)
			return true;
	return false;
}

/* Off trees: how many flows the fullest link has when every host sends one. */
static uint32_t flows_on_a_link(const struct net *net)
{
	g_autofree uint32_t *hops = g_new(uint32_t, net->node_count);
	uint64_t crossings = 0;

	net_distances(net, &(uint32_t){ 0 }, 1, hops);
	for (uint32_t node = 0; node < net->node_count; node++)
		crossings += (uint64_t)hops[node] * net->nodes[node].hosts;
	return FULLEST_TO_MEAN * crossings / net->channel_count + 1;
}

/* Whether a channel's flows could take another that leaves the same node. */
static bool is_alternative(const struct levels *levels, uint32_t channel)
{
	const struct channel *own = &levels->net->channels[channel];

	return !levels->is_tree || levels->level[own->to] > levels->level[own->from];
}

/*
 * The rate of the slowest flow from a channel's node if only faster channels were used. In a tree
 * there is a flow from each host and each cable below, and elsewhere `crowd` on each channel.
 */
static uint32_t rate_without(const struct levels *levels, uint32_t channel, uint32_t crowd)
{
	const struct net *net = levels->net;
	uint32_t node = net->channels[channel].from, own_mbps = net->channels[channel].rate_mbps;
	uint32_t flows = 0, faster = 0, faster_mbps = UINT32_MAX, source_mbps = 0;

	for (uint32_t i = net->nodes[node].first_target; i < net->nodes[node].end_target; i++) {
		const struct graph_endpoint *host = net_target(net, i);

		if (!endpoint_is_host(host))
			continue;
		flows += levels->is_tree;
		source_mbps =
			MAX(source_mbps, graph_port(net->graph, host->sw, host->port)->rate_mbps);
	}
	FOR_CHANNELS(other, net, node) {
		uint32_t rate_mbps = net->channels[other].rate_mbps;

		if (!levels->is_tree || !is_alternative(levels, other)) {
			flows += crowd;
			source_mbps = MAX(source_mbps, rate_mbps);
		}
		if (is_alternative(levels, other) && rate_mbps > own_mbps) {
			faster++;
			faster_mbps = MIN(faster_mbps, rate_mbps);
		}
	}
	return faster && flows ? MIN(source_mbps, faster_mbps / ((flows + faster - 1) / faster))
			       : 0;
}

static void mark_slow(const struct net *net, const struct routing_settings *settings, bool *shunned)
{
	struct routing_hints hints;

	routing_hints_init(&hints, net->graph, settings, NULL);

	struct levels *levels = levels_find(net, &hints);
	uint32_t crowd = levels->is_tree ? 1 : flows_on_a_link(net);

	for (uint32_t i = 0; i < net->channel_count; i++)
		if (is_alternative(levels, i) &&
		    rate_without(levels, i, crowd) > net->channels[i].rate_mbps)
			shunned[i] = shunned[net->channels[i].reverse] = true;
	levels_free(levels);
	routing_hints_clear(&hints);
}

static struct graph *graph_without(const struct net *net, const bool *shunned)
{
	g_autofree uint32_t *island = sets_new(net->node_count);
	struct graph *usable = graph_copy(net->graph);

	for (uint32_t i = 0; i < net->channel_count; i++)
		if (!shunned[i])
			sets_join(island, net->channels[i].from, net->channels[i].to);
	for (uint32_t i = 0; i < net->channel_count; i++)
		if (shunned[i] && sets_find(island, net->channels[i].from) ==
					  sets_find(island, net->channels[i].to))
			usable->ports[port_of(net, i) - net->graph->ports].peer = NO_INDEX;
	graph_seal(usable);
	return usable;
}

struct graph *usable_graph(const struct graph *graph, const struct routing_settings *settings)
{
	struct net *net = net_new(graph);
	g_autofree bool *shunned = g_new0(bool, net->channel_count + 1);

	for (uint32_t i = 0; settings->avoid_throttled_links && i < net->channel_count; i++)
		shunned[i] = port_of(net, i)->throttled ||
			     port_of(net, net->channels[i].reverse)->throttled;
	if (settings->engines[0] == ENGINE_AUTO && has_several_rates(net))
		mark_slow(net, settings, shunned);

	struct graph *usable = memchr(shunned, true, net->channel_count)
				       ? graph_without(net, shunned)
				       : graph_ref(graph);

	net_free(net);
	return usable;
}
