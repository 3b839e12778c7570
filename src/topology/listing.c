#include "topology/listing.h"

#include "base/guid_map.h"
#include "wire/vendor.h"

/* A port or a cable is usually listed from both of its ends. */
enum { ENTRIES_MAX = 2 * TOPOLOGY_PORTS_MAX };

struct port_entry {
	struct listed_port port;
	unsigned line;
};

struct cable_entry {
	uint64_t node_guids[2];
	uint8_t numbers[2];
	unsigned line;
};

struct listed_node *listing_find_node(const struct listing *listing, uint64_t guid)
{
	uint32_t index = guid_map_get(listing->node_by_guid, guid);

	return index == NO_INDEX ? NULL : &g_array_index(listing->nodes, struct listed_node, index);
}

static bool too_large(struct listing *listing)
{
	return LISTING_FAIL(listing, "more than %d nodes or %d ports", TOPOLOGY_NODES_MAX,
			    TOPOLOGY_PORTS_MAX);
}

bool listing_add_node(struct listing *listing, const struct listed_node *node)
{
	struct listed_node *known = listing_find_node(listing, node->guid);

	if (!node->guid)
		return LISTING_FAIL(listing, "a node's GUID cannot be 0");
	if (known) {
		known->port_count = MAX(known->port_count, node->port_count);
		return known->type == node->type ||
		       LISTING_FAIL(listing,
				    "an earlier line gives this GUID to another kind of node");
	}
	if (listing->nodes->len == TOPOLOGY_NODES_MAX)
		return too_large(listing);
	guid_map_set(listing->node_by_guid, node->guid, listing->nodes->len);
	g_array_append_vals(listing->nodes, node, 1);
	return true;
}

bool listing_add_port(struct listing *listing, const struct listed_port *port)
{
	struct port_entry entry = { *port, listing->lines.number };

	if (listing->ports->len == ENTRIES_MAX)
		return too_large(listing);
	g_array_append_val(listing->ports, entry);
	return true;
}

bool listing_add_cable(struct listing *listing, const struct listed_port *near,
		       const struct listed_port *far)
{
	struct cable_entry entry = { { near->node_guid, far->node_guid },
				     { near->number, far->number },
				     listing->lines.number };

	if (listing->cables->len == ENTRIES_MAX)
		return too_large(listing);
	g_array_append_val(listing->cables, entry);
	return true;
}

static bool build_nodes(struct listing *listing, struct topology *topology)
{
	for (unsigned i = 0; i < listing->nodes->len; i++) {
		const struct listed_node *listed =
			&g_array_index(listing->nodes, struct listed_node, i);

		if (topology->port_count > TOPOLOGY_PORTS_MAX)
			return too_large(listing);
		topology_add_node(topology, listed->type, MAX(listed->port_count, 1), listed->guid,
				  listed->description);

		struct topology_node *node = &topology->nodes[i];

		node->device_id = listed->device_id;
		node->enhanced_port0 = listed->enhanced_port0;
		if (listed->vendor_id)
			node->vendor_id = listed->vendor_id;
		if (listed->system_guid)
			node->system_guid = listed->system_guid;
	}
	return true;
}

/* NULL, with the error set, if there is no such port. */
static struct topology_port *find_port(struct listing *listing, struct topology *topology,
				       uint64_t node_guid, unsigned number)
{
	uint32_t node = guid_map_get(listing->node_by_guid, node_guid);

	if (node == NO_INDEX)
		LISTING_FAIL(listing, "this line names a node that the file does not describe");
	else if (number > topology->nodes[node].port_count)
		LISTING_FAIL(listing, "port %u on a node with %u ports", number,
			     topology->nodes[node].port_count);
	else
		return &topology->ports[topology_port(topology, node, number)];
	return NULL;
}

