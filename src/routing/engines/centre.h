/* The middle of a fabric, as its hosts see it. Any thread. */
#pragma once

#include "routing/net.h"

/*
 * For each node, the sum of its distances to the hosts (to all switches, if there is no host).
 * Returns the first node with the lowest.
 */
uint32_t centre_remoteness(const struct net *net, uint64_t *remoteness);

/* The rooted order (see order.h) by distance from the centre. The caller frees it. */
uint32_t *centre_order(const struct net *net);
