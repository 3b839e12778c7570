/* Works out what the files, as they are now, would change, port by port. */
#include "base/guid_map.h"
#include "fabric/vports.h"
#include "plan/pkeys.h"
#include "report/describe.h"
#include "report/reports.h"

/* The keys of `set` that `other` lacks, named as `settings` names them. */
static json_t *keys_beyond(const struct pkey_set *set, const struct pkey_set *other,
			   const struct settings *settings, bool *scratch)
{
	json_t *keys = json_array();

	for (unsigned i = 0; i < other->keys->len; i++)
		scratch[g_array_index(other->keys, uint16_t, i)] = true;
	for (unsigned i = 0; i < set->keys->len; i++) {
		uint16_t key = g_array_index(set->keys, uint16_t, i);
		const struct partition *partition = settings_find_partition(settings, key);

		if (!scratch[key])
			json_array_append_new(
				keys,
				json_pack("{so so ss}", "partition",
					  describe_text(partition ? partition->name : ""), "pkey",
					  describe_pkey(key & PKEY_DEFAULT), "membership",
					  key & PKEY_FULL ? "full" : "limited"));
	}
	for (unsigned i = 0; i < other->keys->len; i++)
		scratch[g_array_index(other->keys, uint16_t, i)] = false;
	return keys;
}

static void take_installed(const struct pkey_list *pkeys, struct pkey_set *set)
{
	g_array_set_size(set->keys, 0);
	for (unsigned i = 0; i < pkeys->count; i++)
		if (pkeys->keys[i] & ~PKEY_FULL)
			g_array_append_val(set->keys, pkeys->keys[i]);
}

static json_t *compare_ports(const struct snapshot *snapshot, const struct settings *fresh)
{
	const struct fabric *fabric = &snapshot->fabric;
	g_autoptr(GArray) endpoints = snapshot_endpoints(snapshot);
	g_autofree bool *scratch = g_new0(bool, UINT16_MAX + 1);
	struct pkey_set before = { 0 }, after = { 0 };
	json_t *changed = json_array();

	for (unsigned i = 0; i < endpoints->len; i++) {
		uint32_t endpoint = g_array_index(endpoints, uint32_t, i);
		uint64_t guid = fabric->endpoints[endpoint].guid;
		enum node_type type = fabric_endpoint_type(fabric, endpoint);
		bool is_sm = endpoint == fabric->ports[fabric->own_port].endpoint;

		pkeys_granted(snapshot->settings, guid, type, is_sm, &before);
		pkeys_granted(fresh, guid, type, is_sm, &after);
		if (snapshot->keys_inherited)
			take_installed(&fabric->endpoints[endpoint].pkeys, &before);

		json_auto_t *gains = keys_beyond(&after, &before, fresh, scratch);
		json_auto_t *losses = keys_beyond(&before, &after, snapshot->settings, scratch);

		if (!json_array_size(gains) && !json_array_size(losses))
			continue;

		json_t *entry = describe_endpoint(fabric, endpoint);

		json_object_update_new(entry,
				       json_pack("{sO sO}", "gains", gains, "loses", losses));
		json_array_append_new(changed, entry);
	}
	pkey_set_clear(&before);
	pkey_set_clear(&after);
	return changed;
}

/* A GUID that no port has is often a node's GUID in a port's place, or a slip of the finger. */
static json_t *find_strangers(const struct snapshot *snapshot, const struct settings *fresh)
{
	const struct fabric *fabric = &snapshot->fabric;
	const GArray *grants = fresh->policy->partitions->by_guid;
	g_autoptr(GHashTable) seen = guid_map_new();
	json_t *strangers = json_array();

	for (uint32_t endpoint = 0; endpoint < fabric->endpoint_count; endpoint++)
		guid_map_set(seen, fabric->endpoints[endpoint].guid, endpoint);
	for (unsigned i = 0; i < grants->len; i++) {
		uint64_t guid = g_array_index(grants, struct partition_grant, i).guid;

		if (guid_map_get(seen, guid) == NO_INDEX)
			json_array_append_new(strangers, describe_guid(guid));
		guid_map_set(seen, guid, 0);
	}
	return strangers;
}

json_t *report_reload_preview(struct snapshot *snapshot)
{
	g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
	struct settings *fresh =
		settings_try(snapshot->settings, argument_text(snapshot->arguments, "partitions"),
			     notices, &snapshot->error);

	if (!fresh) {
		g_prefix_error(&snapshot->error, "a reload would be refused: ");
		return NULL;
	}

	g_autoptr(GPtrArray) changes = settings_changes(snapshot->settings, fresh);
	json_t *result = json_pack("{sb so so so so}", "dry_run", true, "changes",
				   describe_texts(changes), "notices", describe_texts(notices),
				   "ports", compare_ports(snapshot, fresh), "unknown_guids",
				   find_strangers(snapshot, fresh));

	settings_unref(fresh);
	return result;
}
