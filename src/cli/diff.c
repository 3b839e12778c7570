/* `weft diff` lists the cables that differ from a file, which it reads with the user's rights. */
#include "base/guid_map.h"
#include "base/text.h"
#include "cli/cabling_plan.h"
#include "cli/cli.h"
#include "fabric/names.h"
#include "fabric/nodes.h"
#include "plan/offline.h"
#include "topology/topology.h"

enum side { SAVED, LIVE, SIDES };

struct comparison {
	struct topology *topologies[SIDES];
	uint32_t *matches[SIDES]; /* for each node, the same node on the other side, or NO_INDEX */
	struct fabric *live;	  /* with the same indices as its topology */
	bool of_plan;
	json_t *result, *changes;
};

/* False if either has a match already, or they cannot be the same node. */
static bool pair(struct comparison *both, uint32_t saved, uint32_t live)
{
	if (saved == NO_INDEX || live == NO_INDEX || both->matches[SAVED][saved] != NO_INDEX ||
	    both->matches[LIVE][live] != NO_INDEX ||
	    both->topologies[SAVED]->nodes[saved].type != both->topologies[LIVE]->nodes[live].type)
		return false;
	both->matches[SAVED][saved] = live;
	both->matches[LIVE][live] = saved;
	return true;
}

static uint32_t match_port(const struct comparison *both, enum side side, uint32_t port)
{
	const struct topology_port *self = &both->topologies[side]->ports[port];
	const struct topology *other = both->topologies[!side];
	uint32_t node = both->matches[side][self->node];

	if (node == NO_INDEX || self->number > other->nodes[node].port_count)
		return NO_INDEX;
	return topology_port(other, node, self->number);
}

/* Where the same port leads on the other side, or NO_INDEX. */
static uint32_t match_peer(const struct comparison *both, enum side side, uint32_t port)
{
	uint32_t match = match_port(both, side, port);

	return match == NO_INDEX ? NO_INDEX : both->topologies[!side]->ports[match].peer;
}

/* From a description to its node, or to NO_INDEX if several share it. */
static GHashTable *index_descriptions(const struct topology *topology)
{
	GHashTable *index = g_hash_table_new(g_str_hash, g_str_equal);

	for (uint32_t node = 0; node < topology->node_count; node++) {
		char *description = topology->nodes[node].description;

		g_hash_table_insert(
			index, description,
			GUINT_TO_POINTER(g_hash_table_contains(index, description) ? 0 : node + 1));
	}
	return index;
}

/* `ibnetdiscover -p` gives no node GUID, so there each port of an adapter is a node of its own. */
static void match_by_port_guid(struct comparison *both)
{
	const struct topology *saved = both->topologies[SAVED], *live = both->topologies[LIVE];
	g_autoptr(GHashTable) owners = guid_map_new();

	for (uint32_t port = 0; port < live->port_count; port++)
		if (live->ports[port].peer != NO_INDEX)
			guid_map_set(owners, live->ports[port].guid, live->ports[port].node);
	for (uint32_t node = 0; node < saved->node_count; node++) {
		uint32_t owner = guid_map_get(owners, saved->nodes[node].guid);

		if (owner == NO_INDEX || live->nodes[owner].type != saved->nodes[node].type ||
		    saved->ports[topology_home_port(saved, node)].guid != saved->nodes[node].guid)
			continue;
		saved->nodes[node].guid = live->nodes[owner].guid;
		both->matches[SAVED][node] = owner;
		both->matches[LIVE][owner] = node;
	}
}

/* By GUID; then, for what was replaced, by a description that is unique; then by place. */
static void match_nodes(struct comparison *both)
{
	const struct topology *saved = both->topologies[SAVED], *live = both->topologies[LIVE];
	g_autoptr(GHashTable) by_guid = guid_map_new();
	g_autoptr(GHashTable) saved_names = index_descriptions(saved);
	g_autoptr(GHashTable) live_names = index_descriptions(live);

	if (!both->of_plan)
		match_by_port_guid(both);
	for (uint32_t node = 0; node < live->node_count; node++)
		guid_map_set(by_guid, live->nodes[node].guid, node);
	for (uint32_t node = 0; node < saved->node_count; node++)
		pair(both, node, guid_map_get(by_guid, saved->nodes[node].guid));
	for (uint32_t node = 0; node < saved->node_count; node++) {
		const char *name = saved->nodes[node].description;

		pair(both, GPOINTER_TO_UINT(g_hash_table_lookup(saved_names, name)) - 1,
		     GPOINTER_TO_UINT(g_hash_table_lookup(live_names, name)) - 1);
	}
	for (bool more = true; more;) {
		more = false;
		for (uint32_t port = 0; port < saved->port_count; port++) {
			uint32_t was = saved->ports[port].peer, is = match_peer(both, SAVED, port);

			if (was != NO_INDEX && is != NO_INDEX)
				more |= pair(both, saved->ports[was].node, live->ports[is].node);
		}
	}
}

