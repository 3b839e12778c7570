/* The verifier's view of routes that use several lanes. Private to it. */
#pragma once

#include "routing/net.h"

/* Dependencies between vertices, each a channel on a lane: lane * channel_count + channel. */
struct lane_graph {
	const struct net *net;
	unsigned lanes;
	uint16_t *next_lanes; /* for each vertex and each ordinal of a next channel: a bit a lane */
	uint64_t discarded;   /* times that SL2VL named a lane which the link does not run */
};

/* Follows every pair of adapters. Every route must arrive. */
void lane_graph_init(struct lane_graph *graph, const struct net *net, const struct routes *routes);
void lane_graph_clear(struct lane_graph *graph);

/* Adds the multicast trees, given as a flag for each channel that belongs to one. */
void lane_graph_add_tree(struct lane_graph *graph, const struct lane_plan *plan,
			 const bool *in_tree);

/* As turns_next, for a lane_graph and vertices. */
uint32_t lane_graph_next(const void *data, uint32_t vertex, uint32_t after);
