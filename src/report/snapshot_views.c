/* Lists the nodes and ports of a snapshot, and says what state they are in. Any thread. */
#include "fabric/vports.h"
#include "report/describe.h"
#include "report/snapshot.h"

static int compare_nodes(gconstpointer left, gconstpointer right, gpointer context)
{
	const struct fabric *fabric = context;
	const struct fabric_node *a = &fabric->nodes[((const struct target *)left)->node];
	const struct fabric_node *b = &fabric->nodes[((const struct target *)right)->node];

	if ((a->sw == NO_INDEX) != (b->sw == NO_INDEX))
		return a->sw == NO_INDEX ? 1 : -1;

	int by_name = strverscmp(a->name, b->name);

	return by_name ? by_name
		       : (a->info.node_guid > b->info.node_guid) -
				 (a->info.node_guid < b->info.node_guid);
}

/* Ports of one node stay in the order in which they were named. */
static GArray *sorted_targets(const struct snapshot *snapshot)
{
	GArray *targets = snapshot->targets ? g_array_copy(snapshot->targets)
					    : g_array_new(FALSE, FALSE, sizeof(struct target));

	for (uint32_t node = 0; !snapshot->targets && node < snapshot->fabric.node_count; node++)
		if (!node_is_replaced(&snapshot->fabric, node))
			g_array_append_vals(targets, &(struct target){ node, NO_INDEX }, 1);
	g_array_sort_with_data(targets, compare_nodes, (gpointer)&snapshot->fabric);
	return targets;
}

GArray *snapshot_nodes(const struct snapshot *snapshot)
{
	g_autoptr(GArray) targets = sorted_targets(snapshot);
	const struct target *target = (struct target *)targets->data;
	GArray *nodes = g_array_new(FALSE, FALSE, sizeof(uint32_t));

	for (unsigned i = 0; i < targets->len; i++)
		if (!i || target[i].node != target[i - 1].node)
			g_array_append_vals(nodes, &target[i].node, 1);
	return nodes;
}

GArray *snapshot_ports(const struct snapshot *snapshot)
{
	g_autoptr(GArray) targets = sorted_targets(snapshot);
	GArray *ports = g_array_new(FALSE, FALSE, sizeof(uint32_t));

	for (unsigned i = 0; i < targets->len; i++)
		names_list_ports(&snapshot->fabric, &g_array_index(targets, struct target, i),
				 ports);
	return ports;
}

GArray *snapshot_end_ports(const struct snapshot *snapshot)
{
	g_autoptr(GArray) ports = snapshot_ports(snapshot);
	GArray *ends = g_array_new(FALSE, FALSE, sizeof(uint32_t));

	for (unsigned i = 0; i < ports->len; i++) {
		uint32_t end =
			fabric_end_port(&snapshot->fabric, g_array_index(ports, uint32_t, i));

		if (snapshot->fabric.ports[end].known &&
		    !(ends->len && g_array_index(ends, uint32_t, ends->len - 1) == end))
			g_array_append_val(ends, end);
	}
	return ends;
}

GArray *snapshot_endpoints(const struct snapshot *snapshot)
{
	const struct fabric *fabric = &snapshot->fabric;
	g_autoptr(GArray) ports = snapshot_end_ports(snapshot);
	GArray *endpoints = g_array_new(FALSE, FALSE, sizeof(uint32_t));

	for (unsigned i = 0; i < ports->len; i++) {
		uint32_t port = g_array_index(ports, uint32_t, i);

		g_array_append_val(endpoints, fabric->ports[port].endpoint);
		FOR_VPORTS(endpoint, fabric, port)
			if (fabric_is_guest(fabric, endpoint))
				g_array_append_val(endpoints, endpoint);
	}
	return endpoints;
}

void snapshot_judge_problems(struct snapshot *snapshot, size_t count)
{
	snapshot->bad_news = count > 0;
	if (!count && !snapshot->subnet_up && !snapshot->standby)
		error_set_code(&snapshot->error, ERROR_NOT_READY,
			       "the fabric is not fully known yet; see 'weft status'");
}

const struct perf_reading *snapshot_reading(const struct snapshot *snapshot, uint32_t port)
{
	return port != NO_INDEX && snapshot->readings[port].counters ? &snapshot->readings[port]
								     : NULL;
}

