#include "report/drain.h"

#include "report/capacity.h"
#include "report/describe.h"
#include "routing/walk.h"

uint32_t drain_subject(const struct snapshot *snapshot, unsigned index)
{
	return names_port(&snapshot->fabric,
			  &g_array_index(snapshot->targets, struct target, index));
}

bool drain_read_keep(const json_t *arguments, double *share, GError **error)
{
	const char *text = argument_text(arguments, "keep");
	char *end;

	if (!text)
		return true;
	*share = g_ascii_strtod(text, &end) / 100;
	return (end > text && (!*end || g_str_equal(end, "%")) && *share >= 0.01 && *share <= 1) ||
	       error_set_code(error, ERROR_USAGE,
			      "--keep takes a percentage from 1 to 100, not '%s'", text);
}

static void mark_subjects(const struct snapshot *snapshot, bool *out, bool drained)
{
	for (unsigned i = 0; i < snapshot->targets->len; i++) {
		uint32_t port = drain_subject(snapshot, i),
			 peer = snapshot->fabric.ports[port].peer;

		out[port] = drained;
		if (peer != NO_INDEX)
			out[peer] = drained;
	}
}

/* The hosts that unplugging the subjects would cut off, beyond those that other drains would. */
static json_t *list_cut_off(const struct snapshot *snapshot)
{
	const struct fabric *fabric = &snapshot->fabric;
	g_autofree bool *out = capacity_out_unplugged(snapshot);
	json_t *hosts = json_array();

	mark_subjects(snapshot, out, true);

	g_autofree bool *after = capacity_reach(fabric, out, fabric->own_port);

	mark_subjects(snapshot, out, false);

	g_autofree bool *before = capacity_reach(fabric, out, fabric->own_port);

	for (uint32_t host = 0; host < fabric->port_count; host++)
		if (before[host] && !after[host] && capacity_is_host_port(snapshot, host))
			json_array_append_new(hosts, describe_port(fabric, host));
	return hosts;
}

static double bandwidth_left(const struct snapshot *snapshot)
{
	struct capacity *capacity = capacity_new(snapshot);
	g_autofree bool *out = capacity_out_now(snapshot);

	mark_subjects(snapshot, out, true);

	double kept = capacity_kept(capacity, out);

	capacity_free(capacity);
	return kept;
}

/* Follows one LID from every leaf, each switch once, and counts the hops that use what is `out`. */
static unsigned uses_by_hosts(const struct snapshot *snapshot, const GArray *leaves, unsigned lid,
			      const bool *out, uint16_t *visited)
{
	const struct fabric *fabric = &snapshot->fabric;
	unsigned uses = 0;

	for (unsigned i = 0; i < leaves->len; i++) {
		struct walk walk =
			walk_start(snapshot->routes, g_array_index(leaves, uint32_t, i), 0, lid);

		while (walk_next(&walk) && visited[walk.sw] != lid) {
			const struct fabric_node *node =
				&fabric->nodes[fabric->switches[walk.sw].node];
			uint32_t port = node->first_port + walk.output,
				 peer = fabric->ports[port].peer;

			visited[walk.sw] = lid;
			uses += peer != NO_INDEX && (out[port] || out[node->first_port]);
		}
	}
	return uses;
}

/*
 * How many hosts' LIDs are still reached from some host through the subjects. Management packets
 * to and from a drained switch must go on using its links, and do not count.
 */
static uint64_t count_routes(const struct snapshot *snapshot)
{
	g_autofree bool *out = g_new0(bool, snapshot->fabric.port_count);
	const struct graph *graph = snapshot->routes->graph;
	g_autofree uint16_t *visited = g_new0(uint16_t, graph->switch_count);
	g_autofree bool *is_leaf = g_new0(bool, graph->switch_count);
	g_autoptr(GArray) leaves = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	uint64_t count = 0;

	mark_subjects(snapshot, out, true);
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
			count += uses_by_hosts(snapshot, leaves, lid, out, visited) > 0;
	}
	return count;
}

/* The first subject also stands at the top, as it did when there could be only one. */
static json_t *describe_subjects(const struct snapshot *snapshot)
{
	const struct fabric *fabric = &snapshot->fabric;
	json_t *targets = json_array();

	for (unsigned i = 0; i < snapshot->targets->len; i++) {
		uint32_t port = drain_subject(snapshot, i);

		json_array_append_new(targets,
				      json_pack("{so so sb}", "port", describe_port(fabric, port),
						"peer",
						describe_port(fabric, port_far_end(fabric, port)),
						"present", fabric->ports[port].known));
	}

	json_t *result = json_deep_copy(json_array_get(targets, 0));

	json_object_update_new(
		result, json_pack("{so sI}", "targets", targets, "routes",
				  (json_int_t)(snapshot->routes ? count_routes(snapshot) : 0)));
	return result;
}

json_t *report_drain_cost(struct snapshot *snapshot)
{
	json_t *result = describe_subjects(snapshot);

	json_object_update_new(result, json_pack("{so so}", "cut_off", list_cut_off(snapshot),
						 "bandwidth_kept",
						 describe_number(bandwidth_left(snapshot))));
	return result;
}

json_t *report_drained(struct snapshot *snapshot)
{
	json_t *result = report_drain_cost(snapshot);
	bool cuts_off = json_array_size(json_object_get(result, "cut_off"));
	bool forced = argument_flag(snapshot->arguments, "force") && cuts_off;
	bool safe = snapshot->subnet_up && snapshot->tables_installed && !cuts_off &&
		    !member_integer(result, "routes");

	snapshot->bad_news = !safe && !(forced && snapshot->tables_installed);
	json_object_update_new(result, json_pack("{sb sb}", "safe", safe, "installed",
						 snapshot->tables_installed));
	return result;
}

json_t *report_undrained(struct snapshot *snapshot)
{
	json_t *result = describe_subjects(snapshot);

	snapshot->bad_news = !snapshot->tables_installed;
	json_object_set_new(result, "installed", json_boolean(snapshot->tables_installed));
	return result;
}
