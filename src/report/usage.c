#include "report/usage.h"

#include "report/capacity.h"
#include "routing/walk.h"

static uint32_t leaf_of(const struct snapshot *snapshot, uint32_t host)
{
	uint32_t peer = snapshot->fabric.ports[host].peer;

	return snapshot->in_service[host] && peer != NO_INDEX
		       ? fabric_node_of(&snapshot->fabric, peer)->sw
		       : NO_INDEX;
}

/* All the hosts of a leaf take the same way, so each leaf is followed once. */
uint64_t usage_count(const struct snapshot *snapshot, const GArray *hosts, uint64_t *routes)
{
	const struct fabric *fabric = &snapshot->fabric;
	g_autofree uint32_t *senders = g_new0(uint32_t, fabric->switch_count + 1);
	g_autoptr(GArray) leaves = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	uint64_t undelivered = 0;

	for (unsigned i = 0; i < hosts->len; i++) {
		uint32_t leaf = leaf_of(snapshot, g_array_index(hosts, uint32_t, i));

		if (leaf != NO_INDEX && !senders[leaf]++)
			g_array_append_val(leaves, leaf);
	}
	for (unsigned i = 0; snapshot->routes && i < hosts->len; i++) {
		uint32_t host = g_array_index(hosts, uint32_t, i), home = leaf_of(snapshot, host);

		for (unsigned j = 0; home != NO_INDEX && j < leaves->len; j++) {
			uint32_t leaf = g_array_index(leaves, uint32_t, j);
			uint32_t pairs = senders[leaf] - (leaf == home);
			struct walk walk = walk_start(snapshot->routes, leaf, 0,
						      fabric_endpoint_at(fabric, host)->lid);

			while (walk_next(&walk))
				routes[switch_port0(fabric, walk.sw) + walk.output] += pairs;
			undelivered += walk_arrived(&walk) ? 0 : pairs;
			routes[host] += pairs;
		}
	}
	return undelivered;
}
