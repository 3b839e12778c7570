/* Spanning trees for multicast that add no credit loop to the unicast routes. Any thread. */
#pragma once

#include "routing/cdg.h"

/* Gives the routes the tree that follows a rooted order (see order.h). */
void tree_from_order(const struct net *net, const uint32_t *rank, struct routes *routes);

/* Adds the turns of the routes' trees, as a lane engine must before it fills a lane. */
bool tree_reserve(const struct net *net, const struct routes *routes, struct cdg *cdg);
