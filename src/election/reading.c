#include "election/reading.h"

#include "base/guid_map.h"
#include "sa/values.h"

/* Far above any adapter's table, and so a bound on what a false reply can make us hold. */
enum { PKEY_BLOCKS_MAX = 64 };

static void clear_port(void *port)
{
	g_free(((struct mirror_port *)port)->pkeys);
}

struct reading *reading_new(void)
{
	struct reading *reading = g_new0(struct reading, 1);

	reading->ports = g_array_new(FALSE, FALSE, sizeof(struct mirror_port));
	g_array_set_clear_func(reading->ports, clear_port);
	reading->numbers = g_array_new(FALSE, FALSE, sizeof(uint8_t));
	reading->port_of_lid = guid_map_new();
	reading->port_of_guid = guid_map_new();
	reading->memberships = g_array_new(FALSE, FALSE, sizeof(struct member_record));
	reading->registrations = registrations_new();
	return reading;
}

static void drop_indexes(struct reading *reading)
{
	g_clear_pointer(&reading->numbers, g_array_unref);
	g_clear_pointer(&reading->port_of_lid, g_hash_table_unref);
	g_clear_pointer(&reading->port_of_guid, g_hash_table_unref);
	g_clear_pointer(&reading->memberships, g_array_unref);
}

void reading_free(struct reading *reading)
{
	drop_indexes(reading);
	g_array_unref(reading->ports);
	registrations_free(reading->registrations);
	g_free(reading);
}

int reading_take_switch(struct reading *reading, const uint8_t *record)
{
	uint8_t padded[SMP_DATA_SIZE] = { 0 };
	struct switch_info info;

	memcpy(padded, record + RECORD_BODY_OFFSET,
	       switch_record_layout.wire_size - RECORD_BODY_OFFSET);
	switch_info_decode(&info, padded);
	if (lid_is_unicast(info.lft_top))
		reading->lid_top = MAX(reading->lid_top, info.lft_top);
	return -1;
}

static bool is_new(const struct reading *reading, uint64_t guid, uint16_t lid)
{
	return guid_map_get(reading->port_of_lid, lid) == NO_INDEX &&
	       guid_map_get(reading->port_of_guid, guid) == NO_INDEX;
}

int reading_take_node(struct reading *reading, const uint8_t *record)
{
	struct node_record head;
	struct node_info info;

	node_record_decode(&head, record);
	node_info_decode(&info, record + RECORD_BODY_OFFSET);
	if (!lid_is_unicast(head.lid) || !info.port_guid ||
	    !is_new(reading, info.port_guid, head.lid))
		return -1;

	struct mirror_port port = { info.port_guid, head.lid, .present = true,
				    .pkey_capacity = info.partition_cap };
	uint8_t number = info.type == NODE_SWITCH ? 0 : info.local_port;

	guid_map_set(reading->port_of_lid, port.lid, reading->ports->len);
	guid_map_set(reading->port_of_guid, port.guid, reading->ports->len);
	g_array_append_val(reading->ports, port);
	g_array_append_val(reading->numbers, number);
	return -1;
}

int reading_take_pkeys(struct reading *reading, const uint8_t *record)
{
	struct pkey_record block;
	uint16_t keys[PKEY_BLOCK_KEYS];
	unsigned used = PKEY_BLOCK_KEYS;

	pkey_record_decode(&block, record);
	word_block_decode(keys, block.keys);
	if (!(block.block & 0xff))
		block.block >>= 8; /* OpenSM 3.3.23 sends the number in its own byte order */
	while (used && !pkey_partition(keys[used - 1]))
		used--;

	uint32_t index = guid_map_get(reading->port_of_lid, block.lid);

	if (index == NO_INDEX || block.block >= PKEY_BLOCKS_MAX ||
	    block.port != g_array_index(reading->numbers, uint8_t, index))
		return -1;

	struct mirror_port *port = &g_array_index(reading->ports, struct mirror_port, index);
	unsigned first = block.block * PKEY_BLOCK_KEYS;

	if (first == port->pkeys_shown)
		port->pkeys_shown += PKEY_BLOCK_KEYS;
	if (!used)
		return -1;
	if (first + used > port->pkey_count) {
		port->pkeys = g_renew(uint16_t, port->pkeys, first + used);
		memset(port->pkeys + port->pkey_count, 0,
		       (first + used - port->pkey_count) * sizeof(*keys));
		port->pkey_count = first + used;
	}
	memcpy(port->pkeys + first, keys, used * sizeof(*keys));
	return block.block;
}

