/*
 * A graph as routing algorithms want it: the present switches as dense nodes in GUID order, and
 * each cable between two of them as a pair of directed channels. Whatever is computed from nodes
 * and channels is therefore independent of the order of discovery. Immutable; borrows its graph.
 */
#pragma once

#include "routing/routes.h"

#include <stdatomic.h>

struct channel {
	uint32_t from, to; /* nodes; never the same, for a cable looped on one switch is left out */
	uint32_t reverse;  /* the channel that runs the other way in the same cable */
	uint32_t rate_mbps;
	uint8_t port;	 /* of `from` */
	uint8_t ordinal; /* among the channels of `from` */
};

struct net_node {
	uint32_t sw; /* in the graph */
	/* Outgoing channels, by port: first_channel up to end_channel. */
	uint32_t first_channel, end_channel;
	/* What hangs here and has a LID, by port, the switch itself first: a range of `targets`. */
	uint32_t first_target, end_target;
	uint32_t hosts;	   /* hosts and routers: what loads links */
	uint32_t adapters; /* those and aggregation nodes: what can deadlock */
};

struct net {
	const struct graph *graph;
	struct net_node *nodes;
	struct channel *channels;
	uint32_t *targets; /* endpoints of the graph */
	uint32_t node_count, channel_count, target_count, host_count;
	uint32_t *node_of_switch;     /* NO_INDEX for an absent one */
	uint32_t *channel_of_port;    /* parallel to graph->ports; NO_INDEX where there is none */
	uint32_t max_degree;	      /* the most channels that leave one node */
	uint32_t usual_rate_mbps;     /* the median over the channels */
	const atomic_bool *abandoned; /* see net_is_abandoned; may be NULL */
};

struct net *net_new(const struct graph *graph);
/* The same with every live cable, also those that routes must leave. */
struct net *net_new_cabled(const struct graph *graph);
void net_free(struct net *net);

/* Whether nobody waits for the work on this net any more. Long loops then end, with any result. */
static inline bool net_is_abandoned(const struct net *net)
{
	return net->abandoned && atomic_load_explicit(net->abandoned, memory_order_relaxed);
}

/* For qsort: rising uint64_t, in which a key and an index are often packed. */
int compare_u64(const void *a, const void *b);

#define FOR_CHANNELS(channel, net, node)                          \
	for (uint32_t channel = (net)->nodes[node].first_channel; \
	     channel < (net)->nodes[node].end_channel; channel++) /* NOLINT */

static inline uint32_t net_degree(const struct net *net, uint32_t node)
{
	return net->nodes[node].end_channel - net->nodes[node].first_channel;
}

static inline const struct graph_switch *net_switch(const struct net *net, uint32_t node)
{
	return &net->graph->switches[net->nodes[node].sw];
}

/* The node on which an endpoint hangs. */
static inline uint32_t net_node_of(const struct net *net, uint32_t endpoint)
{
	return net->node_of_switch[net->graph->endpoints[endpoint].sw];
}

/* The channel that leaves a node by a port, which may be any value from a table; or NO_INDEX. */
static inline uint32_t net_channel(const struct net *net, uint32_t node, unsigned port)
{
	const struct graph_switch *sw = &net->graph->switches[net->nodes[node].sw];

	return port <= sw->port_count ? net->channel_of_port[sw->first_port + port] : NO_INDEX;
}

/* The channel that a node's table gives for a LID, or NO_INDEX. */
static inline uint32_t table_channel(const struct net *net, const struct lft_set *tables,
				     uint32_t node, unsigned lid)
{
	return net_channel(net, node, lft_row_port(lft_set_row(tables, net->nodes[node].sw), lid));
}

static inline const struct graph_endpoint *net_target(const struct net *net, uint32_t target)
{
	return &net->graph->endpoints[net->targets[target]];
}

static inline bool endpoint_is_host(const struct graph_endpoint *endpoint)
{
	return endpoint->kind == ENDPOINT_HOST || endpoint->kind == ENDPOINT_ROUTER;
}

/* The endpoint that holds a LID, if it hangs on a node; else NULL. */
static inline const struct graph_endpoint *net_owner(const struct net *net, unsigned lid)
{
	const struct graph *graph = net->graph;
	uint32_t index = graph_endpoint_of_lid(graph, lid);
	uint32_t sw = index == NO_INDEX ? NO_INDEX : graph->endpoints[index].sw;

	return sw != NO_INDEX && graph->switches[sw].present ? &graph->endpoints[index] : NULL;
}

/* What one flow costs on a channel: NET_USUAL_COST at the usual rate, more on a slower link. */
enum { NET_USUAL_COST = 16 };

static inline uint32_t net_flow_cost(const struct net *net, uint32_t channel)
{
	uint64_t cost =
		(uint64_t)NET_USUAL_COST * net->usual_rate_mbps / net->channels[channel].rate_mbps;

	return CLAMP(cost, 1, NET_USUAL_COST * 1024);
}

/* A node's table, for writing: only for routes from net_blank_routes that are not yet published. */
static inline uint8_t *net_row(const struct net *net, struct routes *routes, uint32_t node)
{
	return routes->lfts.rows[net->nodes[node].sw]->ports;
}

/* Routes with a full row for each node, which only delivers to what hangs on that node. */
struct routes *net_blank_routes(const struct net *net);

/* The hosts of each node, as an array that the caller frees. */
uint32_t *net_hosts(const struct net *net);

/* Fills `hops` (one for each node) with the distance to the nearest source, or NO_INDEX. */
void net_distances(const struct net *net, const uint32_t *sources, uint32_t count, uint32_t *hops);
