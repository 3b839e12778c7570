#include "monitor/inventory.h"

#include "election/archive.h"
#include "fabric/nodes.h"
#include "state/records.h"

/*
 * The key is the node's GUID. The value is the format's version, the node's type, port count and
 * device ID, "=" and its description in base64, and for each cable of a switch the port's number
 * and the far end.
 */
#define DOCUMENT "fabric"
enum { FORMAT_VERSION = 1 };

struct stored {
	uint64_t guid, hash; /* the hash is 0 if the node has no entry */
};

struct inventory inventory_new(struct sm *sm)
{
	return (struct inventory){ sm, g_array_new(FALSE, TRUE, sizeof(struct stored)) };
}

void inventory_clear(struct inventory *inventory)
{
	g_array_unref(inventory->stored);
}

/* Leaves `rest` at the cables. */
static bool read_node(const char *key, char **rest, struct node_info *info,
		      struct description *description)
{
	uint64_t version, type, ports, device;

	if (!records_take_number(rest, FORMAT_VERSION, FORMAT_VERSION, &version) ||
	    !records_take_number(rest, NODE_ADAPTER, NODE_ROUTER, &type) ||
	    !records_take_number(rest, 1, UINT8_MAX - 1, &ports) ||
	    !records_take_number(rest, 0, UINT16_MAX, &device) || !*rest || **rest != '=')
		return false;

	g_autofree char *word = g_strndup(*rest + 1, strcspn(*rest + 1, " "));
	size_t size;
	g_autofree guchar *bytes = g_base64_decode(word, &size);

	*rest += 1 + strlen(word);
	*rest += strspn(*rest, " ");
	*info = (struct node_info){ .type = type,
				    .port_count = ports,
				    .device_id = device,
				    .node_guid = g_ascii_strtoull(key, NULL, 16) };
	*description = (struct description){ 0 };
	memcpy(description->text, bytes, MIN(size, SMP_DATA_SIZE));
	return info->node_guid != 0;
}

static void restore_node(void *context, const char *key, const char *value,
			 G_GNUC_UNUSED uint64_t time_us)
{
	struct sm *sm = context;
	g_autofree char *copy = g_strdup(value);
	struct description description;
	struct node_info info;

	if (read_node(key, &(char *){ copy }, &info, &description) &&
	    fabric_find_node(sm_fabric(sm), info.node_guid) == NO_INDEX)
		sm_remember_node(sm, &info, (uint8_t *)description.text);
}

static uint32_t find_free_port(const struct fabric *fabric, struct link_end end)
{
	uint32_t node = fabric_find_node(fabric, end.guid);

	if (node == NO_INDEX || !end.port || end.port > fabric->nodes[node].info.port_count)
		return NO_INDEX;

	uint32_t port = fabric->nodes[node].first_port + end.port;

	return port_far_end(fabric, port) == NO_INDEX ? port : NO_INDEX;
}

static void restore_cables(void *context, const char *key, const char *value,
			   G_GNUC_UNUSED uint64_t time_us)
{
	struct fabric *fabric = context;
	g_autofree char *copy = g_strdup(value);
	char *rest = copy;
	struct description description;
	struct node_info info;
	struct link_end far_end;
	uint64_t number;

	if (!read_node(key, &rest, &info, &description))
		return;
	while (records_take_number(&rest, 1, info.port_count, &number) &&
	       records_take_link_end(&rest, &far_end)) {
		uint32_t near = find_free_port(fabric, (struct link_end){ info.node_guid, number });
		uint32_t far = find_free_port(fabric, far_end);

		if (near != NO_INDEX && far != NO_INDEX) {
			fabric->ports[near].former_peer = far;
			fabric->ports[far].former_peer = near;
		}
	}
}

void inventory_restore(struct inventory *inventory)
{
	const struct documents *documents = sm_archive(inventory->sm)->documents;
	struct fabric *fabric = sm_context(inventory->sm)->fabric;

	/* What a former standby saw leave may have been forgotten since, on the master. */
	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (documents_merge_count(documents, DOCUMENT) || inventory->stored->len)
			fabric->ports[port].former_peer = NO_INDEX;
	documents_visit(documents, DOCUMENT, restore_node, inventory->sm);
	documents_visit(documents, DOCUMENT, restore_cables, fabric);
	g_array_set_size(inventory->stored, 0);
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 32;
}

/* So that only the entries which changed need be written out. */
static uint64_t hash_node(const struct fabric *fabric, const struct fabric_node *node)
{
	uint64_t hash = mix(node->info.node_guid, g_str_hash(node_description(node).text));

	for (unsigned number = 1; node->sw != NO_INDEX && number <= node->info.port_count;
	     number++) {
		uint32_t far = port_far_end(fabric, node->first_port + number);

		hash = mix(mix(hash, far),
			   far == NO_INDEX ? 0 : fabric_node_of(fabric, far)->info.node_guid);
	}
	return hash | 1;
}

static char *format_node(const struct fabric *fabric, const struct fabric_node *node)
{
	g_autofree char *description =
		g_base64_encode(node->description, strlen(node_description(node).text));
	GString *text = g_string_new(NULL);

	g_string_printf(text, "%d %u %u %u =%s", FORMAT_VERSION, node->info.type,
			node->info.port_count, node->info.device_id, description);
	for (unsigned number = 1; node->sw != NO_INDEX && number <= node->info.port_count;
	     number++) {
		uint32_t far = port_far_end(fabric, node->first_port + number);

		if (far != NO_INDEX)
			g_string_append_printf(text, " %u " LINK_END_FORMAT, number,
					       fabric_node_of(fabric, far)->info.node_guid,
					       fabric->ports[far].number);
	}
	return g_string_free(text, FALSE);
}

/* NULL removes the entry. */
static void put(struct documents *documents, uint64_t guid, const char *value)
{
	char key[24];

	g_snprintf(key, sizeof(key), GUID_FORMAT, guid);
	if (g_strcmp0(documents_get(documents, DOCUMENT, key), value) == 0)
		return;
	if (value)
		documents_put(documents, DOCUMENT, key, value);
	else
		documents_remove(documents, DOCUMENT, key);
}

void inventory_store(struct inventory *inventory)
{
	struct documents *documents = sm_archive(inventory->sm)->documents;
	const struct fabric *fabric = sm_fabric(inventory->sm);

	g_array_set_size(inventory->stored, fabric->node_count);
	for (uint32_t index = 0; index < fabric->node_count; index++) {
		const struct fabric_node *node = &fabric->nodes[index];
		struct stored *stored = &g_array_index(inventory->stored, struct stored, index);
		struct stored now = { node->info.node_guid, node_is_replaced(fabric, index)
								    ? 0
								    : hash_node(fabric, node) };

		if (stored->guid == now.guid && stored->hash == now.hash)
			continue;
		if (stored->guid && stored->guid != now.guid)
			put(documents, stored->guid, NULL);
		*stored = now;

		g_autofree char *value = now.hash ? format_node(fabric, node) : NULL;

		if (fabric_find_node(fabric, now.guid) == index)
			put(documents, now.guid, value);
	}
}
