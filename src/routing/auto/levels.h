/*
 * Reads a fabric as a fat tree: it finds the leaves from where the hosts are, the levels and planes
 * above them, and an order of the hosts. The answer is usable for any fabric, tree or not. The run
 * that asked owns it, on any thread.
 */
#pragma once

#include "routing/hints.h"
#include "routing/net.h"

struct levels {
	const struct net *net;
	const struct routing_hints *hints;
	bool is_regular; /* a tree whose switches of one level are all alike, at one rate */
	bool is_tree;	 /* few cables join two leaves */

	/* For each node. */
	uint32_t *level; /* 0 for a leaf */
	uint32_t *plane; /* the same for nodes of one level that lie under the same roots */
	uint32_t *rank;	 /* a rooted order that allows the tree's up-then-down routes */

	uint32_t *nodes; /* leaves pod by pod, then the rest plane by plane */
	uint32_t *hosts; /* endpoints in that order, or in that of the order file */
};

/* Borrows both. */
struct levels *levels_find(const struct net *net, const struct routing_hints *hints);
void levels_free(struct levels *levels);

/* Fills in an order like `rank`, but rooted at another node. */
void levels_rank(const struct levels *levels, uint32_t hub, uint32_t *rank);

/* Sets the routes' host order. */
void levels_order_hosts(const struct levels *levels, struct routes *routes);

/* Appends a string for each cable that does not belong in the tree. */
void levels_name_odd_cables(const struct levels *levels, GPtrArray *warnings);