static json_t *describe_end(const struct topology *topology, uint32_t port)
{
	const struct topology_node *node = &topology->nodes[topology->ports[port].node];

	return json_pack("{so so si}", "node", describe_text(node->description), "guid",
			 node->guid ? describe_guid(node->guid) : json_null(), "port",
			 topology->ports[port].number);
}

static uint32_t rate_of(const struct topology_port *port)
{
	return link_rate_mbps(port->speed, link_width_lanes(port->width));
}

static json_t *describe_rate(const struct topology_port *port)
{
	return json_sprintf("%ux %s", link_width_lanes(port->width), link_speed_name(port->speed));
}

static json_t *add_change(struct comparison *both, const char *kind, enum side side, uint32_t port)
{
	const struct topology *topology = both->topologies[side];
	uint32_t peer = topology->ports[port].peer;
	json_t *change =
		json_pack("{ss so so*}", "kind", kind, "port", describe_end(topology, port), "peer",
			  peer == NO_INDEX ? NULL : describe_end(topology, peer));

	json_array_append_new(both->changes, change);
	return change;
}

/* `explained` marks the live ports whose cables a saved one accounts for. */
static void compare_cable(struct comparison *both, uint32_t port, bool *explained)
{
	const struct topology *saved = both->topologies[SAVED], *live = both->topologies[LIVE];
	uint32_t peer = saved->ports[port].peer;

	if (match_peer(both, SAVED, port) == NO_INDEX) {
		port = peer;
		peer = saved->ports[port].peer;
	}

	uint32_t now = match_peer(both, SAVED, port);

	if (now == NO_INDEX) {
		add_change(both, "missing", SAVED, peer);
		return;
	}
	explained[now] = explained[live->ports[now].peer] = true;
	if (now != match_port(both, SAVED, peer))
		json_object_set_new(add_change(both, "moved", SAVED, port), "now",
				    describe_end(live, now));
	else if (!both->of_plan && rate_of(&live->ports[now]) < rate_of(&saved->ports[port]))
		json_object_update_new(add_change(both, "slowed", SAVED, port),
				       json_pack("{so so}", "old_speed",
						 describe_rate(&saved->ports[port]), "speed",
						 describe_rate(&live->ports[now])));
}

/* No cable leads to an aggregation node. */
static bool is_internal(const struct fabric *fabric, uint32_t port)
{
	return node_kind(fabric_node_of(fabric, port)) == ENDPOINT_AGGREGATION ||
	       node_kind(fabric_node_of(fabric, fabric->ports[port].peer)) == ENDPOINT_AGGREGATION;
}

static void compare(struct comparison *both)
{
	const struct topology *saved = both->topologies[SAVED], *live = both->topologies[LIVE];
	g_autofree bool *explained = g_new0(bool, live->port_count);

	match_nodes(both);
	for (uint32_t node = 0; node < saved->node_count; node++) {
		uint32_t match = both->matches[SAVED][node], port = saved->nodes[node].first_port;

		if (match == NO_INDEX)
			add_change(both, "gone", SAVED, port);
		else if (live->nodes[match].guid != saved->nodes[node].guid)
			json_object_set_new(add_change(both, "replaced", SAVED, port), "now",
					    describe_end(live, live->nodes[match].first_port));
	}
	for (uint32_t port = 0; port < saved->port_count; port++)
		if (saved->ports[port].peer != NO_INDEX && port < saved->ports[port].peer)
			compare_cable(both, port, explained);
	for (uint32_t port = 0; port < live->port_count; port++)
		if (live->ports[port].peer != NO_INDEX && port < live->ports[port].peer &&
		    !explained[port] && !(both->of_plan && is_internal(both->live, port)))
			add_change(both, "new", LIVE, port);
}

