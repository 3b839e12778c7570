#include "plan/graph_build.h"

#include "fabric/nodes.h"
#include "plan/links.h"
#include "routing/sets.h"

struct builder {
	const struct fabric *fabric;
	const struct config *config;
	const uint8_t *uses;
	struct graph *graph;
	uint32_t *group; /* sets of switches that are joined */
	bool *routed;	 /* by fabric port: routes may use its link */
};

static uint32_t switch_of(const struct fabric *fabric, uint32_t port)
{
	return port == NO_INDEX ? NO_INDEX : fabric_node_of(fabric, port)->sw;
}

static void join_switches(struct builder *builder, enum link_use use)
{
	const struct fabric *fabric = builder->fabric;

	for (uint32_t port = 0; port < fabric->port_count; port++) {
		if (builder->uses[port] != use || fabric->ports[port].peer < port)
			continue;

		uint32_t peer = fabric->ports[port].peer;
		uint32_t near = switch_of(fabric, port), far = switch_of(fabric, peer);

		if (near == NO_INDEX || far == NO_INDEX)
			continue;
		near = sets_find(builder->group, near);
		far = sets_find(builder->group, far);
		builder->routed[port] = builder->routed[peer] = use == USE_FREELY || near != far;
		sets_join(builder->group, near, far);
	}
}

/* The switch where the port's packets enter the fabric, or NO_INDEX. */
static uint32_t entry_switch(const struct fabric *fabric, uint32_t port)
{
	return switch_of(fabric, fabric_on_switch(fabric, port) ? port : fabric->ports[port].peer);
}

static bool is_present(struct builder *builder, uint32_t sw)
{
	const struct fabric *fabric = builder->fabric;
	uint32_t home = entry_switch(fabric, fabric->own_port);

	return home != NO_INDEX &&
	       builder->uses[fabric->nodes[fabric->switches[sw].node].first_port] != USE_NONE &&
	       sets_find(builder->group, sw) == sets_find(builder->group, home);
}

static bool is_endpoint(struct builder *builder, uint32_t port)
{
	if (builder->uses[port] == USE_NONE || !fabric_endpoint_at(builder->fabric, port)->lid)
		return false;

	uint32_t sw = entry_switch(builder->fabric, port);

	return sw == NO_INDEX || is_present(builder, sw);
}

static void describe_device(struct graph_device *device, const struct node_info *info)
{
	device->system_guid = info->system_guid;
	device->vendor_id = info->vendor_id;
	device->revision = info->revision;
	device->device_id = info->device_id;
	device->port_count = info->port_count;
}

static void add_port(struct builder *builder, uint32_t port, struct graph_port *added)
{
	const struct fabric *fabric = builder->fabric;
	uint32_t peer = fabric->ports[port].peer, far = switch_of(fabric, peer);

	if (builder->uses[port] == USE_NONE ||
	    (builder->uses[port] == USE_IDLE && !builder->routed[port]) ||
	    (far != NO_INDEX && !is_present(builder, far)))
		return;
	added->mtu = link_plan_mtu(fabric, port);
	/* Without an SL2VL table, nothing says which VL a packet leaves on. */
	added->vls = fabric->ports[fabric_end_port(fabric, port)].info.capabilities & CAP_SL_MAPPING
			     ? vl_code_count(link_plan_vls(fabric, builder->config, port))
			     : 1;
	added->speed = fabric_port_speed(fabric, port);
	added->width = link_width_lanes(fabric->ports[port].info.width_active);
	added->rate_mbps = link_rate_mbps(added->speed, added->width);
	if (peer == NO_INDEX)
		return;
	added->peer_port = fabric->ports[peer].number;
	added->throttled = link_is_slow(fabric, port, &(struct link_ability){ 0 });
	added->cabled = far;
	added->peer = builder->routed[port] ? far : NO_INDEX;
}

static void add_switch(struct builder *builder, uint32_t sw, uint32_t first_port)
{
	const struct fabric_switch *observed = &builder->fabric->switches[sw];
	const struct fabric_node *node = &builder->fabric->nodes[observed->node];
	struct graph_switch *added = &builder->graph->switches[sw];

	added->guid = node->info.node_guid;
	added->name = g_ref_string_acquire(node->name);
	added->first_port = first_port;
	added->port_count = node->info.port_count;
	added->enhanced_port0 = observed->info.enhanced_port0;
	added->present = is_present(builder, sw);
	describe_device(&added->device, &node->info);
	for (unsigned number = 0; added->present && number <= added->port_count; number++)
		add_port(builder, node->first_port + number,
			 graph_port(builder->graph, sw, number));
}

