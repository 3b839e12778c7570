#include "routing/column.h"

#define UNSEEN (NO_INDEX - 1)

void column_init(struct column *column, const struct net *net)
{
	*column = (struct column){
		.net = net,
		.next = g_new(uint32_t, net->node_count),
		.depth = g_new(uint32_t, net->node_count),
		.arriving = g_new(uint32_t, net->node_count),
		.path = g_new(uint32_t, net->node_count),
	};
}

void column_clear(struct column *column)
{
	g_free(column->next);
	g_free(column->depth);
	g_free(column->arriving);
	g_free(column->path);
}

void column_read(struct column *column, const struct lft_set *tables, unsigned lid)
{
	const struct net *net = column->net;

	column->lid = lid;
	column->destination = net->node_of_switch[net_owner(net, lid)->sw];
	for (uint32_t node = 0; node < net->node_count; node++)
		column->next[node] = table_channel(net, tables, node, lid);
	column->next[column->destination] = NO_INDEX;
	column_trace(column);
}

void column_trace(struct column *column)
{
	const struct net *net = column->net;
	uint32_t *depth = column->depth, count = 0;

	for (uint32_t node = 0; node < net->node_count; node++)
		depth[node] = column->next[node] == NO_INDEX ? NO_INDEX : UNSEEN;
	depth[column->destination] = 0;
	column->arriving[count++] = column->destination;
	for (uint32_t start = 0; start < net->node_count; start++) {
		uint32_t node = start, length = 0;

		for (; depth[node] == UNSEEN; node = net->channels[column->next[node]].to) {
			depth[node] = NO_INDEX;
			column->path[length++] = node;
		}
		for (uint32_t hops = depth[node]; hops != NO_INDEX && length;) {
			node = column->path[--length];
			depth[node] = ++hops;
			column->arriving[count++] = node;
		}
	}
	column->arriving_count = count;
}