static void render_change(const json_t *change, struct table *table)
{
	const char *kind = member_text(change, "kind");
	const json_t *port = json_object_get(change, "port"), *now = json_object_get(change, "now");
	struct label near = show_port(port), far = show_port(json_object_get(change, "peer"));

	table_cell(table, strcmp(kind, "new") == 0 ? STYLE_PLAIN : STYLE_WARNING, "%s", kind);
	if (strcmp(kind, "replaced") == 0)
		table_cell(table, STYLE_PLAIN, "%s (%s) by %s (%s)", near.text,
			   member_text(port, "guid"), show_port(now).text,
			   member_text(now, "guid"));
	else if (strcmp(kind, "gone") == 0)
		table_cell(table, STYLE_PLAIN, "%s (%s)", near.text,
			   *member_text(port, "guid") ? member_text(port, "guid")
						      : "no node has that name");
	else if (now)
		table_cell(table, STYLE_PLAIN, "%s led to %s, and now leads to %s", near.text,
			   far.text, show_port(now).text);
	else if (*member_text(change, "speed"))
		table_cell(table, STYLE_PLAIN, "%s to %s, from %s to %s", near.text, far.text,
			   member_text(change, "old_speed"), member_text(change, "speed"));
	else
		table_cell(table, STYLE_PLAIN, "%s to %s", near.text, far.text);
	table_end_row(table);
}

static void render_diff(const json_t *result, struct output *out)
{
	const json_t *changes = json_object_get(result, "changes");
	struct table *table = table_new(NULL);

	FOR_ITEMS(change, changes)
		render_change(change, table);
	table_finish(table, out);
	if (!json_array_size(changes))
		output_line(out, member_flag(result, "of_plan")
					 ? "The cables are as planned."
					 : "The fabric is cabled as saved, and no link is slower.");
}

static json_t *ask(const struct cli *cli, const char *command, GError **error)
{
	json_t *result = NULL;

	cli_call(cli, (struct client_request){ .command = command }, &result, error);
	return result;
}

/* The topology has the devices' own descriptions, and the daemon may know them by other names. */
static bool fetch_live(const struct cli *cli, struct comparison *both, GError **error)
{
	json_auto_t *exported = ask(cli, "export", error);
	json_auto_t *listed = exported ? ask(cli, "nodes", error) : NULL;

	if (listed)
		both->topologies[LIVE] =
			topology_parse("the live fabric", member_text(exported, "text"), error);
	if (!both->topologies[LIVE] ||
	    !(both->live = offline_fabric(both->topologies[LIVE], 0, error)))
		return false;
	if (json_object_get(exported, "standby"))
		json_object_set(both->result, "standby", json_object_get(exported, "standby"));
	FOR_ITEMS(node, json_object_get(listed, "nodes")) {
		uint32_t index = fabric_find_node(
			both->live, g_ascii_strtoull(member_text(node, "guid"), NULL, 0));

		if (index != NO_INDEX)
			fabric_set_name(both->live, index, member_text(node, "name"));
	}
	return true;
}

/* A node that was replaced has another GUID on each side, and its name means both. */
static void want_nodes(const struct comparison *both, enum side side, const GArray *targets,
		       GHashTable *guids)
{
	for (unsigned i = 0; i < targets->len; i++) {
		uint32_t node = g_array_index(targets, struct target, i).node;
		uint32_t match = both->matches[side][node];

		guid_map_set(guids, both->topologies[side]->nodes[node].guid, 0);
		if (match != NO_INDEX)
			guid_map_set(guids, both->topologies[!side]->nodes[match].guid, 0);
	}
}

static bool want_saved(const struct comparison *both, GPtrArray *names, GHashTable *guids,
		       GError **error)
{
	struct fabric *saved = offline_fabric(both->topologies[SAVED], 0, error);

	g_ptr_array_add(names, NULL);

	g_autoptr(GArray) targets =
		saved ? names_find(saved, (const char **)names->pdata, NAMING_LOOSE, error) : NULL;

	if (targets)
		want_nodes(both, SAVED, targets, guids);
	g_clear_pointer(&saved, fabric_free);
	return targets != NULL;
}

/* What only a plan has is known by its name alone, which for a machine begins its adapters'. */
static bool want_planned(const struct topology *plan, const char *name, GHashTable *descriptions,
			 GError **error)
{
	size_t length = strlen(name);
	bool found = false;

	for (uint32_t node = 0; node < plan->node_count; node++) {
		const char *description = plan->nodes[node].description;

		if (plan->nodes[node].guid || g_ascii_strncasecmp(description, name, length) != 0 ||
		    (description[length] && description[length] != ' '))
			continue;
		g_hash_table_add(descriptions, text_printable(description, strlen(description)));
		found = true;
	}
	return found || error_set_code(error, ERROR_NOT_FOUND,
				       "no node '%s' is in the fabric or in the plan", name);
}

