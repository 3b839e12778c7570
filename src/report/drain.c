#include "report/drain.h"

#include "report/describe.h"
#include "routing/walk.h"

/* A switch's port 0 stands for the switch, and any other port for its link. */
uint32_t drain_subject(const struct snapshot *snapshot)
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

	if (fabric->own_port == NO_INDEX)
		return reached;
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
json_t *report_cut_off(struct snapshot *snapshot)
{
	const struct fabric *fabric = &snapshot->fabric;
	uint32_t port = drain_subject(snapshot), peer = fabric->ports[port].peer;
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
	uint32_t port = drain_subject(snapshot);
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
	uint32_t port = drain_subject(snapshot);

	return json_pack("{so so sI}", "port", describe_port(fabric, port), "peer",
			 describe_port(fabric, port_far_end(fabric, port)), "routes",
			 (json_int_t)(snapshot->routes ? count_routes(snapshot) : 0));
}

json_t *report_drained(struct snapshot *snapshot)
{
	json_t *result = describe_subject(snapshot), *cut_off = report_cut_off(snapshot);
	bool forced = argument_flag(snapshot->arguments, "force") && json_array_size(cut_off);
	bool safe = snapshot->subnet_up && snapshot->tables_installed &&
		    !json_array_size(cut_off) && !member_integer(result, "routes");

	snapshot->bad_news = !safe && !(forced && snapshot->tables_installed);
	json_object_update_new(result, json_pack("{sb sb so}", "safe", safe, "installed",
						 snapshot->tables_installed, "cut_off", cut_off));
	return result;
}

json_t *report_undrained(struct snapshot *snapshot)
{
	json_t *result = describe_subject(snapshot);
	uint32_t port = drain_subject(snapshot);

	snapshot->bad_news = !snapshot->tables_installed;
	json_object_update_new(result, json_pack("{sb sb}", "installed", snapshot->tables_installed,
						 "present", snapshot->fabric.ports[port].known));
	return result;
}
