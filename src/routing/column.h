/* One LID's entries on all nodes, and what becomes of a packet from each. One thread at a time. */
#pragma once

#include "routing/net.h"

struct column {
	const struct net *net;
	unsigned lid;
	uint32_t destination; /* the node */
	uint32_t *next;	      /* for each node: a channel, or NO_INDEX */
	uint32_t *depth;      /* channels to the destination, or NO_INDEX if it is not reached */
	uint32_t *arriving;   /* the nodes that reach it, each after the one it forwards to */
	uint32_t arriving_count;
	uint32_t *path; /* scratch */
};

void column_init(struct column *column, const struct net *net);
void column_clear(struct column *column);

/* Reads a LID that has an owner. The destination counts as delivering, whatever its entry says. */
void column_read(struct column *column, const struct lft_set *tables, unsigned lid);

/* Works out `depth` and `arriving` again, after `next` was changed. */
void column_trace(struct column *column);

/* The channel that a node's table gives for a LID, or NO_INDEX. */
static inline uint32_t table_channel(const struct net *net, const struct lft_set *tables,
				     uint32_t node, unsigned lid)
{
	return net_channel(net, node, lft_row_port(lft_set_row(tables, net->nodes[node].sw), lid));
}
