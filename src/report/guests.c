#include "report/guests.h"

#include "fabric/ports.h"
#include "report/describe.h"

GArray *guests_on(const struct fabric *fabric, uint32_t port)
{
	GArray *guests = g_array_new(FALSE, FALSE, sizeof(uint32_t));

	for (unsigned index = 1; index < fabric_vport_count(fabric, port); index++) {
		uint32_t endpoint = fabric_vport_at(fabric, port, index);

		if (endpoint != NO_INDEX)
			g_array_append_val(guests, endpoint);
	}
	return guests;
}

struct guest_count guests_count(const struct snapshot *snapshot, uint32_t port)
{
	g_autoptr(GArray) guests = guests_on(&snapshot->fabric, port);
	struct guest_count count = { .all = guests->len };

	for (unsigned i = 0; i < guests->len; i++)
		count.active += snapshot->guest_in_service[g_array_index(guests, uint32_t, i)];
	return count;
}

static json_t *name_of(const struct fabric_vport *vport)
{
	g_autofree char *text =
		g_strndup((const char *)vport->description, sizeof(vport->description));

	return describe_text(text);
}

static const char *state_of(const struct snapshot *snapshot, uint32_t endpoint)
{
	const struct fabric_endpoint *end = &snapshot->fabric.endpoints[endpoint];

	if (snapshot->guest_in_service[endpoint])
		return "active";
	return end->guid == end->vport->info.guid ? "waiting" : "duplicate";
}

json_t *guests_describe(const struct snapshot *snapshot, uint32_t endpoint)
{
	const struct fabric *fabric = &snapshot->fabric;
	const struct fabric_vport *vport = fabric->endpoints[endpoint].vport;

	return json_pack("{so so si si ss si sb}", "guid", describe_guid(vport->info.guid), "name",
			 name_of(vport), "port", fabric_port_under(fabric, endpoint)->number,
			 "index", vport->index, "state", state_of(snapshot, endpoint), "lid",
			 fabric_endpoint_lid(fabric, endpoint), "own_lid",
			 vport->info.lid_required);
}

json_t *guests_of_port(const struct snapshot *snapshot, uint32_t port)
{
	g_autoptr(GArray) guests = guests_on(&snapshot->fabric, port);
	json_t *list = json_array();

	for (unsigned i = 0; i < guests->len; i++)
		json_array_append_new(
			list, guests_describe(snapshot, g_array_index(guests, uint32_t, i)));
	return list;
}

json_t *guests_of_node(const struct snapshot *snapshot, uint32_t node)
{
	json_t *list = json_array();

	FOR_LINK_PORTS(port, &snapshot->fabric, node) {
		json_auto_t *guests = guests_of_port(snapshot, port);

		json_array_extend(list, guests);
	}
	return list;
}
