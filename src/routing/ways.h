/*
 * The shortest legal next hops towards up to 64 destination nodes, found in one search with a bit
 * for each. Whichever of them each node picks, the resulting routes are legal. One thread at a
 * time.
 */
#pragma once

#include "routing/net.h"

enum { WAYS_BATCH = 64 };

struct ways {
	const struct net *net;
	uint64_t *towards; /* for each channel: bit i is set if it leads towards destination i */

	/* After ways_select: the nodes that have a way, nearest first, the destination leading. */
	uint32_t *nodes;
	uint32_t node_count;
	/* The next hops of nodes[i] are hops[first_hop[i]] up to hops[first_hop[i + 1]]. */
	uint32_t *first_hop;
	uint32_t *hops; /* channels */

	struct ways_search *search; /* private */
};

/* `rank` is borrowed (see order.h), and need not be rooted. NULL allows every turn. */
struct ways *ways_new(const struct net *net, const uint32_t *rank);
void ways_free(struct ways *ways);

/* Searches for up to WAYS_BATCH destinations. */
void ways_find(struct ways *ways, const uint32_t *destinations, unsigned count);

/* Lists the result for one of them, by its position in `destinations`. */
void ways_select(struct ways *ways, unsigned index);
