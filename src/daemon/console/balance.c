/* These console commands show how routes are spread. They read every table, so they run as jobs. */
#include "base/text.h"
#include "daemon/console/console.h"
#include "plan/graph_build.h"

struct balance {
	struct routes *routes;
	struct graph *graph; /* theirs, with today's names */
	uint64_t only_guid;  /* of one switch, or 0 */
	bool verbose;
	bool by_lid;
	GString *text;
};

static bool is_host(const struct graph *graph, uint32_t endpoint)
{
	return endpoint != NO_INDEX && graph->endpoints[endpoint].kind != ENDPOINT_SWITCH;
}

static bool is_isl(const struct graph *graph, uint32_t sw, unsigned port)
{
	return port <= graph->switches[sw].port_count &&
	       graph_port(graph, sw, port)->cabled != NO_INDEX;
}

static void write_heading(const struct graph_switch *sw, const char *lead, struct output *out)
{
	output_line(out, "%s: " GUID_FORMAT " (%s)", lead, sw->guid, sw->name);
}

/* How many hosts' LIDs leave by each link to another switch. */
static void write_switch_balance(const struct balance *balance, uint32_t sw, struct output *out)
{
	const struct graph *graph = balance->graph;
	unsigned counts[LFT_DROP + 1] = { 0 }, least = UINT_MAX, most = 0;

	for (unsigned lid = 1; lid <= graph->lid_top; lid++)
		counts[routes_port(balance->routes, sw, lid)] +=
			is_host(graph, graph->endpoint_of_lid[lid]);
	for (unsigned port = 1; port < LFT_DROP; port++) {
		if (is_isl(graph, sw, port)) {
			least = MIN(least, counts[port]);
			most = MAX(most, counts[port]);
		}
	}

	bool unbalanced = most > least && most - least > 1;

	if (!unbalanced && !balance->verbose)
		return;
	write_heading(&graph->switches[sw], unbalanced ? "Unbalanced Switch" : "Switch", out);
	for (unsigned port = 1; port < LFT_DROP; port++)
		if (is_isl(graph, sw, port))
			output_line(out, "Port %u: %u", port, counts[port]);
}

/* Higher in a tree there is often only one way to a host. */
static bool is_leaf_with_a_choice(const struct graph *graph, uint32_t sw)
{
	unsigned hosts = 0, isls = 0;

	for (unsigned port = 1; port <= graph->switches[sw].port_count; port++) {
		uint32_t endpoint = graph_port(graph, sw, port)->endpoint;

		hosts += endpoint != NO_INDEX && graph->endpoints[endpoint].kind == ENDPOINT_HOST;
		isls += is_isl(graph, sw, port);
	}
	return hosts && isls > 1;
}

/* Hosts with several LIDs that all leave by one link, though their paths should differ. */
static void write_lid_balance(const struct balance *balance, uint32_t sw, struct output *out)
{
	const struct graph *graph = balance->graph;

	if (!is_leaf_with_a_choice(graph, sw))
		return;
	for (uint32_t i = 0; i < graph->endpoint_count; i++) {
		const struct graph_endpoint *host = &graph->endpoints[i];
		unsigned port = routes_port(balance->routes, sw, host->lid), same = 1;

		while (same < 1U << host->lmc &&
		       routes_port(balance->routes, sw, host->lid + same) == port)
			same++;
		if (host->lmc && same == 1U << host->lmc && is_host(graph, i) &&
		    is_isl(graph, sw, port))
			output_line(out,
				    "Lid Unbalanced: Switch " GUID_FORMAT
				    " (%s): all %u LIDs of %s from LID %u leave by port %u",
				    graph->switches[sw].guid, graph->switches[sw].name, same,
				    host->name, host->lid, port);
	}
}

static void write_balance(void *state)
{
	enum { TEXT_MAX = 8 << 20 };
	const struct balance *balance = state;
	const struct graph *graph = balance->graph;
	struct output out = { balance->text };

	for (uint32_t sw = 0; sw < graph->switch_count; sw++) {
		if (!graph->switches[sw].present ||
		    (balance->only_guid && graph->switches[sw].guid != balance->only_guid))
			continue;
		if (out.text->len > TEXT_MAX) {
			output_line(&out, "More switches are left out; give a GUID to see one.");
			return;
		}
		(balance->by_lid ? write_lid_balance : write_switch_balance)(balance, sw, &out);
	}
}

static void reply_balance(struct call *call)
{
	call_reply(call, json_pack("{ss}", "text", ((struct balance *)call->state)->text->str));
}

static void free_balance(void *state)
{
	struct balance *balance = state;

	g_clear_pointer(&balance->routes, routes_unref);
	g_clear_pointer(&balance->graph, graph_unref);
	g_string_free(balance->text, TRUE);
	g_free(balance);
}

static bool has_switch(const struct fabric *fabric, uint64_t guid)
{
	uint32_t node = fabric_find_node(fabric, guid);

	return node != NO_INDEX && fabric->nodes[node].sw != NO_INDEX;
}

static void handle_balance(struct call *call)
{
	const json_t *words = json_object_get(call->arguments, "options");
	const struct routes *routes = sm_routes(call->host->sm);
	struct balance *balance = g_new0(struct balance, 1);

	balance->text = g_string_new(NULL);
	balance->by_lid = call->command == &console_lidbalance.command;
	call_set_state(call, balance, free_balance);
	for (size_t i = 0; i < json_array_size(words); i++) {
		const char *word = json_string_value(json_array_get(words, i));

		if (strcmp(word, "verbose") == 0) {
			balance->verbose = true;
		} else if (!text_to_number(word, UINT64_MAX, &balance->only_guid) ||
			   !has_switch(sm_fabric(call->host->sm), balance->only_guid)) {
			call_fail(call, "'%s' is not the GUID of a switch", word);
			return;
		}
	}
	if (!routes) {
		call_fail(call, "this manager has installed no routes");
		return;
	}
	balance->routes = routes_ref(routes);
	balance->graph = graph_with_names(routes->graph, sm_fabric(call->host->sm));
	call_await_job(call, JOB_REPORT, write_balance, reply_balance);
}

const struct console_command console_switchbalance = {
	{
		.name = "switchbalance",
		.summary = "Count the hosts routed over each link of unevenly loaded switches",
		.example = "switchbalance verbose",
		.arguments = { { "options", ARGUMENT_REST,
				 "'verbose' for all switches; a switch's GUID" } },
	},
	handle_balance,
};

const struct console_command console_lidbalance = {
	{
		.name = "lidbalance",
		.summary = "With LMC above 0, list hosts whose LIDs all leave a leaf by one link",
		.example = "lidbalance",
		.arguments = { { "options", ARGUMENT_REST,
				 "a switch's GUID, to look only there" } },
	},
	handle_balance,
};