static bool end_is_drained(const struct snapshot *snapshot, uint32_t port)
{
	return snapshot->drained[port] ||
	       snapshot->drained[fabric_end_port(&snapshot->fabric, port)];
}

bool snapshot_link_is_drained(const struct snapshot *snapshot, uint32_t port)
{
	uint32_t far = port_far_end(&snapshot->fabric, port);

	return end_is_drained(snapshot, port) || (far != NO_INDEX && end_is_drained(snapshot, far));
}

static bool is_avoided(const struct snapshot *snapshot, uint32_t port)
{
	uint32_t sw = fabric_node_of(&snapshot->fabric, port)->sw;
	const struct graph *graph = snapshot->routes ? snapshot->routes->graph : NULL;
	unsigned number = snapshot->fabric.ports[port].number;

	if (!graph || sw >= graph->switch_count || number > graph->switches[sw].port_count)
		return false;
	return graph_port(graph, sw, number)->cabled != NO_INDEX &&
	       graph_port(graph, sw, number)->peer == NO_INDEX;
}

const char *snapshot_link_state(const struct snapshot *snapshot, uint32_t port)
{
	uint32_t peer = snapshot->fabric.ports[port].peer;
	uint32_t far = port_far_end(&snapshot->fabric, port);
	/* Of a node that is gone, the port that it hung on tells whether the link is up. */
	enum link_state state =
		port_state(&snapshot->fabric,
			   snapshot->fabric.ports[port].known || far == NO_INDEX ? port : far);

	if (peer != NO_INDEX)
		state = MIN(state, port_state(&snapshot->fabric, peer));
	if (state == LINK_DOWN)
		return link_state_name(state);
	if (snapshot_link_is_drained(snapshot, port))
		return "drained";
	if (state == LINK_ACTIVE
		    ? is_avoided(snapshot, port)
		    : snapshot->held[port] || (peer != NO_INDEX && snapshot->held[peer]))
		return "held";
	return link_state_name(state);
}

static int compare_counts(gconstpointer a, gconstpointer b)
{
	return *(const uint8_t *)a - *(const uint8_t *)b;
}

/* For each node, how many hosts hang on it, or last did; and the median of those that have any. */
static uint8_t *count_hosts(const struct fabric *fabric, unsigned *typical)
{
	uint8_t *hosts = g_new0(uint8_t, fabric->node_count);
	g_autoptr(GArray) counts = g_array_new(FALSE, FALSE, 1);

	for (uint32_t port = 0; port < fabric->port_count; port++) {
		uint32_t peer = port_far_end(fabric, port);

		if (peer != NO_INDEX && fabric_on_switch(fabric, port) &&
		    node_kind(fabric_node_of(fabric, peer)) == ENDPOINT_HOST)
			hosts[fabric->ports[port].node]++;
	}
	for (uint32_t node = 0; node < fabric->node_count; node++)
		if (hosts[node])
			g_array_append_val(counts, hosts[node]);
	g_array_sort(counts, compare_counts);
	*typical = counts->len ? g_array_index(counts, uint8_t, counts->len / 2) : 0;
	return hosts;
}

uint16_t *snapshot_levels(const struct snapshot *snapshot, double share)
{
	const struct fabric *fabric = &snapshot->fabric;
	uint16_t *levels = g_new0(uint16_t, fabric->node_count);
	g_autofree uint32_t *queue = g_new(uint32_t, fabric->switch_count);
	unsigned typical, queued = 0;
	g_autofree uint8_t *hosts = count_hosts(fabric, &typical);

	for (uint32_t node = 0; node < fabric->node_count; node++) {
		if (hosts[node] && hosts[node] >= share * typical) {
			levels[node] = 1;
			queue[queued++] = node;
		}
	}
	for (unsigned i = 0; i < queued; i++) {
		const struct fabric_node *node = &fabric->nodes[queue[i]];

		for (unsigned number = 1; number <= node->info.port_count; number++) {
			uint32_t far = port_far_end(fabric, node->first_port + number);

			if (far == NO_INDEX || !fabric_on_switch(fabric, far) ||
			    levels[fabric->ports[far].node])
				continue;
			levels[fabric->ports[far].node] = levels[queue[i]] + 1;
			queue[queued++] = fabric->ports[far].node;
		}
	}
	for (uint32_t node = 0; node < fabric->node_count; node++)
		if (fabric->nodes[node].sw != NO_INDEX && !levels[node])
			levels[node] = 1;
	return levels;
}
