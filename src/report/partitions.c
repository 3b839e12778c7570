/* Lists partitions and multicast groups, with the ports that really belong to them. */
#include "base/guid_map.h"
#include "report/describe.h"
#include "report/reports.h"
#include "sa/registrations.h"

struct tally {
	unsigned full, limited;
	json_t *members; /* NULL unless they are asked for */
};

/* Counts what the ports confirmed, which is what holds, rather than what the policy grants. */
static void tally_port(const struct fabric *fabric, uint32_t index, struct tally *tallies,
		       bool list_members)
{
	const struct fabric_endpoint *port = fabric_endpoint_at(fabric, index);

	for (unsigned i = 0; i < port->pkeys.count; i++) {
		struct tally *tally = &tallies[port->pkeys.keys[i] & PKEY_DEFAULT];
		bool full = port->pkeys.keys[i] & PKEY_FULL;

		if (tally == tallies)
			continue;
		tally->full += full;
		tally->limited += !full;
		if (!list_members)
			continue;
		if (!tally->members)
			tally->members = json_array();
		json_array_append_new(tally->members,
				      json_pack("{so so ss}", "port", describe_port(fabric, index),
						"port_guid", describe_guid(port->guid),
						"membership", full ? "full" : "limited"));
	}
}

json_t *report_partitions(struct snapshot *snapshot)
{
	const struct fabric *fabric = &snapshot->fabric;
	g_autofree struct tally *tallies = g_new0(struct tally, PKEY_DEFAULT + 1);
	g_autoptr(GArray) ports = snapshot_end_ports(snapshot);
	json_t *partitions = json_array();

	for (unsigned i = 0; i < ports->len; i++)
		tally_port(fabric, g_array_index(ports, uint32_t, i), tallies,
			   argument_flag(snapshot->arguments, "members"));
	for (unsigned pkey = 1; pkey <= PKEY_DEFAULT; pkey++) {
		const struct tally *tally = &tallies[pkey];
		const struct partition *partition =
			settings_find_partition(snapshot->settings, pkey);

		if (!tally->full && !tally->limited && (!partition || snapshot->targets))
			continue;
		json_array_append_new(
			partitions,
			json_pack("{so so si si si so*}", "name",
				  partition ? describe_text(partition->name) : json_null(), "pkey",
				  describe_pkey(pkey), "sl", partition ? partition->sl : 0, "full",
				  tally->full, "limited", tally->limited, "members",
				  tally->members));
	}
	return json_pack("{so}", "partitions", partitions);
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
	g_autoptr(GHashTable) port_of_guid = guid_map_new();
	g_autoptr(GArray) ports = snapshot_end_ports(snapshot);
	json_t *groups = json_array();

	for (unsigned i = 0; i < ports->len; i++)
		guid_map_set(port_of_guid,
			     fabric_endpoint_at(fabric, g_array_index(ports, uint32_t, i))->guid,
			     g_array_index(ports, uint32_t, i));
	for (unsigned i = 0; i < all->groups->len; i++) {
		const struct registered_group *group =
			&g_array_index(all->groups, struct registered_group, i);
		json_auto_t *members =
			argument_flag(snapshot->arguments, "members") ? json_array() : NULL;
		bool wanted = !snapshot->targets;

		for (uint32_t j = 0; j < group->member_count; j++) {
			const struct registered_member *member = &g_array_index(
				all->members, struct registered_member, group->first_member + j);
			uint32_t port = guid_map_get(port_of_guid, member->port_guid);

			wanted |= port != NO_INDEX;
			if (members && port != NO_INDEX)
				json_array_append_new(
					members,
					json_pack("{so so ss}", "port", describe_port(fabric, port),
						  "port_guid", describe_guid(gid_guid(member->gid)),
						  "join_state",
						  join_state_name(member->join_state)));
		}
		if (wanted)
			json_array_append_new(groups, describe_group(group, json_incref(members)));
	}
	return json_pack("{so}", "groups", groups);
}
