/*
 * Lane layering: makes any loop-free tables free of credit loops by giving each pair of switches a
 * lane on which its paths close no cycle. A pair has one SL both ways, so paths are reversible.
 * Pure; any thread.
 */
#pragma once

#include "routing/routes.h"

struct layer_options {
	unsigned first_lane; /* layer n is SL and lane first_lane + n */
	unsigned lane_limit; /* no lane from this one up is used */
	bool spread;	     /* even out the layers that were needed */
	/* A plan of layers_assign for the same fabric: pairs keep their SL where they can. */
	const struct lane_plan *previous;
};

/*
 * Layers the paths between adapters in routes->lfts. The first layer, which carries multicast on
 * any SL that the plan does not use, also holds the trees in routes->tree_ports: set them first.
 * Returns NULL if the lanes do not suffice.
 */
struct lane_plan *layers_assign(const struct routes *routes, const struct layer_options *options);
