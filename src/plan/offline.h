/*
 * Makes up the fabric that a manager would observe on a topology, so that the planners can run
 * with no device behind them. It is pure, and runs on any thread.
 */
#pragma once

#include "plan/graph_build.h"
#include "topology/topology.h"

/*
 * Nodes and ports have the topology's indices, and the manager runs at its origin. LIDs are given
 * out in the topology's order, with `lmc` for adapters. Fails if they do not fit in a subnet.
 */
struct fabric *offline_fabric(const struct topology *topology, unsigned lmc, GError **error);

/* The graph of such a fabric, with every cable that it still has in use. */
struct graph *offline_graph(const struct fabric *fabric, const struct config *config);

/* Fails if the manager's port is connected to a node that no directed route is long enough for. */
bool offline_check_depth(const struct fabric *fabric, GError **error);
