#include "report/usage.h"

#include "base/guid_map.h"
#include "report/capacity.h"
#include "routing/walk.h"

struct usage usage_new(const struct snapshot *snapshot)
{
	return (struct usage){ snapshot, g_new0(uint64_t, snapshot->fabric.port_count),
			       g_array_new(FALSE, FALSE, sizeof(uint32_t)) };
}

void usage_clear(struct usage *usage)
{
	g_free(usage->routes);
	g_array_unref(usage->used);
	g_clear_pointer(&usage->port_of_guid, g_hash_table_unref);
}

void usage_reset(struct usage *usage)
{
	for (unsigned i = 0; i < usage->used->len; i++)
		usage->routes[g_array_index(usage->used, uint32_t, i)] = 0;
	g_array_set_size(usage->used, 0);
	usage->undelivered = 0;
}

static uint32_t leaf_of(const struct snapshot *snapshot, uint32_t host)
{
	if (host == NO_INDEX || !snapshot->in_service[host] ||
	    snapshot->fabric.ports[host].peer == NO_INDEX)
		return NO_INDEX;
	return fabric_node_of(&snapshot->fabric, snapshot->fabric.ports[host].peer)->sw;
}

static void follow(struct usage *usage, uint32_t leaf, uint32_t host, uint32_t count)
{
	const struct fabric *fabric = &usage->snapshot->fabric;
	struct walk walk =
		walk_start(usage->snapshot->routes, leaf, 0, fabric_endpoint_at(fabric, host)->lid);

	if (!count || !usage->snapshot->routes)
		return;
	while (walk_next(&walk)) {
		uint32_t port = switch_port0(fabric, walk.sw) + walk.output;

		if (!usage->routes[port])
			g_array_append_val(usage->used, port);
		usage->routes[port] += count;
	}
	usage->undelivered += walk_arrived(&walk) ? 0 : count;
}

/* All the hosts of a leaf take the same way, so each leaf is followed once. */
void usage_add_pairs(struct usage *usage, const GArray *hosts)
{
	g_autofree uint32_t *senders = g_new0(uint32_t, usage->snapshot->fabric.switch_count + 1);
	g_autoptr(GArray) leaves = g_array_new(FALSE, FALSE, sizeof(uint32_t));

	for (unsigned i = 0; i < hosts->len; i++) {
		uint32_t leaf = leaf_of(usage->snapshot, g_array_index(hosts, uint32_t, i));

		if (leaf != NO_INDEX && !senders[leaf]++)
			g_array_append_val(leaves, leaf);
	}
	for (unsigned i = 0; i < hosts->len; i++) {
		uint32_t host = g_array_index(hosts, uint32_t, i),
			 home = leaf_of(usage->snapshot, host);

		for (unsigned j = 0; home != NO_INDEX && j < leaves->len; j++) {
			uint32_t leaf = g_array_index(leaves, uint32_t, j);

			follow(usage, leaf, host, senders[leaf] - (leaf == home));
		}
	}
}

uint32_t usage_job_port(struct usage *usage, const struct job_traffic *traffic, uint32_t index)
{
	const struct fabric *fabric = &usage->snapshot->fabric;

	if (!usage->port_of_guid) {
		usage->port_of_guid = guid_map_new();
		for (uint32_t i = 0; i < fabric->endpoint_count; i++)
			if (fabric->endpoints[i].guid)
				guid_map_set(usage->port_of_guid, fabric->endpoints[i].guid,
					     fabric->endpoints[i].port);
	}
	return guid_map_get(usage->port_of_guid, job_traffic_port(traffic, index)->guid);
}

void usage_add_job(struct usage *usage, const struct job_traffic *traffic)
{
	g_autoptr(GPtrArray) rails = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);

	for (unsigned i = 0; i < traffic->flows->len; i++) {
		const struct job_flow *flow = &g_array_index(traffic->flows, struct job_flow, i);
		uint32_t leaf =
			leaf_of(usage->snapshot, usage_job_port(usage, traffic, flow->source));
		uint32_t target = usage_job_port(usage, traffic, flow->target);

		if (leaf != NO_INDEX && leaf_of(usage->snapshot, target) != NO_INDEX)
			follow(usage, leaf, target, 1);
	}
	for (unsigned i = 0; traffic->all_to_all > 0 && i < traffic->ports->len; i++) {
		const struct job_port *member = job_traffic_port(traffic, i);
		uint32_t port = usage_job_port(usage, traffic, i);

		while (rails->len <= member->rail)
			g_ptr_array_add(rails, g_array_new(FALSE, FALSE, sizeof(uint32_t)));
		if (member->member)
			g_array_append_val(rails->pdata[member->rail], port);
	}
	for (unsigned rail = 0; rail < rails->len; rail++)
		usage_add_pairs(usage, rails->pdata[rail]);
}
