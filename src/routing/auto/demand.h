/*
 * Finds an up/down order for a fabric that is no tree. Any order forbids some turns; this one
 * forbids those that shortest paths want least. It runs on any thread.
 */
#pragma once

#include "routing/net.h"

/* Replaces a rooted order by another. */
void demand_order(const struct net *net, uint32_t *rank);
