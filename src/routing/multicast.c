#include "routing/multicast.h"

#include "base/guid_map.h"

/* A switch between a member and the root, with the members at or below it. */
struct fork {
	uint32_t sw;
	uint32_t parent; /* a fork, or NO_INDEX at the root */
	uint32_t children_left;
	uint32_t members, receivers;
};

struct subtree {
	const struct graph *graph;
	const uint8_t *ports;
	GArray *forks;
	GHashTable *fork_of_switch;
	uint32_t members, receivers;
};

static struct fork *fork_at(const struct subtree *subtree, uint32_t index)
{
	return &g_array_index(subtree->forks, struct fork, index);
}

static uint32_t fork_find(struct subtree *subtree, uint32_t sw, bool *added)
{
	uint32_t index = guid_map_get(subtree->fork_of_switch, sw);
	struct fork fork = { .sw = sw, .parent = NO_INDEX };

	*added = index == NO_INDEX;
	if (*added) {
		index = subtree->forks->len;
		g_array_append_val(subtree->forks, fork);
		guid_map_set(subtree->fork_of_switch, sw, index);
	}
	return index;
}

static void add_member(struct subtree *subtree, const struct multicast_member *member)
{
	bool added;
	uint32_t sw = member->sw, index = fork_find(subtree, sw, &added);

	fork_at(subtree, index)->members++;
	fork_at(subtree, index)->receivers += member->receives;
	subtree->members++;
	subtree->receivers += member->receives;
	while (added && subtree->ports[sw] != 0) {
		sw = graph_port(subtree->graph, sw, subtree->ports[sw])->peer;

		uint32_t parent = fork_find(subtree, sw, &added);

		fork_at(subtree, index)->parent = parent;
		fork_at(subtree, parent)->children_left++;
		index = parent;
	}
}

static void add_exit(GArray *exits, uint32_t sw, uint8_t port)
{
	struct multicast_exit exit = { sw, port };

	g_array_append_val(exits, exit);
}

/* A link carries the group in each direction that has a member behind it and a receiver ahead. */
static void climb(const struct subtree *subtree, struct fork *fork, GArray *exits)
{
	while (fork->children_left == 0 && fork->parent != NO_INDEX) {
		struct fork *parent = fork_at(subtree, fork->parent);
		uint8_t port = subtree->ports[fork->sw];

		if (fork->receivers < subtree->receivers)
			add_exit(exits, fork->sw, port);
		if (fork->receivers && fork->members < subtree->members)
			add_exit(exits, parent->sw,
				 graph_port(subtree->graph, fork->sw, port)->peer_port);
		parent->members += fork->members;
		parent->receivers += fork->receivers;
		parent->children_left--;
		fork->parent = NO_INDEX;
		fork = parent;
	}
}

void multicast_tree(const struct routes *routes, uint16_t mlid,
		    const struct multicast_member *members, size_t count, GArray *exits)
{
	const struct graph *graph = routes->graph;

	if (!routes->tree_count)
		return;

	struct subtree subtree = {
		.graph = graph,
		.ports = routes->tree_ports +
			 (size_t)(mlid % routes->tree_count) * graph->switch_count,
		.forks = g_array_new(false, false, sizeof(struct fork)),
		.fork_of_switch = guid_map_new(),
	};

	for (const struct multicast_member *member = members; count--; member++) {
		if (member->sw >= graph->switch_count)
			continue;
		if (member->receives)
			add_exit(exits, member->sw, member->port);
		if (subtree.ports[member->sw] != LFT_DROP)
			add_member(&subtree, member);
	}
	for (uint32_t i = 0; i < subtree.forks->len; i++)
		climb(&subtree, fork_at(&subtree, i), exits);
	g_array_unref(subtree.forks);
	g_hash_table_unref(subtree.fork_of_switch);
}
