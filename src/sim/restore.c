#include "sim/restore.h"

#include <math.h>

#include "base/guid_map.h"
#include "sim/internal.h"
#include "topology/capture.h"

struct restoring {
	struct sim *sim;
	GHashTable *node_of_guid;
};

/* What the topology gives stays, so that the two cannot contradict each other. */
static void restore_node_info(struct sim_node *node, const uint8_t *bytes)
{
	struct node_info info;

	node_info_decode(&info, bytes);
	node->info.partition_cap = info.partition_cap;
	node->info.revision = info.revision;
}

static const char *restore_switch_info(struct sim_node *node, const uint8_t *bytes)
{
	if (!is_switch(node))
		return "only a switch has a SwitchInfo";
	switch_info_decode(&node->sw, bytes);
	node->sw.port_state_change = 0;
	return NULL;
}

/* No key is restored, and no port holds a manager until one attaches. */
static void restore_port_info(struct sim_port *port, const uint8_t *bytes)
{
	struct port_info info;

	port_info_decode(&info, bytes);
	if (port->number && (port->info.state == LINK_DOWN || info.state < LINK_INIT)) {
		if (port->info.state == LINK_DOWN && info.phys_state == PHYS_DISABLED)
			port->info.phys_state = PHYS_DISABLED;
		return;
	}
	info.state = MIN(info.state, LINK_ACTIVE);
	info.m_key = info.m_key_protection = info.client_reregister = 0;
	info.capabilities &= ~CAP_IS_SM;
	port->info = info;
}

static void restore_pkeys(struct sim *sim, uint32_t index, const struct capture *capture)
{
	struct sim_port *port = &sim->ports[index];

	g_free(port->pkeys);
	port->pkeys_room = MIN((capture->size + 1) / 2, sim_pkey_capacity(sim, index));
	port->pkeys = g_new0(uint16_t, port->pkeys_room + 1);
	for (unsigned i = 0; i < port->pkeys_room; i++)
		port->pkeys[i] = wire_get(capture->bytes, 16 * i, 16);
}

static void restore_firmware(struct sim_node *node, const uint8_t *bytes)
{
	struct firmware_info info;

	firmware_info_decode(&info, bytes);
	node->firmware = firmware_of(&info);
}

/* The simulator counts whole numbers a second, and a counter that rose must go on rising. */
static void restore_counter(struct sim *sim, uint32_t port, const struct capture *capture)
{
	enum counter counter = capture->kind - CAPTURE_COUNTER;

	sim_set_counter(sim, port, counter, capture->total);
	sim_set_counter_rate(sim, port, counter, (uint64_t)ceil(fmin(capture->rate, 1e15)));
}

static const char *restore(void *context, const struct capture *capture)
{
	const struct restoring *restoring = context;
	struct sim *sim = restoring->sim;
	uint32_t index = guid_map_get(restoring->node_of_guid, capture->guid);

	if (index == NO_INDEX || capture->port > sim->nodes[index].info.port_count)
		return "the topology has no such node or port";

	struct sim_node *node = &sim->nodes[index];
	uint32_t port = node->first_port + capture->port;

	if (capture->kind == CAPTURE_NODE_INFO)
		restore_node_info(node, capture->bytes);
	else if (capture->kind == CAPTURE_DESCRIPTION)
		memcpy(node->description, capture->bytes, TOPOLOGY_DESCRIPTION_MAX);
	else if (capture->kind == CAPTURE_SWITCH_INFO)
		return restore_switch_info(node, capture->bytes);
	else if (capture->kind == CAPTURE_PORT_INFO)
		restore_port_info(&sim->ports[port], capture->bytes);
	else if (capture->kind == CAPTURE_PKEYS)
		restore_pkeys(sim, port, capture);
	else if (capture->kind == CAPTURE_FIRMWARE)
		restore_firmware(node, capture->bytes);
	else if (capture->kind == CAPTURE_BIT_ERROR_RATE)
		sim_set_bit_error_rate(sim, port, fmin(capture->rate, SIM_BIT_ERROR_RATE_MAX));
	else if (capture->kind >= CAPTURE_COUNTER)
		restore_counter(sim, port, capture);
	return NULL;
}

static void restore_lft(struct sim_node *node, const struct bundle *bundle)
{
	g_autofree char *name = g_strdup_printf(BUNDLE_LFT_FORMAT, node->info.node_guid);
	size_t size;
	const char *table = bundle_file(bundle, name, &size);

	if (!table || !size)
		return;
	size = MIN(size, LID_MULTICAST_MIN);
	node->lft_room = (size + LFT_BLOCK_LIDS - 1) / LFT_BLOCK_LIDS * LFT_BLOCK_LIDS;
	node->lft = g_realloc(node->lft, node->lft_room);
	memset(node->lft, LFT_DROP, node->lft_room);
	memcpy(node->lft, table, size);
}

static bool restore_bundle(struct sim *sim, const struct bundle *bundle, GError **error)
{
	g_autoptr(GHashTable) node_of_guid = guid_map_new();
	g_autofree char *file = g_strconcat(bundle->path, "/" BUNDLE_DEVICES, NULL);
	const char *devices = bundle_file(bundle, BUNDLE_DEVICES, NULL);

	for (uint32_t node = 0; node < sim->node_count; node++) {
		guid_map_set(node_of_guid, sim->nodes[node].info.node_guid, node);
		/* Unknown, unless the bundle has it. */
		sim->nodes[node].firmware = (struct firmware){ 0 };
		if (is_switch(&sim->nodes[node]))
			restore_lft(&sim->nodes[node], bundle);
	}
	return capture_read(file, devices ? devices : "", restore,
			    &(struct restoring){ sim, node_of_guid }, error);
}

bool sim_restore_from(struct sim *sim, const char *path, GError **error)
{
	if (!bundle_is_at(path))
		return true;

	struct bundle *bundle = bundle_load(path, error);
	bool restored = bundle && restore_bundle(sim, bundle, error);

	bundle_free(bundle);
	return restored;
}
