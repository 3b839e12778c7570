/* `weft drain` and `weft undrain`. */
#include "control/commands.h"
#include "control/operator/describe.h"
#include "control/operator/snapshot.h"
#include "routing/walk.h"
#include "sm/sm.h"

enum { NAMES_SHOWN = 5 };

/* A switch's port 0 stands for the switch, and any other port for its link. */
static uint32_t subject(const struct snapshot *snapshot)
{
	return names_port(&snapshot->fabric, &g_array_index(snapshot->targets, struct target, 0));
}

static bool may_cross(const struct snapshot *snapshot, uint32_t port, uint32_t removed)
{
	const struct fabric *fabric = &snapshot->fabric;
	const uint32_t ends[] = { port, fabric->ports[port].peer };

	if (ends[1] == NO_INDEX)
		return false;
	for (unsigned i = 0; i < G_N_ELEMENTS(ends); i++) {
		uint32_t owner = fabric_end_port(fabric, ends[i]);

		if (ends[i] == removed || owner == removed || snapshot->drained[ends[i]] ||
		    snapshot->drained[owner])
			return false;
	}
	return true;
}

/* The end ports that the manager reaches with `removed` and all that is drained unplugged. */
static bool *reach(const struct snapshot *snapshot, uint32_t removed)
{
	const struct fabric *fabric = &snapshot->fabric;
	bool *reached = g_new0(bool, fabric->port_count);
	g_autoptr(GArray) queue = g_array_new(FALSE, FALSE, sizeof(uint32_t));

	reached[fabric->own_port] = true;
	g_array_append_vals(queue, &fabric->own_port, 1);
	for (unsigned i = 0; i < queue->len; i++) {
		uint32_t first = g_array_index(queue, uint32_t, i);
		const struct fabric_node *node = fabric_node_of(fabric, first);
		uint32_t last = first + (node->sw == NO_INDEX ? 0 : node->info.port_count);

		for (uint32_t port = first; port <= last; port++) {
			if (!may_cross(snapshot, port, removed))
				continue;

			uint32_t next = fabric_end_port(fabric, fabric->ports[port].peer);

			if (!reached[next])
				g_array_append_val(queue, next);
			reached[next] = true;
		}
	}
	return reached;
}

static bool is_host_port(const struct snapshot *snapshot, uint32_t port)
{
	enum endpoint_kind kind = node_kind(fabric_node_of(&snapshot->fabric, port));

	return snapshot->in_service[port] && (kind == ENDPOINT_HOST || kind == ENDPOINT_ROUTER);
}

/* The hosts that unplugging the subject would cut off, beyond those that other drains would. */
static json_t *find_cut_off(struct snapshot *snapshot)
{
	const struct fabric *fabric = &snapshot->fabric;
	uint32_t port = subject(snapshot), peer = fabric->ports[port].peer;
	g_autofree bool *after = reach(snapshot, port);
	json_t *hosts = json_array();

	snapshot->drained[port] = false;
	if (peer != NO_INDEX)
		snapshot->drained[peer] = false;

	g_autofree bool *before = reach(snapshot, NO_INDEX);

	for (uint32_t host = 0; host < fabric->port_count; host++)
		if (before[host] && !after[host] && is_host_port(snapshot, host))
			json_array_append_new(hosts, describe_port(fabric, host));
	return hosts;
}

/* Follows one LID from every leaf, each switch once, and counts the hops that use `port`. */
static unsigned uses_by_hosts(const struct snapshot *snapshot, const GArray *leaves, unsigned lid,
			      uint32_t port, uint16_t *visited)
{
	const struct fabric *fabric = &snapshot->fabric;
	unsigned uses = 0;

	for (unsigned i = 0; i < leaves->len; i++) {
		struct walk walk =
			walk_start(snapshot->routes, g_array_index(leaves, uint32_t, i), 0, lid);

		while (walk_next(&walk) && visited[walk.sw] != lid) {
			const struct fabric_node *node =
				&fabric->nodes[fabric->switches[walk.sw].node];
			uint32_t out = node->first_port + walk.output,
				 peer = fabric->ports[out].peer;

			visited[walk.sw] = lid;
			uses += peer != NO_INDEX &&
				(out == port || peer == port || node->first_port == port);
		}
	}
	return uses;
}

