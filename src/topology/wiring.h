/*
 * The wiring of a generated fabric lists its switches and the links between them, before it becomes
 * a topology. It is private to src/topology.
 */
#pragma once

#include "topology/topology.h"

/* An inter-switch link. These take a switch's ports in the order they are laid, after its hosts'.
 */
struct isl {
	uint32_t ends[2];
	bool cut;
};

struct wiring {
	uint32_t switch_count;
	uint32_t edge_count; /* the first so many switches carry hosts */
	uint32_t hosts_each;
	GArray *isls;
	GRand *random;
	bool too_large;
};

struct shape {
	const char *name;
	unsigned sizes_min, sizes_max;
	/* Sizes left out are 0. Returns what is wrong with them, or NULL. */
	const char *(*wire)(struct wiring *wiring, const uint32_t *sizes);
};

const struct shape *shape_find(const char *name);

/* Marks a share of the inter-switch links as cut, at random. */
void wiring_cut(struct wiring *wiring, double percent);
