/*
 * Finds the switch that is nearest to all hosts, which updn and nue take for the top of the fabric
 * when no file names one. It runs on any thread.
 */
#pragma once

#include "routing/net.h"

/*
 * For each node, the sum of its distances to the hosts (to all switches, if there is no host).
 * Returns the first node with the lowest.
 */
uint32_t centre_remoteness(const struct net *net, uint64_t *remoteness);

/* The rooted order (see order.h) by distance from the centre. The caller frees it. */
uint32_t *centre_order(const struct net *net);
