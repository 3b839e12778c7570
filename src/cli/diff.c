/* `weft diff`: the cables that differ from a saved topology. The file is read with the user's
 * rights. */
#include "base/guid_map.h"
#include "cli/cli.h"
#include "rpc/client.h"
#include "topology/topology.h"

enum side { SAVED, LIVE, SIDES };

struct comparison {
	struct topology *topologies[SIDES];
	uint32_t *matches[SIDES]; /* for each node, the same node on the other side, or NO_INDEX */
	json_t *changes;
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

/* By GUID; then, for what was replaced, by a description that is unique; then by place. */
static void match_nodes(struct comparison *both)
{
	const struct topology *saved = both->topologies[SAVED], *live = both->topologies[LIVE];
	g_autoptr(GHashTable) by_guid = guid_map_new();
	g_autoptr(GHashTable) saved_names = index_descriptions(saved);
	g_autoptr(GHashTable) live_names = index_descriptions(live);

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
			 describe_guid(node->guid), "port", topology->ports[port].number);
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
	else if (rate_of(&live->ports[now]) < rate_of(&saved->ports[port]))
		json_object_update_new(add_change(both, "slowed", SAVED, port),
				       json_pack("{so so}", "old_speed",
						 describe_rate(&saved->ports[port]), "speed",
						 describe_rate(&live->ports[now])));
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
		    !explained[port])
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
		table_cell(table, STYLE_PLAIN, "%s (%s)", near.text, member_text(port, "guid"));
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
		output_line(out, "The fabric is cabled as saved, and no link is slower.");
}

static enum outcome fetch_live(const struct cli *cli, struct topology **live, GError **error)
{
	json_auto_t *result = NULL;
	enum outcome outcome =
		client_call(&(struct client_request){ .socket = cli->socket, .command = "export" },
			    &result, error);

	if (!result)
		return outcome;
	*live = topology_parse("the live fabric", member_text(result, "text"), error);
	return *live ? OUTCOME_OK : OUTCOME_FAILED;
}

static int run_diff(const struct cli *cli, const json_t *arguments)
{
	g_autoptr(GError) error = NULL;
	json_auto_t *result = json_pack("{s[]}", "changes");
	struct comparison both = { .changes = json_object_get(result, "changes") };

	both.topologies[SAVED] = topology_load(argument_text(arguments, "file"), &error);
	if (!both.topologies[SAVED])
		return cli_fail(cli, OUTCOME_USAGE, "%s", error->message);

	enum outcome outcome = fetch_live(cli, &both.topologies[LIVE], &error);

	if (!both.topologies[LIVE]) {
		topology_free(both.topologies[SAVED]);
		return cli_fail(cli, outcome, "%s", error->message);
	}
	for (unsigned side = 0; side < SIDES; side++) {
		both.matches[side] = g_new(uint32_t, both.topologies[side]->node_count);
		for (uint32_t node = 0; node < both.topologies[side]->node_count; node++)
			both.matches[side][node] = NO_INDEX;
	}
	compare(&both);
	for (unsigned side = 0; side < SIDES; side++) {
		topology_free(both.topologies[side]);
		g_free(both.matches[side]);
	}
	cli_print(cli, result, render_diff);
	return json_array_size(both.changes) ? OUTCOME_FAILED : OUTCOME_OK;
}

const struct local_command local_diff = {
	.about = {
		.name = "diff",
		.summary = "Show missing, moved and slowed cables against a saved topology",
		.details = "Exits with 1 if anything differs, and with 2 if the file cannot be read.",
		.example = "diff as-built.topo",
		.arguments = { { "file", ARGUMENT_REQUIRED, "from 'weft export' or ibnetdiscover" } },
	},
	.run = run_diff,
};
