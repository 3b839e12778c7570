/* Lists partitions and multicast groups, with the ports that really belong to them. */
#include "base/guid_map.h"
#include "report/describe.h"
#include "report/guests.h"
#include "report/reports.h"
#include "sa/registrations.h"

struct tally {
	unsigned full, limited, guests;
	json_t *members; /* NULL unless they are asked for */
};

static json_t *describe_member(const struct fabric *fabric, uint32_t endpoint, const char *key,
			       const char *role)
{
	json_t *member = describe_endpoint(fabric, endpoint);

	json_object_set_new(member, key, json_string(role));
	return member;
}

/* Counts what the ports confirmed, which is what holds, rather than what the policy grants. */
static void tally_endpoint(const struct fabric *fabric, uint32_t index, struct tally *tallies,
			   bool list_members)
{
	const struct fabric_endpoint *port = &fabric->endpoints[index];

	for (unsigned i = 0; i < port->pkeys.count; i++) {
		struct tally *tally = &tallies[port->pkeys.keys[i] & PKEY_DEFAULT];
		bool full = port->pkeys.keys[i] & PKEY_FULL;

		if (tally == tallies)
			continue;
		tally->full += full;
		tally->limited += !full;
		tally->guests += port->vport != NULL;
		if (!list_members)
			continue;
		if (!tally->members)
			tally->members = json_array();
		json_array_append_new(tally->members, describe_member(fabric, index, "membership",
								      full ? "full" : "limited"));
	}
}

static json_t *count_guests(const struct snapshot *snapshot)
{
	g_autoptr(GArray) ports = snapshot_end_ports(snapshot);
	json_t *list = json_array();

	for (unsigned i = 0; i < ports->len; i++) {
		uint32_t port = g_array_index(ports, uint32_t, i);
		struct guest_count count = guests_count(snapshot, port);

		if (count.all)
			json_array_append_new(
				list, json_pack("{so si si}", "port",
						describe_port(&snapshot->fabric, port), "active",
						count.active, "waiting", count.all - count.active));
	}
	return list;
}

json_t *report_partitions(struct snapshot *snapshot)
{
	const struct fabric *fabric = &snapshot->fabric;
	g_autofree struct tally *tallies = g_new0(struct tally, PKEY_DEFAULT + 1);
	g_autoptr(GArray) endpoints = snapshot_endpoints(snapshot);
	json_t *partitions = json_array();

	for (unsigned i = 0; i < endpoints->len; i++)
		tally_endpoint(fabric, g_array_index(endpoints, uint32_t, i), tallies,
			       argument_flag(snapshot->arguments, "members"));
	for (unsigned pkey = 1; pkey <= PKEY_DEFAULT; pkey++) {
		const struct tally *tally = &tallies[pkey];
		const struct partition *partition =
			settings_find_partition(snapshot->settings, pkey);

		if (!tally->full && !tally->limited && (!partition || snapshot->targets))
			continue;
		json_array_append_new(
			partitions,
			json_pack("{so so si si si si so*}", "name",
				  partition ? describe_text(partition->name) : json_null(), "pkey",
				  describe_pkey(pkey), "sl", partition ? partition->sl : 0, "full",
				  tally->full, "limited", tally->limited, "guests", tally->guests,
				  "members", tally->members));
	}
	return json_pack("{so so}", "partitions", partitions, "guests_by_port",
			 count_guests(snapshot));
}

static const char *join_state_name(uint8_t state)
{
	if (state & JOIN_FULL)
		return "full";
	return state & JOIN_NON_MEMBER ? "non-member" : "send-only";
}

static json_t *describe_group(const struct registered_group *group, json_t *members)
{
	const struct member_record *record = &group->record;

	return json_pack("{ss so so si si si sb si so*}", "mgid", gid_format(record->mgid).text,
			 "mlid", json_sprintf("0x%04x", record->mlid), "pkey",
			 describe_pkey(record->pkey), "sl", record->sl, "mtu",
			 mtu_code_bytes(record->mtu), "rate_mbps", sa_rate_mbps(record->rate),
			 "predefined", group->predefined, "member_count", group->member_count,
			 "members", members);
}

json_t *report_groups(struct snapshot *snapshot)
{
	const struct fabric *fabric = &snapshot->fabric;
	const struct registrations *all = snapshot->registrations;
	g_autoptr(GHashTable) endpoint_of_guid = guid_map_new();
	g_autoptr(GArray) endpoints = snapshot_endpoints(snapshot);
	json_t *groups = json_array();

	for (unsigned i = 0; i < endpoints->len; i++) {
		uint32_t endpoint = g_array_index(endpoints, uint32_t, i);

		guid_map_set(endpoint_of_guid, fabric->endpoints[endpoint].guid, endpoint);
	}
	for (unsigned i = 0; i < all->groups->len; i++) {
		const struct registered_group *group =
			&g_array_index(all->groups, struct registered_group, i);
		json_auto_t *members =
			argument_flag(snapshot->arguments, "members") ? json_array() : NULL;
		bool wanted = !snapshot->targets;

		for (uint32_t j = 0; j < group->member_count; j++) {
			const struct registered_member *member = &g_array_index(
				all->members, struct registered_member, group->first_member + j);
			uint32_t endpoint = guid_map_get(endpoint_of_guid, member->port_guid);

			wanted |= endpoint != NO_INDEX;
			if (!members || endpoint == NO_INDEX)
				continue;

			json_t *entry = describe_member(fabric, endpoint, "join_state",
							join_state_name(member->join_state));

			/* It may have joined under an alias GUID. */
			json_object_set_new(entry, "port_guid",
					    describe_guid(gid_guid(member->gid)));
			json_array_append_new(members, entry);
		}
		if (wanted)
			json_array_append_new(groups, describe_group(group, json_incref(members)));
	}
	return json_pack("{so}", "groups", groups);
}
