#include "fabric/vports.h"

#include <stdio.h>

void fabric_set_virtualization(struct fabric *fabric, uint32_t port,
			       const struct virtualization_info *info)
{
	if (!fabric->ports[port].vports)
		fabric->ports[port].vports = g_new0(struct fabric_vports, 1);
	fabric->ports[port].vports->info = *info;
}

uint32_t fabric_add_vport(struct fabric *fabric, uint32_t port, unsigned index,
			  const struct vport_info *info)
{
	struct fabric_vports *all = fabric->ports[port].vports;
	uint32_t endpoint = fabric->unused_endpoint;

	INVARIANT(fabric_vport_at(fabric, port, index) == NO_INDEX);
	if (endpoint == NO_INDEX)
		endpoint = fabric_add_endpoint(fabric);
	else
		fabric->unused_endpoint = fabric->endpoints[endpoint].next_unused;
	if (index >= all->count) {
		all = fabric->ports[port].vports =
			g_realloc(all, sizeof(*all) + (index + 1) * sizeof(uint32_t));
		while (all->count <= index)
			all->endpoints[all->count++] = NO_INDEX;
	}
	all->endpoints[index] = endpoint;
	fabric->endpoints[endpoint] =
		(struct fabric_endpoint){ .port = port, .vport = g_new(struct fabric_vport, 1) };
	*fabric->endpoints[endpoint].vport = (struct fabric_vport){ .info = *info, .index = index };
	return endpoint;
}

void fabric_remove_vport(struct fabric *fabric, uint32_t endpoint)
{
	struct fabric_endpoint *end = &fabric->endpoints[endpoint];

	fabric_set_guid(fabric, endpoint, 0);
	fabric_set_lid(fabric, endpoint, 0, 0);
	fabric->ports[end->port].vports->endpoints[end->vport->index] = NO_INDEX;
	g_free(end->vport);
	g_free(end->pkeys.keys);
	*end = (struct fabric_endpoint){ .port = end->port,
					 .next_unused = fabric->unused_endpoint };
	fabric->unused_endpoint = endpoint;
}

uint32_t fabric_lid_owner(const struct fabric *fabric, uint32_t endpoint)
{
	const struct fabric_endpoint *end = &fabric->endpoints[endpoint];

	if (end->vport && !end->vport->info.lid_required)
		endpoint = fabric_vport_at(fabric, end->port, end->vport->info.lid_by_index);

	const struct fabric_vport *owner =
		endpoint == NO_INDEX ? NULL : fabric->endpoints[endpoint].vport;

	return owner && owner->index && owner->info.lid_required
		       ? endpoint
		       : fabric->ports[end->port].endpoint;
}

struct label fabric_endpoint_label(const struct fabric *fabric, uint32_t endpoint)
{
	const struct fabric_endpoint *end = &fabric->endpoints[endpoint];
	struct label port = fabric_port_label(fabric, end->port), label;

	if (!end->vport)
		return port;
	snprintf(label.text, sizeof(label.text), "guest " GUID_FORMAT " on %.500s",
		 end->vport->info.guid, port.text);
	return label;
}