static bool build_cable(struct listing *listing, struct topology *topology,
			const struct cable_entry *cable)
{
	struct topology_port *ends[2];

	listing->lines.number = cable->line;
	for (unsigned end = 0; end < 2; end++) {
		ends[end] =
			find_port(listing, topology, cable->node_guids[end], cable->numbers[end]);
		if (!ends[end])
			return false;
		if (!ends[end]->number)
			return LISTING_FAIL(listing, "port 0 takes no cable");
	}

	uint32_t near = ends[0] - topology->ports, far = ends[1] - topology->ports;

	if (ends[0]->peer == far)
		return true;
	if (near == far || ends[0]->peer != NO_INDEX || ends[1]->peer != NO_INDEX)
		return LISTING_FAIL(listing,
				    "one end of this cable is already plugged in elsewhere");
	topology_connect(topology, near, far);
	ends[0]->speed = ends[1]->speed = SPEED_SDR;
	return true;
}

static void set_rate(struct topology_port *port, const struct listed_port *listed)
{
	if (listed->width)
		port->width = listed->width;
	if (listed->speed)
		port->speed = listed->speed;
}

static bool build_port(struct listing *listing, struct topology *topology,
		       const struct port_entry *entry)
{
	const struct listed_port *listed = &entry->port;

	listing->lines.number = entry->line;

	struct topology_port *port =
		find_port(listing, topology, listed->node_guid, listed->number);

	if (!port)
		return false;

	const struct topology_node *node = &topology->nodes[port->node];
	bool on_switch = node->type == NODE_SWITCH;
	struct topology_port *end = on_switch ? &topology->ports[node->first_port] : port;

	if (port->peer != NO_INDEX) {
		set_rate(port, listed);
		set_rate(&topology->ports[port->peer], listed);
	}
	if (lid_is_unicast(listed->lid)) {
		end->lid = listed->lid;
		end->lmc = listed->lmc;
	}
	if (listed->guid && listed->guid != end->guid)
		for (unsigned i = 0; i <= (on_switch ? node->port_count : 0); i++)
			end[i].guid = listed->guid;
	if (listed->guid && listed->guid == listing->origin_guid &&
	    (on_switch || port->peer != NO_INDEX))
		topology->origin = end - topology->ports;
	return true;
}

/* Unless the file names the manager's port, it is that of the first host. */
static uint32_t first_host_port(const struct topology *topology)
{
	for (uint32_t index = 0; index < topology->node_count; index++) {
		const struct topology_node *node = &topology->nodes[index];
		uint32_t port = topology_home_port(topology, index);

		if (node->type == NODE_ADAPTER && topology->ports[port].peer != NO_INDEX &&
		    node->device_id != DEVICE_AGGREGATION_NODE &&
		    !strstr(node->description, "Aggregation Node"))
			return port;
	}
	return topology_home_port(topology, 0);
}

static bool build(struct listing *listing, struct topology *topology)
{
	if (!listing->nodes->len)
		return error_set(listing->error, "%s: it lists no node", listing->lines.file);
	if (!build_nodes(listing, topology))
		return false;
	for (unsigned i = 0; i < listing->cables->len; i++)
		if (!build_cable(listing, topology,
				 &g_array_index(listing->cables, struct cable_entry, i)))
			return false;
	topology->origin = first_host_port(topology);
	for (unsigned i = 0; i < listing->ports->len; i++)
		if (!build_port(listing, topology,
				&g_array_index(listing->ports, struct port_entry, i)))
			return false;
	return true;
}

struct topology *listing_read(const char *file, const char *text,
			      bool (*read)(struct listing *listing), GError **error)
{
	struct topology *topology = topology_new();
	struct listing listing = {
		.error = error,
		.nodes = g_array_new(FALSE, FALSE, sizeof(struct listed_node)),
		.ports = g_array_new(FALSE, FALSE, sizeof(struct port_entry)),
		.cables = g_array_new(FALSE, FALSE, sizeof(struct cable_entry)),
		.node_by_guid = guid_map_new(),
	};

	lines_init(&listing.lines, file, text);
	if (!read(&listing) || !build(&listing, topology))
		g_clear_pointer(&topology, topology_free);
	lines_clear(&listing.lines);
	g_array_unref(listing.nodes);
	g_array_unref(listing.ports);
	g_array_unref(listing.cables);
	g_hash_table_unref(listing.node_by_guid);
	return topology;
}
