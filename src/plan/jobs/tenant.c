#include "plan/jobs/tenant.h"

#include "base/error.h"
#include "base/guid_map.h"
#include "base/text.h"
#include "fabric/nodes.h"
#include "plan/pkeys.h"

enum { KEY_MAX = 0x7fff };

/* 0 if there is none. */
static uint16_t find_key(const struct settings *settings, const char *name)
{
	uint64_t number;

	for (unsigned key = 1; key <= KEY_MAX; key++) {
		const struct partition *partition = settings_find_partition(settings, key);

		if (partition && g_strcmp0(partition->name, name) == 0)
			return key;
	}
	/* A bare number is more likely a batch job whose host list was forgotten. */
	if (g_ascii_strncasecmp(name, "0x", 2) == 0 && text_to_number(name, UINT16_MAX, &number) &&
	    settings_find_partition(settings, number))
		return number & KEY_MAX;
	return 0;
}

static GHashTable *ports_of_other_tenants(const struct job_set *jobs, const char *name)
{
	GHashTable *taken = guid_map_new();

	for (unsigned j = 0; j < jobs->specs->len; j++) {
		const struct job_spec *spec = job_set_at(jobs, j);
		bool other = spec->traffic->keeps_apart && !g_str_equal(spec->name, name);

		for (uint32_t i = 0; other && i < spec->traffic->ports->len; i++)
			guid_map_set(taken, job_traffic_port(spec->traffic, i)->guid, j);
	}
	return taken;
}

static bool holds(const struct pkey_set *set, uint16_t key)
{
	for (unsigned i = 0; i < set->keys->len; i++)
		if ((g_array_index(set->keys, uint16_t, i) & KEY_MAX) == key)
			return true;
	return false;
}

GArray *job_tenant_ports(const struct fabric *fabric, const struct settings *settings,
			 const struct job_set *jobs, const char *name, GError **error)
{
	uint16_t key = find_key(settings, name);

	if (!key) {
		error_set_code(
			error, ERROR_NOT_FOUND,
			"there is no tenant or partition '%s'; give the job's hosts or --flows",
			name);
		return NULL;
	}

	g_autoptr(GHashTable) taken = ports_of_other_tenants(jobs, name);
	GArray *ports = g_array_new(false, false, sizeof(uint32_t));
	struct pkey_set set = { 0 };

	for (uint32_t port = 0; port < fabric->port_count; port++) {
		if (fabric->ports[port].peer == NO_INDEX ||
		    node_kind(fabric_node_of(fabric, port)) != ENDPOINT_HOST)
			continue;

		uint64_t guid = fabric_endpoint_at(fabric, port)->guid;

		pkeys_granted(settings, guid, NODE_ADAPTER, false, &set);
		if (guid_map_get(taken, guid) == NO_INDEX && holds(&set, key))
			g_array_append_val(ports, port);
	}
	pkey_set_clear(&set);
	return ports;
}
