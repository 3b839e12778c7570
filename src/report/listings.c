/* Lists the nodes and the links of a snapshot, for people and for programs that draw them. */
#include <math.h>

#include "report/describe.h"
#include "report/guests.h"
#include "report/links.h"
#include "report/reports.h"

static json_t *describe_node(const struct snapshot *snapshot, uint32_t index)
{
	const struct fabric *fabric = &snapshot->fabric;
	const struct fabric_node *node = &fabric->nodes[index];
	uint32_t home = names_port(fabric, &(struct target){ index, NO_INDEX });
	unsigned active = 0;

	for (unsigned number = 1; number <= node->info.port_count; number++)
		active += port_state(fabric, node->first_port + number) == LINK_ACTIVE;

	const char *state = !node->present		 ? "absent"
			    : snapshot->drained[home]	 ? "drained"
			    : snapshot->in_service[home] ? "active"
							 : "waiting";

	return json_pack("{ss so so ss ss si si si so so}", "name", node->name, "guid",
			 describe_guid(node->info.node_guid), "port_guid",
			 describe_guid(fabric_endpoint_at(fabric, home)->guid), "kind",
			 node_kind_name(node), "state", state, "lid",
			 fabric_endpoint_at(fabric, home)->lid, "ports", node->info.port_count,
			 "active_ports", active, "attached_to",
			 describe_port(fabric, port_far_end(fabric, home)), "guests",
			 guests_of_node(snapshot, index));
}

json_t *report_nodes(struct snapshot *snapshot)
{
	g_autoptr(GArray) order = snapshot_nodes(snapshot);
	bool switches = argument_flag(snapshot->arguments, "switches");
	bool hosts = argument_flag(snapshot->arguments, "hosts");
	json_t *nodes = json_array();

	for (unsigned i = 0; i < order->len; i++) {
		uint32_t node = g_array_index(order, uint32_t, i);
		enum endpoint_kind kind = node_kind(&snapshot->fabric.nodes[node]);

		if ((!switches && !hosts) || (switches && kind == ENDPOINT_SWITCH) ||
		    (hosts && kind == ENDPOINT_HOST))
			json_array_append_new(nodes, describe_node(snapshot, node));
	}
	return json_pack("{so}", "nodes", nodes);
}

/* Nothing is known of a cable between two nodes that are both gone. */
static bool is_in_sight(const struct fabric *fabric, uint32_t port)
{
	return fabric->ports[port].known || fabric->ports[port_far_end(fabric, port)].known;
}

json_t *report_links(struct snapshot *snapshot)
{
	g_autoptr(GArray) ports = links_list(snapshot);
	bool only_problems = argument_flag(snapshot->arguments, "problems");
	json_t *links = json_array();

	for (unsigned i = 0; i < ports->len; i++) {
		uint32_t port = g_array_index(ports, uint32_t, i);

		if ((snapshot->targets || is_in_sight(&snapshot->fabric, port)) &&
		    (!only_problems || links_has_problem(snapshot, port)))
			json_array_append_new(links, links_describe(snapshot, port));
	}
	if (only_problems)
		snapshot_judge_problems(snapshot, json_array_size(links));
	return json_pack("{so}", "links", links);
}

/* For each node its place in the map's list, or NO_INDEX. */
static uint32_t *map_nodes(const struct snapshot *snapshot, json_t *nodes)
{
	const struct fabric *fabric = &snapshot->fabric;
	g_autoptr(GArray) order = snapshot_nodes(snapshot);
	g_autofree uint16_t *levels = snapshot_levels(snapshot, 0.5);
	uint32_t *places = g_new(uint32_t, fabric->node_count);

	for (uint32_t node = 0; node < fabric->node_count; node++)
		places[node] = NO_INDEX;
	for (unsigned i = 0; i < order->len; i++) {
		uint32_t index = g_array_index(order, uint32_t, i);
		const struct fabric_node *node = &fabric->nodes[index];
		uint32_t home = names_port(fabric, &(struct target){ index, NO_INDEX });

		places[index] = i;
		json_array_append_new(nodes, json_pack("[s o s i i b]", node->name,
						       describe_guid(node->info.node_guid),
						       node_kind_name(node),
						       fabric_endpoint_at(fabric, home)->lid,
						       levels[index], node->present));
	}
	return places;
}

static double raw_ber(const struct snapshot *snapshot, uint32_t port)
{
	const struct perf_reading *reading = snapshot_reading(snapshot, port);

	return reading ? ber_rates(&reading->ber).raw : NAN;
}

json_t *report_map(struct snapshot *snapshot)
{
	const struct fabric *fabric = &snapshot->fabric;
	g_autoptr(GArray) ports = links_list(snapshot);
	json_t *nodes = json_array(), *links = json_array(), *raw_bers = json_array();
	g_autofree uint32_t *places = map_nodes(snapshot, nodes);

	for (unsigned i = 0; i < ports->len; i++) {
		uint32_t port = g_array_index(ports, uint32_t, i), far = port_far_end(fabric, port);
		const struct finding *finding = links_worst_finding(snapshot, port);

		if (far == NO_INDEX || places[fabric->ports[far].node] == NO_INDEX)
			continue;
		json_array_append_new(
			links,
			json_pack("[i i i i s s? o o]", places[fabric->ports[port].node],
				  fabric->ports[port].number, places[fabric->ports[far].node],
				  fabric->ports[far].number, snapshot_link_state(snapshot, port),
				  finding ? severity_name(finding->kind->severity) : NULL,
				  describe_number(links_load(snapshot, port)),
				  describe_number(links_error_rate(snapshot, port))));
		json_array_append_new(raw_bers, describe_number(fmax(raw_ber(snapshot, port),
								     raw_ber(snapshot, far))));
	}
	return json_pack("{sI so so so}", "generation", (json_int_t)snapshot->generation, "nodes",
			 nodes, "links", links, "raw_bers", raw_bers);
}
