#include "report/tenants.h"

#include "config/security.h"
#include "fabric/machines.h"
#include "report/describe.h"
#include "report/guests.h"
#include "wire/sa_values.h"

/* A partition's entry, while its members are gathered. */
struct entry {
	unsigned count;
	json_t *members; /* NULL unless they are asked for */
};

static void add_member(struct entry *entry, uint64_t guid, bool limited, bool index0)
{
	entry->count++;
	if (entry->members)
		json_array_append_new(entry->members,
				      json_pack("{so ss sb}", "guid", describe_guid(guid),
						"membership", limited ? "limited" : "full",
						"index0", index0));
}

static json_t *describe_entry(const struct partition *partition, const char *source,
			      const struct tenant_options *options, struct entry entry)
{
	return json_pack("{so so ss sb si si si si so*}", "pkey", describe_pkey(partition->pkey),
			 "name", describe_text(partition->name), "source", source, "ipoib",
			 options->ipoib, "mtu", mtu_code_bytes(options->mtu), "rate_mbps",
			 sa_rate_mbps(options->rate), "sl", options->sl, "member_count",
			 entry.count, "members", entry.members);
}

static json_t *describe_tenant(const struct tenants *tenants, const struct tenant *tenant,
			       bool list_members)
{
	struct entry entry = { 0, list_members ? json_array() : NULL };

	for (const struct tenant_member *member = tenants_next_member(tenants, tenant->pkey, 0);
	     member; member = tenants_next_member(tenants, tenant->pkey, member->guid))
		add_member(&entry, member->guid, member->limited, member->index0);
	return describe_entry(&tenant->partitions[0], "store", &tenant->options, entry);
}

static json_t *describe_from_file(const struct partition *partition, struct entry entry)
{
	const struct partition_group *first = (void *)partition->groups->data;
	struct tenant_options options = tenant_default_options(partition->pkey);

	options.sl = partition->sl;
	options.ipoib = partition->groups->len && first->broadcast;
	if (options.ipoib) {
		options.mtu = first->mtu;
		options.rate = first->rate;
	}
	return describe_entry(partition, "file", &options, entry);
}

/* Entries for the P_Keys from `first` to `last`. */
static struct entry *gather_from_file(const struct partitions *partitions, unsigned first,
				      unsigned last, bool list_members)
{
	struct entry *entries = g_new0(struct entry, last - first + 1);

	for (unsigned pkey = first; list_members && pkey <= last; pkey++)
		if (partitions_find(partitions, pkey))
			entries[pkey - first].members = json_array();
	for (unsigned i = 0; i < partitions->by_guid->len; i++) {
		const struct partition_grant *grant =
			&g_array_index(partitions->by_guid, struct partition_grant, i);

		if (grant->pkey >= first && grant->pkey <= last)
			add_member(&entries[grant->pkey - first], grant->guid,
				   grant->membership == MEMBER_LIMITED, grant->index0);
	}
	return entries;
}

static const char *kind_of_key(uint64_t key)
{
	if (!key)
		return "none";
	return key_is_secret(key) ? "secret" : "default";
}

json_t *report_tenants(const struct settings *settings, uint16_t pkey, bool list_members,
		       bool authoritative)
{
	const struct partitions *partitions = settings->policy->partitions;
	const struct config *config = settings->config;
	unsigned first = pkey ? pkey : 1, last = pkey ? pkey : PKEY_DEFAULT;
	g_autofree struct entry *entries = gather_from_file(partitions, first, last, list_members);
	json_t *list = json_array();

	for (unsigned key = first; key <= last; key++) {
		const struct partition *partition = partitions_find(partitions, key);
		const struct tenant *tenant = tenants_find(settings->tenants, key);

		if (partition)
			json_array_append_new(list,
					      describe_from_file(partition, entries[key - first]));
		else if (tenant)
			json_array_append_new(
				list, describe_tenant(settings->tenants, tenant, list_members));
	}
	return json_pack(
		"{so sb ss so s{ss ss ss} sb}", "partitions", list, "authoritative", authoritative,
		"default_membership", partitions_default_is_open(partitions) ? "full" : "limited",
		"subnet_prefix", describe_guid(config->subnet_prefix), "keys", "m_key",
		kind_of_key(config->m_key), "sm_key", kind_of_key(config->sm_key), "sa_key",
		kind_of_key(config->sa_key), "m_key_per_port", config->m_key_per_port);
}

static json_t *describe_adapter_port(const struct snapshot *snapshot, uint32_t port)
{
	const struct fabric *fabric = &snapshot->fabric;
	const struct fabric_node *node = fabric_node_of(fabric, port);
	const struct fabric_port *end = &fabric->ports[port];
	size_t length = machine_name_length(node);
	bool up = node->present && end->known && end->info.state > LINK_DOWN;
	const char *unready = up ? "init" : "down";

	return json_pack("{so so ss ss% si si ss so}", "guid",
			 describe_guid(fabric_endpoint_at(fabric, port)->guid), "system_guid",
			 describe_guid(node->info.system_guid), "node", node->name, "machine",
			 node->name, length ? length : strlen(node->name), "number", end->number,
			 "lid", fabric_endpoint_at(fabric, port)->lid, "state",
			 snapshot->in_service[port] ? "active" : unready, "guests",
			 guests_of_port(snapshot, port));
}

json_t *report_adapter_ports(const struct snapshot *snapshot)
{
	const struct fabric *fabric = &snapshot->fabric;
	g_autoptr(GArray) ports = snapshot_ports(snapshot);
	json_t *list = json_array();

	for (unsigned i = 0; i < ports->len; i++) {
		uint32_t port = g_array_index(ports, uint32_t, i);

		if (fabric_node_of(fabric, port)->info.type == NODE_ADAPTER &&
		    fabric_endpoint_at(fabric, port)->guid)
			json_array_append_new(list, describe_adapter_port(snapshot, port));
	}
	return list;
}