/*
 * How many hosts' LIDs are still reached from some host through the subject. Management packets
 * to and from a drained switch must go on using its links, and do not count.
 */
static uint64_t count_routes(const struct snapshot *snapshot)
{
	uint32_t port = subject(snapshot);
	const struct graph *graph = snapshot->routes->graph;
	g_autofree uint16_t *visited = g_new0(uint16_t, graph->switch_count);
	g_autofree bool *is_leaf = g_new0(bool, graph->switch_count);
	g_autoptr(GArray) leaves = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	uint64_t count = 0;

	for (uint32_t i = 0; i < graph->endpoint_count; i++) {
		const struct graph_endpoint *host = &graph->endpoints[i];

		if (host->kind <= ENDPOINT_ROUTER && host->sw != NO_INDEX && !is_leaf[host->sw]) {
			is_leaf[host->sw] = true;
			g_array_append_vals(leaves, &host->sw, 1);
		}
	}
	for (unsigned lid = 1; lid <= graph->lid_top; lid++) {
		uint32_t endpoint = graph->endpoint_of_lid[lid];

		if (endpoint != NO_INDEX && graph->endpoints[endpoint].kind <= ENDPOINT_ROUTER)
			count += uses_by_hosts(snapshot, leaves, lid, port, visited) > 0;
	}
	return count;
}

static json_t *describe_subject(const struct snapshot *snapshot)
{
	const struct fabric *fabric = &snapshot->fabric;
	uint32_t port = subject(snapshot);

	return json_pack("{so so sI}", "port", describe_port(fabric, port), "peer",
			 describe_port(fabric, port_far_end(fabric, port)), "routes",
			 (json_int_t)(snapshot->routes ? count_routes(snapshot) : 0));
}

static json_t *report_drained(struct snapshot *snapshot)
{
	json_t *result = describe_subject(snapshot), *cut_off = find_cut_off(snapshot);
	bool forced = argument_flag(snapshot->arguments, "force") && json_array_size(cut_off);
	bool safe = snapshot->subnet_up && snapshot->tables_installed &&
		    !json_array_size(cut_off) && !member_integer(result, "routes");

	snapshot->bad_news = !safe && !(forced && snapshot->tables_installed);
	json_object_update_new(result, json_pack("{sb sb so}", "safe", safe, "installed",
						 snapshot->tables_installed, "cut_off", cut_off));
	return result;
}

static void after_drain(struct call *call)
{
	snapshot_retake(call);
	snapshot_run(call, report_drained, snapshot_answer);
}

static void refuse_drain(struct call *call, const json_t *cut_off)
{
	g_autoptr(GString) names = g_string_new(NULL);
	size_t count = json_array_size(cut_off);

	for (size_t i = 0; i < MIN(count, NAMES_SHOWN); i++)
		g_string_append_printf(names, "%s%s", i ? ", " : "",
				       show_port(json_array_get(cut_off, i)).text);
	call_fail(call,
		  "unplugging it would cut %zu host%s off from the manager (%s%s); "
		  "nothing was changed, and --force drains it anyway",
		  count, plural((int64_t)count), names->str, count > NAMES_SHOWN ? ", ..." : "");
}

/* Takes a snapshot of the one thing that is named, if this manager can change it. */
static struct snapshot *begin(struct call *call)
{
	struct target target;

	if (!snapshot_needs_master(call) || !names_find_one(call, "node", NAMING_EXACT, &target))
		return NULL;
	return snapshot_take(call, 0);
}

static void after_check(struct call *call)
{
	struct snapshot *snapshot = call->state;

	if (json_array_size(snapshot->result) && !argument_flag(call->arguments, "force"))
		refuse_drain(call, snapshot->result);
	else
		call_await_ticket(call, sm_drain(call->host->sm, subject(snapshot), true),
				  after_drain);
}

static void handle_drain(struct call *call)
{
	if (begin(call))
		snapshot_run(call, find_cut_off, after_check);
}

