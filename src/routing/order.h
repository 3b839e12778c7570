/*
 * The up/down turn rule. A rank for each node, all distinct, makes every channel lead up (to a
 * lower rank) or down. Routes that never go up after going down cannot form a credit loop.
 *
 * An order is rooted if every node but one has a channel that leads up. Then every pair of nodes
 * has a legal route, and any choice of one such channel for each node is a legal multicast tree.
 */
#pragma once

#include "routing/turns.h"

static inline bool order_leads_up(const struct net *net, const uint32_t *rank, uint32_t channel)
{
	return rank[net->channels[channel].to] < rank[net->channels[channel].from];
}

static inline bool order_allows(const struct net *net, const uint32_t *rank, uint32_t in,
				uint32_t out)
{
	return order_leads_up(net, rank, in) || !order_leads_up(net, rank, out);
}

/* The nodes in order of rising `key`, then of GUID. The caller frees the array. */
uint32_t *order_sort(const struct net *net, const uint32_t *key);

/* Sorts a list of all nodes by rising `key`, keeping the order of equals. */
void order_resort(const struct net *net, const uint32_t *key, uint32_t *nodes);

/* Ranks in the order of order_sort. The caller frees them. */
uint32_t *order_by_key(const struct net *net, const uint32_t *key);

/* Makes an order rooted, by moving each node that has no way up to just after a neighbour. */
void order_make_rooted(const struct net *net, uint32_t *rank);

uint64_t order_count_forbidden(const struct turns *turns, const uint32_t *rank);

struct turn_weights {
	uint64_t (*of)(const void *data, uint32_t in, uint32_t out);
	const void *data;
};

/*
 * A rooted order that forbids little weight. It is built from the bottom: the lowest of the nodes
 * that are left is the one whose turns between the others weigh least. `rank` settles ties.
 */
void order_by_weight(const struct net *net, const struct turn_weights *weights, uint32_t *rank);

/* Changes a rooted order, if need be, into one that allows as many of the turns as it can find. */
void order_fit(const struct net *net, const struct turns *turns, uint32_t *rank);