static bool touches(const json_t *change, GHashTable *guids, GHashTable *descriptions)
{
	static const char *const ends[] = { "port", "peer", "now" };

	for (unsigned i = 0; i < G_N_ELEMENTS(ends); i++) {
		const json_t *end = json_object_get(change, ends[i]);
		uint64_t guid = g_ascii_strtoull(member_text(end, "guid"), NULL, 0);

		if (guid ? guid_map_get(guids, guid) != NO_INDEX
			 : g_hash_table_contains(descriptions, member_text(end, "node")))
			return true;
	}
	return false;
}

/* Drops the changes that touch none of the named nodes, which may be live or only in the file. */
static bool narrow(struct comparison *both, const char *const *words, GError **error)
{
	g_autoptr(GHashTable) guids = guid_map_new();
	g_autoptr(GHashTable) descriptions =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GPtrArray) unseen = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GArray) targets = names_find_seen(both->live, words, NAMING_LOOSE, unseen, error);

	if (!targets || (!both->of_plan && unseen->len && !want_saved(both, unseen, guids, error)))
		return false;
	for (unsigned i = 0; both->of_plan && i < unseen->len; i++)
		if (!want_planned(both->topologies[SAVED], unseen->pdata[i], descriptions, error))
			return false;
	want_nodes(both, LIVE, targets, guids);
	for (size_t i = json_array_size(both->changes); i-- > 0;)
		if (!touches(json_array_get(both->changes, i), guids, descriptions))
			json_array_remove(both->changes, i);
	return true;
}

static int diff(const struct cli *cli, const json_t *arguments, struct comparison *both)
{
	const char *file = argument_text(arguments, "file");
	g_autofree const char **words = argument_words(arguments, "node");
	g_autoptr(GError) error = NULL;

	both->of_plan = g_regex_match_simple("\\.[ct]sv$", file, G_REGEX_CASELESS | G_REGEX_RAW, 0);
	if (!both->of_plan && !(both->topologies[SAVED] = topology_load(file, &error)))
		return cli_fail(cli, OUTCOME_USAGE, "%s", error->message);
	if (!fetch_live(cli, both, &error))
		return cli_fail_with(cli, error);
	if (both->of_plan &&
	    !(both->topologies[SAVED] = cabling_plan_read(file, both->live, &error)))
		return cli_fail(cli, OUTCOME_USAGE, "%s", error->message);
	for (unsigned side = 0; side < SIDES; side++) {
		both->matches[side] = g_new(uint32_t, both->topologies[side]->node_count);
		for (uint32_t node = 0; node < both->topologies[side]->node_count; node++)
			both->matches[side][node] = NO_INDEX;
	}
	compare(both);
	if (words && !narrow(both, words, &error))
		return cli_fail_with(cli, error);
	if (both->of_plan)
		json_object_set_new(both->result, "of_plan", json_true());
	cli_print(cli, both->result, render_diff);
	return json_array_size(both->changes) ? OUTCOME_FAILED : OUTCOME_OK;
}

static int run_diff(const struct cli *cli, const json_t *arguments)
{
	json_auto_t *result = json_pack("{s[]}", "changes");
	struct comparison both = { .result = result,
				   .changes = json_object_get(result, "changes") };
	int status = diff(cli, arguments, &both);

	for (unsigned side = 0; side < SIDES; side++) {
		g_clear_pointer(&both.topologies[side], topology_free);
		g_free(both.matches[side]);
	}
	g_clear_pointer(&both.live, fabric_free);
	return status;
}

const struct local_command local_diff = {
	.about = {
		.name = "diff",
		.summary = "Show missing, moved and slowed cables against a saved topology or a plan",
		.details = "Exits with 1 if anything differs, and with 2 if the file cannot be read.",
		.example = "diff plan.csv 'leaf[1-8]'",
		.arguments = { { "file", ARGUMENT_REQUIRED, "from 'weft export' or ibnetdiscover, or a cabling plan named *.csv" },
			       { "node", ARGUMENT_ANY_NAMES, "only the cables of these switches or hosts" } },
	},
	.run = run_diff,
};
