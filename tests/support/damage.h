/* Routing graphs for tests: seeded fabrics, and the same fabrics with parts missing. */
#pragma once

#include "base/rng.h"
#include "routing/graph.h"

struct topology;

/* As `weft plan` sees it. NULL if its LIDs do not fit in a subnet. */
struct graph *topology_graph(const struct topology *topology, unsigned lmc);

/* From a shape such as "fattree3 4". */
struct graph *shape_graph(const char *shape, unsigned lmc);

/*
 * A small fabric: a damaged shape, or a tangle with parallel and looped cables, uneven rates, empty
 * switches and aggregation nodes.
 */
struct graph *random_graph(struct rng *rng);

/* What is missing from a whole graph. Switches keep their indices; endpoints do not. */
struct damage {
	const struct graph *whole;
	bool *cut;	/* for each port; either end cuts a cable, and takes away an adapter */
	bool *held_out; /* for each port: the cable is live, but not for routes */
	bool *dead;	/* for each switch */
};

void damage_init(struct damage *damage, const struct graph *whole);
void damage_clear(struct damage *damage);

/* What the first switch that is not dead still reaches. */
struct graph *damage_graph(const struct damage *damage);

/* The same fabric, discovered in another order. */
struct graph *shuffled_graph(const struct graph *graph, struct rng *rng);
