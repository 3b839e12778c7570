/* An order for a fabric that is no tree, which spares the turns that traffic wants. Any thread. */
#pragma once

#include "routing/net.h"

/* Replaces a rooted order by another. */
void demand_order(const struct net *net, uint32_t *rank);
