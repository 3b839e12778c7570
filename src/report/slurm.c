#include "report/slurm.h"

#include "fabric/machines.h"
#include "report/describe.h"

struct tree {
	const struct fabric *fabric;
	GArray *order;	     /* of nodes */
	uint16_t *levels;    /* by node */
	char **names;	     /* by node: what Slurm calls a switch or a host; NULL if unusable */
	GPtrArray **members; /* by node: a switch's hosts or lower switches, as slots of `names` */
	bool *has_parent;
};

static char *host_name(const struct fabric_node *node)
{
	return machine_name_length(node) ? g_strndup(node->name, machine_name_length(node)) : NULL;
}

static char *switch_name(const struct fabric_node *node)
{
	size_t length;
	const char *given = node_given_name(node->name, &length);

	return g_strndup(given, strspn(given, HOST_NAME_CHARACTERS) == length ? length : 0);
}

/* A switch whose description is no name, or not its alone, goes by its GUID. */
static void name_nodes(struct tree *tree)
{
	g_autoptr(GHashTable) shared = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (unsigned i = 0; i < tree->order->len; i++) {
		const struct fabric_node *node =
			&tree->fabric->nodes[g_array_index(tree->order, uint32_t, i)];
		char *name = node->sw == NO_INDEX ? NULL : switch_name(node);

		if (name)
			g_hash_table_insert(
				shared, name,
				GINT_TO_POINTER(!*name || g_hash_table_contains(shared, name)));
	}
	for (unsigned i = 0; i < tree->order->len; i++) {
		uint32_t index = g_array_index(tree->order, uint32_t, i);
		const struct fabric_node *node = &tree->fabric->nodes[index];
		g_autofree char *name = switch_name(node);

		if (node_kind(node) == ENDPOINT_HOST)
			tree->names[index] = host_name(node);
		else if (node->sw != NO_INDEX)
			tree->names[index] =
				g_hash_table_lookup(shared, name)
					? g_strdup_printf("sw-%016" PRIx64, node->info.node_guid)
					: g_strdup(name);
	}
}

static int compare_names(gconstpointer a, gconstpointer b)
{
	return strverscmp(**(char **const *)a, **(char **const *)b);
}

static gboolean same_name(gconstpointer a, gconstpointer b)
{
	return strcmp(*(char *const *)a, *(char *const *)b) == 0;
}

/* Nodes that are down for now stay where they were last seen, as Slurm still has them. */
static void find_members(struct tree *tree, uint32_t index)
{
	const struct fabric *fabric = tree->fabric;
	const struct fabric_node *node = &fabric->nodes[index];
	GPtrArray *members = g_ptr_array_new();

	for (unsigned number = 1; number <= node->info.port_count; number++) {
		uint32_t far = port_far_end(fabric, node->first_port + number);
		uint32_t lower = far == NO_INDEX ? index : fabric->ports[far].node;

		if (tree->levels[lower] + 1 != tree->levels[index] || !tree->names[lower] ||
		    (tree->levels[lower] && !tree->members[lower]) ||
		    g_ptr_array_find_with_equal_func(members, &tree->names[lower], same_name, NULL))
			continue;
		g_ptr_array_add(members, &tree->names[lower]);
		tree->has_parent[lower] = true;
	}
	g_ptr_array_sort(members, compare_names);
	if (members->len)
		tree->members[index] = members;
	else
		g_ptr_array_unref(members);
}

static void write_switch(GString *out, const char *name, const char *key, const GPtrArray *members)
{
	g_string_append_printf(out, "SwitchName=%s %s=", name, key);
	for (unsigned i = 0; i < members->len; i++)
		g_string_append_printf(out, "%s%s", i ? "," : "", *(char **)members->pdata[i]);
	g_string_append_c(out, '\n');
}

static unsigned count_leaves(const struct tree *tree, uint32_t top, uint32_t *visited)
{
	g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	unsigned leaves = 0;

	g_array_append_val(stack, top);
	for (unsigned i = 0; i < stack->len; i++) {
		uint32_t node = g_array_index(stack, uint32_t, i);

		leaves += tree->levels[node] == 1;
		for (unsigned j = 0; tree->levels[node] > 1 && j < tree->members[node]->len; j++) {
			uint32_t lower = (char **)tree->members[node]->pdata[j] - tree->names;

			if (visited[lower] != top + 1)
				g_array_append_val(stack, lower);
			visited[lower] = top + 1;
		}
	}
	return leaves;
}

/* Slurm starts no job across hosts that share no switch, as on a torus or a dragonfly. */
static void write_root(const struct tree *tree, GString *out)
{
	g_autoptr(GPtrArray) tops = g_ptr_array_new();
	g_autofree uint32_t *visited = g_new0(uint32_t, tree->fabric->node_count);
	unsigned leaves = 0, most = 0;

	for (unsigned i = 0; i < tree->order->len; i++) {
		uint32_t node = g_array_index(tree->order, uint32_t, i);

		if (!tree->members[node])
			continue;
		leaves += tree->levels[node] == 1;
		if (tree->has_parent[node])
			continue;

		unsigned below = count_leaves(tree, node, visited);

		most = MAX(most, below);
		g_ptr_array_add(tops, &tree->names[node]);
	}
	if (most == leaves)
		return;
	g_string_append(out, "# No real switch is above all the others, so this one is made up.\n");
	write_switch(out, "weft-root", "Switches", tops);
}

static void write_levels(struct tree *tree, GString *out)
{
	for (unsigned level = 1, found = 1; found; level++) {
		found = 0;
		for (unsigned i = 0; i < tree->order->len; i++) {
			uint32_t node = g_array_index(tree->order, uint32_t, i);

			if (tree->levels[node] != level)
				continue;
			found++;
			find_members(tree, node);
			if (tree->members[node])
				write_switch(out, tree->names[node],
					     level == 1 ? "Nodes" : "Switches",
					     tree->members[node]);
		}
	}
}

char *slurm_format(const struct snapshot *snapshot)
{
	const struct fabric *fabric = &snapshot->fabric;
	g_autoptr(GArray) order = snapshot_nodes(snapshot);
	g_autofree uint16_t *levels = snapshot_levels(snapshot, 0);
	g_autofree char **names = g_new0(char *, fabric->node_count);
	g_autofree GPtrArray **members = g_new0(GPtrArray *, fabric->node_count);
	g_autofree bool *has_parent = g_new0(bool, fabric->node_count);
	struct tree tree = { fabric, order, levels, names, members, has_parent };
	GString *out = g_string_new("# topology.conf for topology/tree, written by Weft\n");

	name_nodes(&tree);
	write_levels(&tree, out);
	write_root(&tree, out);
	for (uint32_t node = 0; node < fabric->node_count; node++) {
		if (!names[node] && node_kind(&fabric->nodes[node]) == ENDPOINT_HOST &&
		    !node_is_replaced(fabric, node))
			g_string_append_printf(
				out,
				"# Left out: " GUID_FORMAT
				", whose description does not start with a host name\n",
				fabric->nodes[node].info.node_guid);
		g_free(names[node]);
		g_clear_pointer(&members[node], g_ptr_array_unref);
	}
	return g_string_free(out, FALSE);
}
