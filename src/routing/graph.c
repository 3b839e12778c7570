#include "routing/graph.h"

enum { VLS_MAX = 15 };

struct graph *graph_new(uint32_t switch_count, uint32_t port_count, uint32_t endpoint_count)
{
	struct graph *graph = g_atomic_rc_box_new0(struct graph);

	graph->switches = g_new0(struct graph_switch, switch_count);
	graph->ports = g_new0(struct graph_port, port_count);
	graph->endpoints = g_new0(struct graph_endpoint, endpoint_count);
	graph->switch_count = switch_count;
	graph->port_count = port_count;
	graph->endpoint_count = endpoint_count;
	graph->sm_endpoint = NO_INDEX;
	for (uint32_t i = 0; i < port_count; i++) {
		struct graph_port *port = &graph->ports[i];

		port->peer = port->cabled = port->endpoint = NO_INDEX;
	}
	return graph;
}

struct graph *graph_copy(const struct graph *graph)
{
	struct graph *copy =
		graph_new(graph->switch_count, graph->port_count, graph->endpoint_count);

	for (uint32_t i = 0; i < graph->switch_count; i++) {
		copy->switches[i] = graph->switches[i];
		if (copy->switches[i].name)
			g_ref_string_acquire(copy->switches[i].name);
	}
	for (uint32_t i = 0; i < graph->endpoint_count; i++) {
		copy->endpoints[i] = graph->endpoints[i];
		if (copy->endpoints[i].name)
			g_ref_string_acquire(copy->endpoints[i].name);
	}
	memcpy(copy->ports, graph->ports, graph->port_count * sizeof(*graph->ports));
	copy->sm_endpoint = graph->sm_endpoint;
	return copy;
}

static void index_lids(struct graph *graph)
{
	graph->lid_top = 0;
	for (uint32_t i = 0; i < graph->endpoint_count; i++) {
		const struct graph_endpoint *endpoint = &graph->endpoints[i];

		if (endpoint->lid)
			graph->lid_top =
				MAX(graph->lid_top, endpoint->lid + graph_lid_count(endpoint) - 1);
	}
	graph->endpoint_of_lid = g_renew(uint32_t, graph->endpoint_of_lid, graph->lid_top + 1);
	memset(graph->endpoint_of_lid, 0xff, (graph->lid_top + 1) * sizeof(uint32_t));
	for (uint32_t i = 0; i < graph->endpoint_count; i++) {
		const struct graph_endpoint *endpoint = &graph->endpoints[i];

		for (unsigned offset = 0; offset < graph_lid_count(endpoint); offset++) {
			INVARIANT(graph->endpoint_of_lid[endpoint->lid + offset] == NO_INDEX);
			graph->endpoint_of_lid[endpoint->lid + offset] = i;
		}
	}
}

void graph_seal(struct graph *graph)
{
	index_lids(graph);
	graph->isl_vls = graph->end_vls = VLS_MAX;
	for (uint32_t sw = 0; sw < graph->switch_count; sw++) {
		if (!graph->switches[sw].present)
			continue;
		for (unsigned number = 1; number <= graph->switches[sw].port_count; number++) {
			const struct graph_port *port = graph_port(graph, sw, number);
			uint8_t vls = MAX(port->vls, 1);

			if (port->peer != NO_INDEX)
				graph->isl_vls = MIN(graph->isl_vls, vls);
			else if (port->endpoint != NO_INDEX)
				graph->end_vls = MIN(graph->end_vls, vls);
		}
	}
}

struct graph *graph_ref(const struct graph *graph)
{
	return g_atomic_rc_box_acquire((struct graph *)graph);
}

static void graph_clear(void *data)
{
	struct graph *graph = data;

	for (uint32_t i = 0; i < graph->switch_count; i++)
		g_clear_pointer(&graph->switches[i].name, g_ref_string_release);
	for (uint32_t i = 0; i < graph->endpoint_count; i++)
		g_clear_pointer(&graph->endpoints[i].name, g_ref_string_release);
	g_free(graph->switches);
	g_free(graph->ports);
	g_free(graph->endpoints);
	g_free(graph->endpoint_of_lid);
}

void graph_unref(struct graph *graph)
{
	if (graph)
		g_atomic_rc_box_release_full(graph, graph_clear);
}

void graph_append_port(const struct graph *graph, uint32_t sw, unsigned port, GString *text)
{
	const struct graph_switch *owner = &graph->switches[sw];

	g_string_append_printf(text, "\"%s\" (" GUID_FORMAT ") port %u",
			       owner->name ? owner->name : "", owner->guid, port);
}
