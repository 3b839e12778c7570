/* A routing graph from a topology file or shape, with no fabric behind it. Any thread. */
#pragma once

#include "routing/graph.h"

struct topology;

/*
 * Sealed. Holds what the origin, where a manager would run, can reach. LIDs are given out in
 * the topology's order, with `lmc` for adapters. Fails if they do not fit in a subnet.
 */
struct graph *graph_from_topology(const struct topology *topology, unsigned lmc, GError **error);

/*
 * The same once the cables at the `cut` ports are out, as a manager that watched would see it: LIDs
 * and the switches' indices are those of the whole. `cut` has a flag for each port.
 */
struct graph *graph_from_cut_topology(const struct topology *topology, const bool *cut,
				      unsigned lmc, GError **error);
