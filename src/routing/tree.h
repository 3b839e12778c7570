/*
 * Chooses the spanning tree from which every multicast group takes its links. The tree must add no
 * credit loop to the unicast routes, and a repair keeps as much of the old one as it can. It runs
 * on any thread.
 */
#pragma once

#include "routing/cdg.h"

/* Gives the routes the tree that follows a rooted order (see order.h). */
void tree_from_order(const struct net *net, const uint32_t *rank, struct routes *routes);

/* Adds the turns of the routes' trees, as a VL engine must before it fills a VL. */
bool tree_reserve(const struct net *net, const struct routes *routes, struct cdg *cdg);

/*
 * Gives the routes a tree whose turns `cdg` accepts, and adds them. It keeps the links that remain
 * of the tree of `previous` (may be NULL), and prefers those that lead up in `rank`. On failure
 * neither the routes nor `cdg` change.
 */
bool tree_fit(const struct net *net, const uint32_t *rank, const struct routes *previous,
	      struct cdg *cdg, struct routes *routes);

/* Whether every link of the old trees that still carries packets is in the new ones. */
bool tree_keeps(const struct routes *previous, const struct routes *routes);
