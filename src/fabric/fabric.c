#include "fabric/fabric.h"

#include "base/guid_map.h"
#include "base/text.h"

#include <stdio.h>

struct fabric *fabric_new(void)
{
	struct fabric *fabric = g_new0(struct fabric, 1);

	fabric->own_port = NO_INDEX;
	fabric->unused_endpoint = NO_INDEX;
	fabric->managers = g_array_new(FALSE, TRUE, sizeof(struct fabric_manager));
	fabric->endpoint_of_lid = g_new(uint32_t, LID_UNICAST_MAX + 1);
	memset(fabric->endpoint_of_lid, 0xff, (LID_UNICAST_MAX + 1) * sizeof(uint32_t));
	fabric->node_of_guid = guid_map_new();
	fabric->endpoint_of_guid = guid_map_new();
	return fabric;
}

static void release_node(struct fabric *fabric, struct fabric_node *node)
{
	for (unsigned number = 0; number <= node->info.port_count; number++) {
		struct fabric_port *port = &fabric->ports[node->first_port + number];

		g_free(fabric_port_pkeys(fabric, node->first_port + number)->keys);
		if (port->qos)
			g_free(port->qos->sl2vl_by_input);
		g_free(port->qos);
		g_free(port->vports);
	}
	if (node->sw != NO_INDEX)
		g_hash_table_unref(fabric->switches[node->sw].mft);
	g_clear_pointer(&node->name, g_ref_string_release);
}

void fabric_free(struct fabric *fabric)
{
	for (uint32_t node = 0; node < fabric->node_count; node++)
		release_node(fabric, &fabric->nodes[node]);
	for (uint32_t endpoint = 0; endpoint < fabric->endpoint_count; endpoint++) {
		if (fabric->endpoints[endpoint].vport)
			g_free(fabric->endpoints[endpoint].pkeys.keys);
		g_free(fabric->endpoints[endpoint].vport);
	}
	g_free(fabric->nodes);
	g_free(fabric->ports);
	g_free(fabric->switches);
	g_free(fabric->endpoints);
	g_array_unref(fabric->managers);
	g_free(fabric->endpoint_of_lid);
	g_hash_table_unref(fabric->node_of_guid);
	g_hash_table_unref(fabric->endpoint_of_guid);
	g_free(fabric);
}

static void *make_room(void *array, uint32_t *room, uint32_t needed, size_t item_size)
{
	if (needed <= *room)
		return array;
	*room = needed + needed / 2;
	return g_realloc_n(array, *room, item_size);
}

uint32_t fabric_add_endpoint(struct fabric *fabric)
{
	fabric->endpoints = make_room(fabric->endpoints, &fabric->endpoint_room,
				      ++fabric->endpoint_count, sizeof(*fabric->endpoints));
	return fabric->endpoint_count - 1;
}

/* The node's ports already name their endpoints. */
static void init_node(struct fabric *fabric, uint32_t index, const struct node_info *info,
		      uint32_t first_port, uint32_t sw)
{
	fabric->nodes[index] = (struct fabric_node){
		.info = *info, .first_port = first_port, .sw = sw, .present = true
	};
	for (unsigned number = 0; number <= info->port_count; number++) {
		uint32_t port = first_port + number, endpoint = fabric->ports[port].endpoint;

		fabric->ports[port] = (struct fabric_port){ .node = index,
							    .endpoint = endpoint,
							    .peer = NO_INDEX,
							    .former_peer = NO_INDEX,
							    .number = number };
		if (endpoint != NO_INDEX)
			fabric->endpoints[endpoint] = (struct fabric_endpoint){ .port = port };
	}
	if (sw != NO_INDEX)
		fabric->switches[sw] = (struct fabric_switch){
			.node = index,
			.mft = g_hash_table_new_full(NULL, NULL, NULL, g_free),
			.mft_positions = info->port_count / MFT_POSITION_PORTS + 1,
		};
	guid_map_set(fabric->node_of_guid, info->node_guid, index);
	fabric_set_name(fabric, index, NULL);
}

