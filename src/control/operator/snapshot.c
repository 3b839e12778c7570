#include "control/operator/snapshot.h"

#include "control/operator/concerns.h"
#include "control/operator/describe.h"
#include "sa/registrations.h"
#include "sa/sa.h"
#include "sm/sm.h"

static void copy_fabric(struct fabric *copy, const struct fabric *fabric, bool with_pkeys)
{
	*copy = (struct fabric){
		.nodes = g_memdup2(fabric->nodes, fabric->node_count * sizeof(*fabric->nodes)),
		.ports = g_memdup2(fabric->ports, fabric->port_count * sizeof(*fabric->ports)),
		.switches = g_memdup2(fabric->switches,
				      fabric->switch_count * sizeof(*fabric->switches)),
		.node_count = fabric->node_count,
		.port_count = fabric->port_count,
		.switch_count = fabric->switch_count,
		.own_port = fabric->own_port,
	};
	for (uint32_t node = 0; node < copy->node_count; node++)
		g_ref_string_acquire(copy->nodes[node].name);
	for (uint32_t sw = 0; sw < copy->switch_count; sw++)
		copy->switches[sw].mft = NULL;
	for (struct fabric_port *port = copy->ports; port < copy->ports + copy->port_count;
	     port++) {
		if (!with_pkeys || !port->guid)
			port->pkey_count = 0;
		port->pkeys = g_memdup2(port->pkeys, port->pkey_count * sizeof(uint16_t));
		port->qos = NULL;
	}
}

static void copy_findings(struct snapshot *snapshot, const struct sm *sm)
{
	snapshot->findings = concerns_list(sm);
	snapshot->worst = g_new0(const struct finding *, snapshot->fabric.port_count);
	for (unsigned i = snapshot->findings->len; i-- > 0;) {
		const struct finding *finding =
			&g_array_index(snapshot->findings, struct finding, i);

		if (finding->port < snapshot->fabric.port_count)
			snapshot->worst[finding->port] = finding;
	}
}

static void copy_readings(struct snapshot *snapshot, const struct perf *perf)
{
	const struct fabric *fabric = &snapshot->fabric;

	snapshot->readings = g_new0(struct perf_reading, fabric->port_count);
	if (!snapshot->targets) {
		for (uint32_t port = 0; port < fabric->port_count; port++)
			perf_reading(perf, port, &snapshot->readings[port]);
		return;
	}

	g_autoptr(GArray) ports = snapshot_ports(snapshot);

	for (unsigned i = 0; i < ports->len; i++) {
		uint32_t port = g_array_index(ports, uint32_t, i), peer = fabric->ports[port].peer;

		perf_reading(perf, port, &snapshot->readings[port]);
		if (peer != NO_INDEX)
			perf_reading(perf, peer, &snapshot->readings[peer]);
	}
}

static void free_snapshot(void *state)
{
	struct snapshot *snapshot = state;

	for (uint32_t node = 0; node < snapshot->fabric.node_count; node++)
		g_ref_string_release(snapshot->fabric.nodes[node].name);
	for (uint32_t port = 0; port < snapshot->fabric.port_count; port++)
		g_free(snapshot->fabric.ports[port].pkeys);
	g_free(snapshot->fabric.nodes);
	g_free(snapshot->fabric.ports);
	g_free(snapshot->fabric.switches);
	g_clear_pointer(&snapshot->routes, routes_unref);
	g_clear_pointer(&snapshot->earlier_routes, routes_unref);
	g_clear_pointer(&snapshot->targets, g_array_unref);
	g_clear_pointer(&snapshot->registrations, registrations_free);
	settings_unref(snapshot->settings);
	g_array_unref(snapshot->findings);
	g_free(snapshot->drained);
	g_free(snapshot->held);
	g_free(snapshot->worst);
	g_free(snapshot->readings);
	json_decref(snapshot->result);
	g_clear_error(&snapshot->error);
	g_free(snapshot);
}

/* Takes over `targets`. */
static struct snapshot *take(struct call *call, GArray *targets, unsigned parts)
{
	const struct sm *sm = call->host->sm;
	const struct fabric *fabric = sm_fabric(sm);
	struct snapshot *snapshot = g_new(struct snapshot, 1);

	*snapshot = (struct snapshot){
		.routes = sm_routes(sm) ? routes_ref(sm_routes(sm)) : NULL,
		.settings = settings_ref(sm_settings(sm)),
		.arguments = call->arguments,
		.now_us = call->host->now_us,
		.counting_since_us = MAX(call->host->started_us, perf_status(sm_perf(sm)).reset_us),
		.wall_offset_us = call->host->wall_offset_us,
		.subnet_up = sm_status(sm).subnet_up,
		.tables_installed = sm_status(sm).tables_installed,
		.generation = sm_status(sm).generation,
		.targets = targets,
		.held = g_new(bool, fabric->port_count),
		.drained = g_new(bool, fabric->port_count),
		.registrations = parts & SNAPSHOT_GROUPS ? sa_registrations(sm_sa(sm)) : NULL,
	};
	copy_fabric(&snapshot->fabric, fabric, parts & SNAPSHOT_PKEYS);
	copy_findings(snapshot, sm);
	for (uint32_t port = 0; port < fabric->port_count; port++) {
		snapshot->drained[port] = sm_is_drained(sm, port);
		snapshot->held[port] = sm_is_held(sm, port);
	}
	if (parts & SNAPSHOT_READINGS)
		copy_readings(snapshot, sm_perf(sm));
	if (call->state)
		call->free_state(call->state);
	call->state = snapshot;
	call->free_state = free_snapshot;
	return snapshot;
}

