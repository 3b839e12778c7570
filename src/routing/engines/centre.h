/* The middle of a fabric, as its hosts see it. Any thread. */
#pragma once

#include "routing/net.h"

/*
 * For each node, the sum of its distances to the hosts (to all switches, if there is no host).
 * Returns the first node with the lowest.
 */
uint32_t centre_remoteness(const struct net *net, uint64_t *remoteness);

/*
 * Gives the routes one multicast tree, of shortest paths from the centre. Unless `spanning`, it
 * leaves out the branches that lead to no adapter, whose turns would only be in the way.
 */
void centre_tree(const struct net *net, bool spanning, struct routes *routes);