uint32_t fabric_add_node(struct fabric *fabric, const struct node_info *info)
{
	uint32_t node = fabric->node_count++;
	uint32_t first_port = fabric->port_count;
	uint32_t sw = info->type == NODE_SWITCH ? fabric->switch_count++ : NO_INDEX;

	fabric->port_count += info->port_count + 1;
	fabric->nodes = make_room(fabric->nodes, &fabric->node_room, fabric->node_count,
				  sizeof(*fabric->nodes));
	fabric->ports = make_room(fabric->ports, &fabric->port_room, fabric->port_count,
				  sizeof(*fabric->ports));
	fabric->switches = make_room(fabric->switches, &fabric->switch_room, fabric->switch_count,
				     sizeof(*fabric->switches));
	for (unsigned number = 0; number <= info->port_count; number++)
		fabric->ports[first_port + number].endpoint =
			(sw != NO_INDEX) == (number == 0) ? fabric_add_endpoint(fabric) : NO_INDEX;
	init_node(fabric, node, info, first_port, sw);
	return node;
}

void fabric_reuse_node(struct fabric *fabric, uint32_t node, const struct node_info *info)
{
	struct fabric_node *old = &fabric->nodes[node];

	INVARIANT(!old->present && old->info.type == info->type);
	INVARIANT(old->info.port_count == info->port_count);
	for (unsigned number = 0; number <= info->port_count; number++) {
		uint32_t port = old->first_port + number, former = fabric->ports[port].former_peer;

		if (fabric_is_end_port(fabric, port))
			fabric_set_guid(fabric, fabric->ports[port].endpoint, 0);
		if (former != NO_INDEX && fabric->ports[former].former_peer == port)
			fabric->ports[former].former_peer = NO_INDEX;
	}
	if (fabric_find_node(fabric, old->info.node_guid) == node)
		guid_map_remove(fabric->node_of_guid, old->info.node_guid);
	release_node(fabric, old);
	init_node(fabric, node, info, old->first_port, old->sw);
}

/* With no name given, the description serves, and failing that the GUID. */
void fabric_set_name(struct fabric *fabric, uint32_t node, const char *name)
{
	struct fabric_node *named = &fabric->nodes[node];
	g_autofree char *text =
		g_strstrip(name ? text_printable(name, strlen(name))
				: text_printable((char *)named->description, SMP_DATA_SIZE));
	char guid[19];

	snprintf(guid, sizeof(guid), GUID_FORMAT, named->info.node_guid);
	if (g_strcmp0(named->name, *text ? text : guid) == 0)
		return;
	g_clear_pointer(&named->name, g_ref_string_release);
	named->name = g_ref_string_new(*text ? text : guid);
}

void fabric_set_guid(struct fabric *fabric, uint32_t endpoint, uint64_t guid)
{
	uint64_t old = fabric->endpoints[endpoint].guid;

	if (old && fabric_find_endpoint(fabric, old) == endpoint)
		guid_map_remove(fabric->endpoint_of_guid, old);
	fabric->endpoints[endpoint].guid = guid;
	if (guid)
		guid_map_set(fabric->endpoint_of_guid, guid, endpoint);
}

void fabric_set_lid(struct fabric *fabric, uint32_t endpoint, uint16_t lid, uint8_t lmc)
{
	struct fabric_endpoint *end = &fabric->endpoints[endpoint];

	INVARIANT(lid + (1U << lmc) - 1 <= LID_UNICAST_MAX);
	for (unsigned i = 0; end->lid && i < 1U << end->lmc; i++)
		if (fabric->endpoint_of_lid[end->lid + i] == endpoint)
			fabric->endpoint_of_lid[end->lid + i] = NO_INDEX;
	end->lid = lid;
	end->lmc = lmc;
	fabric->lid_top = MAX(fabric->lid_top, lid + (1U << lmc) - 1);
	for (unsigned i = 0; lid && i < 1U << lmc; i++)
		fabric->endpoint_of_lid[lid + i] = endpoint;
}

