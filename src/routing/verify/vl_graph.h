/*
 * Builds the channel dependency graph of routes that use several VLs, by following each path's SL
 * through the SL2VL tables. Only the verifier uses it.
 */
#pragma once

#include "routing/net.h"

/* Dependencies between vertices, each a channel on a VL: VL * channel_count + channel. */
struct vl_graph {
	const struct net *net;
	unsigned vls;
	uint16_t *next_vls; /* for each vertex and each ordinal of a next channel: a bit a VL */
	uint64_t discarded; /* times that SL2VL named a VL which the link does not run */
};

/* Follows every pair of adapters. Every route must arrive. */
void vl_graph_init(struct vl_graph *graph, const struct net *net, const struct routes *routes);
void vl_graph_clear(struct vl_graph *graph);

/* Adds the multicast trees, given as a flag for each channel that belongs to one. */
void vl_graph_add_tree(struct vl_graph *graph, const struct vl_plan *plan, const bool *in_tree);

/* As turns_next, for a vl_graph and vertices. */
uint32_t vl_graph_next(const void *data, uint32_t vertex, uint32_t after);
