/*
 * Builds the channel dependency graph of routes that use several VLs, by following each path's SL
 * through the SL2VL tables. The verifier builds it, and the next repair starts from it.
 */
#pragma once

#include "routing/verify/incremental.h"

/* Dependencies between vertices, each a channel on a VL: VL * channel_count + channel. */
struct vl_graph {
	const struct net *net;
	unsigned vls;
	uint16_t *next_vls; /* for each vertex and each ordinal of a next channel: a bit a VL */
	uint64_t discarded; /* times that SL2VL named a VL which the link does not run */
};

/*
 * Follows the pairs of adapters, all of whose routes must arrive. With verified tables (which may
 * be NULL) it takes over their dependencies, and follows only what has changed.
 */
struct vl_graph *vl_graph_new(const struct net *net, const struct routes *routes,
			      const struct verified_tables *verified);
void vl_graph_free(struct vl_graph *graph); /* accepts NULL */

/* The turns that stay on one VL, carried over to `net`. `match` is as in struct table_changes. */
struct turns *vl_graph_turns(const struct vl_graph *graph, unsigned vl, const struct net *net,
			     const uint32_t *match);

/* Adds the multicast trees, given as a flag for each channel that belongs to one. */
void vl_graph_add_tree(struct vl_graph *graph, const struct vl_plan *plan, const bool *in_tree);

/* As turns_next, for a vl_graph and vertices. */
uint32_t vl_graph_next(const void *data, uint32_t vertex, uint32_t after);