static void show_subject(const json_t *result, struct output *out)
{
	const json_t *port = json_object_get(result, "port"),
		     *peer = json_object_get(result, "peer");

	output_text(out, STYLE_PLAIN, "%s %s%s%s",
		    member_integer(port, "port") ? "The link" : "Switch", show_port(port).text,
		    json_is_object(peer) ? " to " : "", show_port(peer).text);
}

static void render_drain(const json_t *result, struct output *out)
{
	const json_t *cut_off = json_object_get(result, "cut_off");

	show_subject(result, out);
	output_text(out, STYLE_PLAIN, " is drained");
	if (member_flag(result, "safe"))
		output_text(out, STYLE_GOOD, ": it is safe to unplug.");
	else if (!member_flag(result, "installed"))
		output_text(out, STYLE_BAD,
			    ", but some switch has not taken the new routes; see 'weft status'.");
	else if (json_array_size(cut_off))
		output_text(out, STYLE_WARNING, " as far as it can be. Unplugging it cuts off:");
	else
		output_text(out, STYLE_BAD,
			    ", but the routes to %" PRId64
			    " hosts' LIDs still use it; see 'weft status'.",
			    member_integer(result, "routes"));
	output_end_line(out);
	FOR_ITEMS(host, cut_off)
		output_line(out, "  %s", show_port(host).text);
}

const struct command command_drain = {
	.name = "drain",
	.summary = "Move traffic off a switch or a link, and return when it is safe to unplug",
	.details = "A drain lasts across restarts, until 'weft undrain'. Exits with 1 if it is\n"
		   "refused, or if traffic still crosses what was drained.",
	.example = "drain spine3:17",
	.arguments = { { "node", ARGUMENT_REQUIRED, "a switch, or NODE:PORT for a link" },
		       { "force", ARGUMENT_FLAG, "even if unplugging it would cut hosts off" } },
	.changes = true,
	.handle = handle_drain,
	.render = render_drain,
};

static json_t *report_undrained(struct snapshot *snapshot)
{
	json_t *result = describe_subject(snapshot);
	uint32_t port = subject(snapshot);

	snapshot->bad_news = !snapshot->tables_installed;
	json_object_update_new(result, json_pack("{sb sb}", "installed", snapshot->tables_installed,
						 "present", snapshot->fabric.ports[port].known));
	return result;
}

static void after_undrain(struct call *call)
{
	snapshot_retake(call);
	snapshot_run(call, report_undrained, snapshot_answer);
}

static void handle_undrain(struct call *call)
{
	struct snapshot *snapshot = begin(call);

	if (!snapshot)
		return;

	uint32_t port = subject(snapshot);
	const uint32_t ends[] = { port, port_far_end(&snapshot->fabric, port) };
	uint64_t ticket = 0;

	for (unsigned i = 0; i < G_N_ELEMENTS(ends); i++)
		if (ends[i] != NO_INDEX && snapshot->drained[ends[i]])
			ticket = sm_drain(call->host->sm, ends[i], false);
	if (ticket)
		call_await_ticket(call, ticket, after_undrain);
	else
		call_fail(call, "'%s' is not drained; 'weft status' lists what is",
			  argument_text(call->arguments, "node"));
}

static void render_undrain(const json_t *result, struct output *out)
{
	show_subject(result, out);
	if (!member_flag(result, "installed"))
		output_line(out,
			    " is no longer drained, but some switch has not taken the new routes.");
	else if (!member_flag(result, "present"))
		output_line(out, " is no longer drained. It is not in the fabric now.");
	else
		output_line(out, " is back in use, and carries routes to %" PRId64 " hosts' LIDs.",
			    member_integer(result, "routes"));
}

const struct command command_undrain = {
	.name = "undrain",
	.summary = "Let a drained switch or link carry traffic, and return when it does",
	.example = "undrain spine3:17",
	.arguments = { { "node", ARGUMENT_REQUIRED, "a switch, or NODE:PORT for a link" } },
	.changes = true,
	.handle = handle_undrain,
	.render = render_undrain,
};