int reading_take_aliases(struct reading *reading, const uint8_t *record)
{
	struct guid_record block;

	guid_record_decode(&block, record);

	uint32_t index = guid_map_get(reading->port_of_lid, block.lid);
	struct registered_aliases aliases = { .lid = block.lid, .block = block.block };

	guid_block_decode(aliases.guids, block.guids);
	if (index == NO_INDEX || !registered_aliases_any(&aliases))
		return -1;
	aliases.port_guid = g_array_index(reading->ports, struct mirror_port, index).guid;
	g_array_append_val(reading->registrations->aliases, aliases);
	return block.block;
}

int reading_take_member(struct reading *reading, const uint8_t *record)
{
	struct member_record membership;

	member_record_decode(&membership, record);
	g_array_append_val(reading->memberships, membership);
	return -1;
}

int reading_take_service(struct reading *reading, const uint8_t *record)
{
	struct service_record service;

	service_record_decode(&service, record);
	g_array_append_val(reading->registrations->services, service);
	return -1;
}

int reading_take_subscription(struct reading *reading, const uint8_t *record)
{
	struct registered_subscription subscription = { 0 };

	inform_record_decode(&subscription.id, record);
	inform_info_decode(&subscription.info, record + INFORM_BODY_OFFSET);
	subscription.address.qp = MAX(subscription.info.qp, 1);
	g_array_append_val(reading->registrations->subscriptions, subscription);
	return -1;
}

static int compare_memberships(const void *first, const void *second)
{
	const struct member_record *a = first, *b = second;

	return a->mlid != b->mlid ? a->mlid - b->mlid : memcmp(a->mgid, b->mgid, GID_SIZE);
}

static void sort_into_groups(GArray *memberships, struct registrations *registrations)
{
	GArray *groups = registrations->groups;

	g_array_sort(memberships, compare_memberships);
	for (guint i = 0; i < memberships->len; i++) {
		const struct member_record *record =
			&g_array_index(memberships, struct member_record, i);
		struct registered_group group = { *record,
						  .first_member = registrations->members->len };
		struct registered_member member = { .join_state = record->join_state,
						    .proxy = record->proxy };

		if (!i || compare_memberships(record, record - 1) != 0)
			g_array_append_val(groups, group);
		if (!member.join_state)
			continue; /* a group without members */
		g_array_index(groups, struct registered_group, groups->len - 1).member_count++;
		memcpy(member.gid, record->port_gid, GID_SIZE);
		g_array_append_val(registrations->members, member);
	}
}

static int compare_ports(const void *a, const void *b)
{
	return ((const struct mirror_port *)a)->lid - ((const struct mirror_port *)b)->lid;
}

/* A port that left or came between the queries for two blocks shows only some of its keys. */
static void drop_partial_keys(struct mirror_port *port)
{
	if (port->pkey_count < port->pkeys_shown || port->pkeys_shown >= port->pkey_capacity)
		return;
	g_clear_pointer(&port->pkeys, g_free);
	port->pkey_count = 0;
}

void reading_finish(struct reading *reading, const struct reading *previous)
{
	for (guint i = 0; i < reading->ports->len; i++)
		drop_partial_keys(&g_array_index(reading->ports, struct mirror_port, i));
	for (guint i = 0; i < previous->ports->len; i++) {
		struct mirror_port port = g_array_index(previous->ports, struct mirror_port, i);

		if (!is_new(reading, port.guid, port.lid))
			continue;
		port.present = false;
		port.pkeys = g_memdup2(port.pkeys, port.pkey_count * sizeof(*port.pkeys));
		g_array_append_val(reading->ports, port);
	}
	g_array_sort(reading->ports, compare_ports);
	sort_into_groups(reading->memberships, reading->registrations);
	drop_indexes(reading);
}