void fabric_link(struct fabric *fabric, uint32_t port, uint32_t peer)
{
	fabric_unlink(fabric, port);
	fabric_unlink(fabric, peer);
	fabric->ports[port].peer = peer;
	fabric->ports[peer].peer = port;
	fabric->ports[port].former_peer = fabric->ports[peer].former_peer = NO_INDEX;
}

void fabric_unlink(struct fabric *fabric, uint32_t port)
{
	uint32_t peer = fabric->ports[port].peer;

	if (peer == NO_INDEX)
		return;
	fabric->ports[port].peer = fabric->ports[peer].peer = NO_INDEX;
	fabric->ports[port].former_peer = peer;
	fabric->ports[peer].former_peer = port;
}

uint32_t fabric_find_node(const struct fabric *fabric, uint64_t node_guid)
{
	return guid_map_get(fabric->node_of_guid, node_guid);
}

uint32_t fabric_find_endpoint(const struct fabric *fabric, uint64_t guid)
{
	return guid_map_get(fabric->endpoint_of_guid, guid);
}

bool fabric_is_base_port0(const struct fabric *fabric, uint32_t port)
{
	uint32_t sw = fabric_node_of(fabric, port)->sw;

	return sw != NO_INDEX && !fabric->ports[port].number &&
	       !fabric->switches[sw].info.enhanced_port0;
}

enum link_speed fabric_port_speed(const struct fabric *fabric, uint32_t port)
{
	enum link_speed speed = link_speed_active(
		&fabric->ports[port].info, &fabric->ports[fabric_end_port(fabric, port)].info);

	return speed == SPEED_QDR && fabric->ports[port].fdr10_active ? SPEED_FDR10 : speed;
}

uint32_t fabric_port_rate_mbps(const struct fabric *fabric, uint32_t port)
{
	return link_rate_mbps(fabric_port_speed(fabric, port),
			      link_width_lanes(fabric->ports[port].info.width_active));
}

uint64_t fabric_sl2vl(const struct fabric *fabric, uint32_t port, unsigned input)
{
	const struct fabric_qos *qos = fabric->ports[port].qos;

	if (!qos)
		return 0;
	return qos->sl2vl_by_input ? qos->sl2vl_by_input[input] : qos->sl2vl;
}

static gpointer mft_key(unsigned block, unsigned position)
{
	return GUINT_TO_POINTER(block << 4 | position);
}

const uint16_t *fabric_mft(const struct fabric *fabric, uint32_t sw, unsigned block,
			   unsigned position)
{
	return g_hash_table_lookup(fabric->switches[sw].mft, mft_key(block, position));
}

void fabric_set_mft(struct fabric *fabric, uint32_t sw, unsigned block, unsigned position,
		    const uint16_t *masks)
{
	static const uint16_t empty[MFT_BLOCK_LIDS];
	GHashTable *mft = fabric->switches[sw].mft;

	if (memcmp(masks, empty, sizeof(empty)) == 0)
		g_hash_table_remove(mft, mft_key(block, position));
	else
		g_hash_table_insert(mft, mft_key(block, position), g_memdup2(masks, sizeof(empty)));
}

struct label fabric_port_label(const struct fabric *fabric, uint32_t port)
{
	struct label label;

	if (fabric->ports[port].number)
		snprintf(label.text, sizeof(label.text), "\"%.256s\" port %u",
			 fabric_node_of(fabric, port)->name, fabric->ports[port].number);
	else
		snprintf(label.text, sizeof(label.text), "\"%.256s\"",
			 fabric_node_of(fabric, port)->name);
	return label;
}

struct label fabric_link_label(const struct fabric *fabric, uint32_t port)
{
	struct label label = fabric_port_label(fabric, port);
	uint32_t peer = fabric->ports[port].peer;

	if (peer != NO_INDEX) {
		g_strlcat(label.text, " to ", sizeof(label.text));
		g_strlcat(label.text, fabric_port_label(fabric, peer).text, sizeof(label.text));
	}
	return label;
}
