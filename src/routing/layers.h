/*
 * VL layering: makes any loop-free tables free of credit loops by giving each pair of switches a
 * VL on which its paths close no cycle. A pair has one SL both ways, so paths are reversible.
 * Pure; any thread.
 */
#pragma once

#include "routing/verify/incremental.h"

enum { LAYERS_MAX = 15 };

struct layer_options {
	unsigned first_vl; /* layer n is SL and VL first_vl + n */
	unsigned vl_limit; /* no VL from this one up is used */
	bool spread;	   /* even out the layers that were needed */
	/* The last plan for this fabric, or NULL. If it was layered, pairs keep their SL if they
	 * can. */
	const struct vl_plan *previous;
	/* An order (see order.h) that allows the trees and most paths, or NULL. It saves time. */
	const uint32_t *rank;
};

/*
 * Layers the paths between adapters in routes->lfts. The first layer, which carries multicast on
 * any SL that the plan does not use, also holds the trees in routes->tree_ports: set them first.
 * Returns NULL if the VLs do not suffice.
 */
struct vl_plan *layers_assign(const struct net *net, const struct routes *routes,
			      const struct layer_options *options);

/*
 * The same for a repair of layered routes that were verified: it looks only at the LIDs that have
 * changed, and fits the tree itself. The turns of the routes that are gone stay in their layers, so
 * it may return NULL where layers_assign would succeed.
 */
struct vl_plan *layers_extend(const struct net *net, struct routes *routes, const uint32_t *rank,
			      const struct verified_tables *verified, unsigned vl_limit);

struct vl_plan *layers_plan_copy(const struct vl_plan *plan);

/* For an engine that picks layers itself: a plan of `count` layers with every pair in the first. */
struct vl_plan *layers_plan_new(const struct graph *graph, unsigned first_vl, unsigned count);
void layers_plan_set(struct vl_plan *plan, uint32_t sw_a, uint32_t sw_b, unsigned layer);