struct snapshot *snapshot_take(struct call *call, unsigned parts)
{
	const char *name = argument_text(call->arguments, "node");
	g_autoptr(GError) error = NULL;
	GArray *targets =
		name ? names_find(sm_fabric(call->host->sm), name, NAMING_LOOSE, &error) : NULL;

	if (!error)
		return take(call, targets, parts);
	call_fail(call, "%s", error->message);
	return NULL;
}

void snapshot_retake(struct call *call)
{
	struct snapshot *old = call->state;
	struct routes *routes = g_steal_pointer(&old->routes);

	take(call, g_steal_pointer(&old->targets), 0)->earlier_routes = routes;
}

bool snapshot_needs_master(struct call *call)
{
	struct sm_status status = sm_status(call->host->sm);

	if (status.state != SM_MASTER)
		call_fail(call, "this manager is not the master; use '%s' on the one that is",
			  call->command->name);
	else if (!status.subnet_up)
		call_fail(call, "the subnet is not up yet; try 'weft wait' first");
	return status.state == SM_MASTER && status.subnet_up;
}

static void work(void *state)
{
	struct snapshot *snapshot = state;

	snapshot->result = snapshot->report(snapshot);
}

void snapshot_run(struct call *call, json_t *(*report)(struct snapshot *snapshot), call_step *step)
{
	((struct snapshot *)call->state)->report = report;
	call_await_job(call, JOB_REPORT, work, step);
}

void snapshot_answer(struct call *call)
{
	struct snapshot *snapshot = call->state;

	if (snapshot->error)
		call_fail(call, "%s", snapshot->error->message);
	else if (snapshot->bad_news)
		call_reply_bad_news(call, g_steal_pointer(&snapshot->result));
	else
		call_reply(call, g_steal_pointer(&snapshot->result));
}

void snapshot_reply(struct call *call, unsigned parts, json_t *(*report)(struct snapshot *snapshot))
{
	if (snapshot_take(call, parts))
		snapshot_run(call, report, snapshot_answer);
}

static int compare_nodes(gconstpointer left, gconstpointer right, gpointer context)
{
	const struct fabric *fabric = context;
	const struct fabric_node *a = &fabric->nodes[*(const uint32_t *)left];
	const struct fabric_node *b = &fabric->nodes[*(const uint32_t *)right];

	if ((a->sw == NO_INDEX) != (b->sw == NO_INDEX))
		return a->sw == NO_INDEX ? 1 : -1;

	int by_name = strverscmp(a->name, b->name);

	return by_name ? by_name
		       : (a->info.node_guid > b->info.node_guid) -
				 (a->info.node_guid < b->info.node_guid);
}

GArray *snapshot_nodes(const struct snapshot *snapshot)
{
	const GArray *targets = snapshot->targets;
	GArray *nodes = g_array_new(FALSE, FALSE, sizeof(uint32_t));

	for (unsigned i = 0; targets && i < targets->len; i++)
		g_array_append_val(nodes, g_array_index(targets, struct target, i).node);
	for (uint32_t node = 0; !targets && node < snapshot->fabric.node_count; node++)
		if (!node_is_replaced(&snapshot->fabric, node))
			g_array_append_val(nodes, node);
	g_array_sort_with_data(nodes, compare_nodes, (gpointer)&snapshot->fabric);
	return nodes;
}

GArray *snapshot_ports(const struct snapshot *snapshot)
{
	GArray *ports = g_array_new(FALSE, FALSE, sizeof(uint32_t));

	if (snapshot->targets &&
	    g_array_index(snapshot->targets, struct target, 0).port != NO_INDEX) {
		for (unsigned i = 0; i < snapshot->targets->len; i++)
			names_list_ports(&snapshot->fabric,
					 &g_array_index(snapshot->targets, struct target, i),
					 ports);
		return ports;
	}

	g_autoptr(GArray) nodes = snapshot_nodes(snapshot);

	for (unsigned i = 0; i < nodes->len; i++)
		names_list_ports(&snapshot->fabric,
				 &(struct target){ g_array_index(nodes, uint32_t, i), NO_INDEX },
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
	enum link_state state = port_state(&snapshot->fabric, port);

	if (peer != NO_INDEX)
		state = MIN(state, port_state(&snapshot->fabric, peer));
	if (state == LINK_DOWN)
		return link_state_name(state);
	if (end_is_drained(snapshot, port) || (peer != NO_INDEX && end_is_drained(snapshot, peer)))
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
