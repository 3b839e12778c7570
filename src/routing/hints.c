#include "routing/hints.h"

#include "config/routing/lists.h"

enum { ROOTS_SHOWN = 16 };

/* The files may name an adapter by its port's GUID or its node's. */
static uint32_t place_in(GHashTable *list, const struct graph_endpoint *endpoint)
{
	if (!list)
		return NO_INDEX;

	uint32_t place = guid_map_get(list, endpoint->guid);

	return place != NO_INDEX ? place : guid_map_get(list, endpoint->node_guid);
}

static enum endpoint_class class_of(const struct routing_settings *settings,
				    const struct graph_endpoint *endpoint)
{
	if (endpoint->kind == ENDPOINT_SWITCH)
		return CLASS_SWITCH;
	if (place_in(settings->compute_nodes, endpoint) != NO_INDEX)
		return CLASS_COMPUTE;
	if (place_in(settings->io_nodes, endpoint) != NO_INDEX)
		return CLASS_IO;
	return settings->compute_nodes || endpoint->kind == ENDPOINT_AGGREGATION ? CLASS_OTHER
										 : CLASS_COMPUTE;
}

static bool is_weightless(const struct graph *graph, const struct routing_settings *settings,
			  const struct graph_endpoint *endpoint)
{
	if (endpoint->kind == ENDPOINT_AGGREGATION ||
	    (endpoint->kind == ENDPOINT_SWITCH && !settings->count_switch_lids))
		return true;

	const uint8_t *by_node = list_ports(settings->ignored_ports, endpoint->node_guid);
	unsigned own_port = graph_port(graph, endpoint->sw, endpoint->port)->peer_port;

	if (endpoint->kind == ENDPOINT_SWITCH)
		return by_node && by_node[0];
	return by_node ? by_node[own_port] : !!list_ports(settings->ignored_ports, endpoint->guid);
}

static void mark_root(struct routing_hints *hints, uint32_t sw)
{
	hints->root_count += !hints->root[sw];
	hints->root[sw] = true;
}

static void apply_to_switch(struct routing_hints *hints, const struct graph *graph,
			    const struct routing_settings *settings, uint32_t sw)
{
	const struct graph_switch *owner = &graph->switches[sw];
	const uint8_t *weights = list_ports(settings->hop_weights, owner->guid);
	const uint8_t *ignored = list_ports(settings->ignored_ports, owner->guid);
	uint32_t self = graph_port(graph, sw, 0)->endpoint;

	if (!weights && self != NO_INDEX)
		weights = list_ports(settings->hop_weights, graph->endpoints[self].guid);
	if (settings->roots && guid_map_get(settings->roots, owner->guid) != NO_INDEX)
		mark_root(hints, sw);
	for (unsigned port = 0; port <= owner->port_count; port++) {
		hints->hop_weight[owner->first_port + port] = weights ? MAX(weights[port], 1) : 1;
		hints->ignored[owner->first_port + port] = ignored && ignored[port];
	}
}

static void notice_strangers(const struct graph *graph, GHashTable *list, const char *key,
			     GPtrArray *notices)
{
	if (!list || !notices)
		return;
	for (uint32_t i = 0; i < graph->endpoint_count; i++)
		if (place_in(list, &graph->endpoints[i]) != NO_INDEX)
			return;
	g_ptr_array_add(notices, g_strdup_printf("%s names nothing in this fabric", key));
}

void routing_hints_notice_roots(const struct graph *graph, const bool *roots, const char *source,
				GPtrArray *notices)
{
	g_autoptr(GString) names = g_string_new(NULL);
	unsigned count = 0;

	for (uint32_t sw = 0; notices && sw < graph->switch_count; sw++)
		if (roots[sw] && count++ < ROOTS_SHOWN)
			g_string_append_printf(names, "%s" GUID_FORMAT, count > 1 ? ", " : "",
					       graph->switches[sw].guid);
	if (count > ROOTS_SHOWN)
		g_string_append_printf(names, " and %u more", count - ROOTS_SHOWN);
	if (count)
		g_ptr_array_add(notices,
				g_strdup_printf("%u %s %s: %s", count,
						count == 1 ? "root" : "roots", source, names->str));
}

void routing_hints_init(struct routing_hints *hints, const struct graph *graph,
			const struct routing_settings *settings, GPtrArray *notices)
{
	*hints = (struct routing_hints){
		.root = g_new0(bool, graph->switch_count + 1),
		.class = g_new0(uint8_t, graph->endpoint_count + 1),
		.place = g_new(uint32_t, graph->endpoint_count + 1),
		.weightless = g_new0(bool, graph->endpoint_count + 1),
		.hop_weight = g_new0(uint8_t, graph->port_count + 1),
		.ignored = g_new0(bool, graph->port_count + 1),
	};
	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		if (graph->switches[sw].present)
			apply_to_switch(hints, graph, settings, sw);
	for (uint32_t i = 0; i < graph->endpoint_count; i++) {
		const struct graph_endpoint *endpoint = &graph->endpoints[i];

		hints->class[i] = class_of(settings, endpoint);
		hints->place[i] = place_in(settings->order, endpoint);
		if (endpoint->sw == NO_INDEX || !graph->switches[endpoint->sw].present)
			continue;
		hints->weightless[i] = is_weightless(graph, settings, endpoint);
		if (place_in(settings->roots, endpoint) != NO_INDEX)
			mark_root(hints, endpoint->sw);
	}
	routing_hints_notice_roots(graph, hints->root, "from root_guid_file", notices);
	notice_strangers(graph, settings->roots, "root_guid_file", notices);
	notice_strangers(graph, settings->compute_nodes, "cn_guid_file", notices);
	notice_strangers(graph, settings->io_nodes, "io_guid_file", notices);
	notice_strangers(graph, settings->order, "guid_routing_order_file", notices);
}

void routing_hints_clear(struct routing_hints *hints)
{
	g_free(hints->root);
	g_free(hints->class);
	g_free(hints->place);
	g_free(hints->weightless);
	g_free(hints->hop_weight);
	g_free(hints->ignored);
}
