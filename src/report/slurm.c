#include "report/slurm.h"

#include "base/hostlist.h"
#include "report/describe.h"
#include "report/rails.h"

struct tree {
	const struct fabric *fabric;
	GArray *order;	     /* of nodes */
	uint16_t *levels;    /* by node */
	char **names;	     /* by node: what Slurm calls a switch or a host; NULL if unusable */
	GPtrArray **members; /* by node: a switch's hosts or lower switches, as slots of `names` */
	bool *has_parent;
	bool blocks;
};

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

		if (node->sw != NO_INDEX)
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

/* The leaf of a machine's first rail. A node that is down stays where it was, as Slurm still has
 * it. */
static uint32_t first_leaf(const struct fabric *fabric, const struct machine *machine)
{
	for (uint32_t i = 0; i < machine->adapter_count; i++) {
		uint32_t port = rails_leaf_port(fabric, machine->adapters[i].node);

		if (port != NO_INDEX)
			return fabric->ports[port].node;
	}
	return NO_INDEX;
}

/* The first leaf of most machines on this one, so that one which lacks a rail joins its fellows. */
static uint32_t group_leaf(const struct fabric *fabric, const struct machines *machines,
			   uint32_t leaf)
{
	const struct fabric_node *node = &fabric->nodes[leaf];
	uint32_t firsts[UINT8_MAX];
	unsigned count = 0;

	for (unsigned number = 1; number <= node->info.port_count; number++) {
		uint32_t far = port_far_end(fabric, node->first_port + number);
		const struct machine_adapter *adapter =
			far == NO_INDEX ? NULL
					: machines_adapter(machines, fabric->ports[far].node);

		if (adapter)
			firsts[count++] = first_leaf(fabric, &machines->list[adapter->machine]);
	}
	for (unsigned i = 0; i < count; i++) {
		unsigned votes = 0;

		for (unsigned j = 0; j < count; j++)
			votes += firsts[j] == firsts[i];
		if (2 * votes > count)
			return firsts[i];
	}
	return leaf;
}

static void add_member(struct tree *tree, uint32_t upper, uint32_t lower)
{
	if (!tree->members[upper])
		tree->members[upper] = g_ptr_array_new();
	if (!g_ptr_array_find(tree->members[upper], &tree->names[lower], NULL))
		g_ptr_array_add(tree->members[upper], &tree->names[lower]);
	tree->has_parent[lower] = true;
}

/* Slurm counts a machine once for each leaf that lists it, so only one does. */
static void place_machines(struct tree *tree, GString *left_out)
{
	const struct fabric *fabric = tree->fabric;
	struct machines *machines = machines_new(fabric);

	for (uint32_t i = 0; i < machines->count; i++) {
		const struct machine *machine = &machines->list[i];
		uint32_t leaf = first_leaf(fabric, machine);

		tree->names[machine->adapters[0].node] = g_strdup(machine->name);
		if (leaf != NO_INDEX)
			add_member(tree, group_leaf(fabric, machines, leaf),
				   machine->adapters[0].node);
	}
	for (uint32_t node = 0; node < fabric->node_count; node++)
		if (!machine_name_length(&fabric->nodes[node]) &&
		    node_kind(&fabric->nodes[node]) == ENDPOINT_HOST &&
		    !node_is_replaced(fabric, node))
			g_string_append_printf(
				left_out,
				"# Left out: " GUID_FORMAT
				", whose description does not start with a host name\n",
				fabric->nodes[node].info.node_guid);
	machines_free(machines);
}

static void find_lower_switches(struct tree *tree, uint32_t index)
{
	const struct fabric *fabric = tree->fabric;
	const struct fabric_node *node = &fabric->nodes[index];

	for (unsigned number = 1; number <= node->info.port_count; number++) {
		uint32_t far = port_far_end(fabric, node->first_port + number);
		uint32_t lower = far == NO_INDEX ? index : fabric->ports[far].node;

		if (tree->levels[lower] + 1 == tree->levels[index] && tree->members[lower])
			add_member(tree, index, lower);
	}
}

static void write_switch(GString *out, const char *kind, const char *name, bool of_hosts,
			 GPtrArray *members)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();

	g_ptr_array_sort(members, compare_names);
	g_string_append_printf(out, "%sName=%s %s=", kind, name, of_hosts ? "Nodes" : "Switches");
	for (unsigned i = 0; i < members->len; i++)
		g_ptr_array_add(names, *(char **)members->pdata[i]);
	if (!of_hosts)
		g_ptr_array_add(names, NULL);

	g_autofree char *list =
		of_hosts ? hostlist_compress(names) : g_strjoinv(",", (char **)names->pdata);

	g_string_append_printf(out, "%s\n", list);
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
	write_switch(out, "Switch", "weft-root", false, tops);
}

static void write_levels(struct tree *tree, GString *out)
{
	for (unsigned level = 1, found = 1; found && (level == 1 || !tree->blocks); level++) {
		found = 0;
		for (unsigned i = 0; i < tree->order->len; i++) {
			uint32_t node = g_array_index(tree->order, uint32_t, i);

			if (tree->levels[node] != level)
				continue;
			found++;
			find_lower_switches(tree, node);
			if (tree->members[node])
				write_switch(out, tree->blocks ? "Block" : "Switch",
					     tree->names[node], level == 1, tree->members[node]);
		}
	}
}

static char *format(const struct snapshot *snapshot, bool blocks)
{
	const struct fabric *fabric = &snapshot->fabric;
	g_autoptr(GArray) order = snapshot_nodes(snapshot);
	g_autofree uint16_t *levels = snapshot_levels(snapshot, 0);
	g_autofree char **names = g_new0(char *, fabric->node_count);
	g_autofree GPtrArray **members = g_new0(GPtrArray *, fabric->node_count);
	g_autofree bool *has_parent = g_new0(bool, fabric->node_count);
	struct tree tree = { fabric, order, levels, names, members, has_parent, blocks };
	g_autoptr(GString) left_out = g_string_new(NULL);
	GString *out = g_string_new(NULL);

	g_string_printf(out, "# topology.conf for topology/%s, written by Weft\n",
			blocks ? "block" : "tree");
	name_nodes(&tree);
	place_machines(&tree, left_out);
	write_levels(&tree, out);
	if (!blocks)
		write_root(&tree, out);
	for (uint32_t node = 0; node < fabric->node_count; node++) {
		g_free(names[node]);
		g_clear_pointer(&members[node], g_ptr_array_unref);
	}
	return g_string_free(g_string_append(out, left_out->str), FALSE);
}

char *slurm_format(const struct snapshot *snapshot)
{
	return format(snapshot, false);
}

char *slurm_format_blocks(const struct snapshot *snapshot)
{
	return format(snapshot, true);
}