static void add_endpoint(struct builder *builder, uint32_t port, uint32_t index)
{
	const struct fabric *fabric = builder->fabric;
	const struct fabric_port *end = &fabric->ports[port];
	const struct fabric_node *node = fabric_node_of(fabric, port);
	struct graph_endpoint *added = &builder->graph->endpoints[index];

	added->guid = fabric_endpoint_at(fabric, port)->guid;
	added->node_guid = node->info.node_guid;
	added->name = g_ref_string_acquire(node->name);
	added->sw = entry_switch(fabric, port);
	added->port = end->peer != NO_INDEX ? fabric->ports[end->peer].number : 0;
	added->lid = fabric_endpoint_at(fabric, port)->lid;
	added->lmc = fabric_endpoint_at(fabric, port)->lmc;
	added->kind = node_kind(node);
	describe_device(&added->device, &node->info);
	if (added->sw != NO_INDEX)
		graph_port(builder->graph, added->sw, added->port)->endpoint = index;
	if (port == fabric->own_port)
		builder->graph->sm_endpoint = index;
}

struct graph *graph_build(const struct fabric *fabric, const struct config *config,
			  const uint8_t *uses)
{
	g_autofree uint32_t *group = sets_new(fabric->switch_count);
	g_autofree bool *routed = g_new0(bool, fabric->port_count);
	g_autoptr(GArray) ends = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	struct builder builder = { fabric, config, uses, NULL, group, routed };
	uint32_t port_count = 0;

	for (uint32_t sw = 0; sw < fabric->switch_count; sw++)
		port_count += fabric->nodes[fabric->switches[sw].node].info.port_count + 1;
	for (enum link_use use = USE_FREELY; use <= USE_DRAINED; use++)
		join_switches(&builder, use);
	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (is_endpoint(&builder, port))
			g_array_append_val(ends, port);

	builder.graph = graph_new(fabric->switch_count, port_count, ends->len);
	for (uint32_t sw = 0, first_port = 0; sw < fabric->switch_count; sw++) {
		add_switch(&builder, sw, first_port);
		first_port += builder.graph->switches[sw].port_count + 1;
	}
	for (uint32_t i = 0; i < ends->len; i++)
		add_endpoint(&builder, g_array_index(ends, uint32_t, i), i);
	graph_seal(builder.graph);
	return builder.graph;
}

static void take_name(const struct fabric *fabric, uint64_t node_guid, char **name)
{
	uint32_t node = fabric_find_node(fabric, node_guid);

	if (node == NO_INDEX)
		return;
	g_clear_pointer(name, g_ref_string_release);
	*name = g_ref_string_acquire(fabric->nodes[node].name);
}

struct graph *graph_with_names(const struct graph *graph, const struct fabric *fabric)
{
	struct graph *named = graph_copy(graph);

	for (uint32_t sw = 0; sw < named->switch_count; sw++)
		take_name(fabric, named->switches[sw].guid, &named->switches[sw].name);
	for (uint32_t i = 0; i < named->endpoint_count; i++)
		take_name(fabric, named->endpoints[i].node_guid, &named->endpoints[i].name);
	graph_seal(named);
	return named;
}

static bool same_but_names(const void *left, const void *right, size_t count, size_t size,
			   size_t name_offset)
{
	size_t rest = name_offset + sizeof(char *);

	for (size_t i = 0; i < count; i++) {
		const char *a = (const char *)left + i * size, *b = (const char *)right + i * size;

		if (memcmp(a, b, name_offset) != 0 || memcmp(a + rest, b + rest, size - rest) != 0)
			return false;
	}
	return true;
}

/* Graphs start zeroed and are filled member by member, so their bytes can be compared. */
bool graph_equal(const struct graph *a, const struct graph *b)
{
	return a->switch_count == b->switch_count && a->port_count == b->port_count &&
	       a->endpoint_count == b->endpoint_count && a->sm_endpoint == b->sm_endpoint &&
	       (!a->port_count ||
		memcmp(a->ports, b->ports, a->port_count * sizeof(*a->ports)) == 0) &&
	       same_but_names(a->switches, b->switches, a->switch_count, sizeof(*a->switches),
			      offsetof(struct graph_switch, name)) &&
	       same_but_names(a->endpoints, b->endpoints, a->endpoint_count, sizeof(*a->endpoints),
			      offsetof(struct graph_endpoint, name));
}
