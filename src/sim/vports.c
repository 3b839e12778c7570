#include "sim/vports.h"

#include "sim/internal.h"

/* What a ConnectX-7 reports for virtual port 0: CM and vendor class. */
enum { GUID_CAP = 8, CAPABILITIES = 0x0009 };

bool sim_has_vports(const struct sim *sim, uint32_t port)
{
	return general_info_has(&node_of(sim, port)->general, GENERAL_CAP_VIRTUALIZATION);
}

static void forget_settings(struct sim_vport *vport)
{
	vport->info.lid = 0;
	memset(vport->pkeys, 0, sizeof(vport->pkeys));
	vport->pkeys[0] = PKEY_FULL | PKEY_DEFAULT;
}

struct sim_vport *sim_vport_new(struct sim_vports *all, uint32_t port, uint64_t guid,
				bool wants_lid)
{
	struct sim_vport *vport = g_new(struct sim_vport, 1);
	guint index;

	if (!g_ptr_array_find(all->by_index, NULL, &index)) {
		index = all->by_index->len;
		g_ptr_array_add(all->by_index, NULL);
	}
	*vport = (struct sim_vport){ .info = { .state = LINK_INIT,
					       .lid_required = wants_lid,
					       .guid_cap = GUID_CAP,
					       .capabilities = CAPABILITIES,
					       .guid = guid },
				     .port = port,
				     .index = index };
	forget_settings(vport);
	g_snprintf(vport->description, sizeof(vport->description), "guest-%" PRIx64, guid);
	all->by_index->pdata[index] = vport;
	return vport;
}

struct sim_vports *sim_vports_of(struct sim *sim, uint32_t port)
{
	struct sim_port *held = &sim->ports[port];

	if (!held->vports) {
		held->vports = g_new0(struct sim_vports, 1);
		held->vports->by_index = g_ptr_array_new_with_free_func(g_free);
		sim_vport_new(held->vports, port, held->guid, true);
	}
	return held->vports;
}

void sim_vports_free(struct sim_port *port)
{
	if (port->vports)
		g_ptr_array_unref(port->vports->by_index);
	g_free(port->vports);
}

struct sim_vport *sim_find_vport(const struct sim *sim, uint64_t guid)
{
	return g_hash_table_lookup(sim->guests, GSIZE_TO_POINTER(guid));
}

struct sim_vport *sim_guest_on(const struct sim *sim, uint32_t port, uint64_t guid)
{
	struct sim_vport *vport = sim->ports[port].vports ? sim_find_vport(sim, guid) : NULL;

	while (vport && vport->port != port)
		vport = vport->duplicate;
	return vport;
}

struct sim_vport *sim_vport_at(const struct sim *sim, uint32_t port, unsigned index)
{
	const struct sim_vports *all = sim->ports[port].vports;

	return all && index < all->by_index->len ? all->by_index->pdata[index] : NULL;
}

bool sim_vport_has_pkey(const struct sim_vport *vport, uint16_t key)
{
	for (unsigned index = 0; index < SIM_VPORT_PKEYS; index++)
		if (vport->pkeys[index] == key)
			return true;
	return false;
}

uint16_t sim_vport_lid(const struct sim *sim, const struct sim_vport *vport)
{
	const struct sim_vport *owner =
		vport->info.lid_required ? vport
					 : sim_vport_at(sim, vport->port, vport->info.lid_by_index);

	return owner && owner->index && owner->info.lid_required ? owner->info.lid
								 : sim->ports[vport->port].info.lid;
}

struct sim_vport *sim_guest_with_lid(const struct sim *sim, uint32_t port, uint16_t lid)
{
	const struct sim_vports *all = sim->ports[port].vports;

	for (guint index = 1; all && index < all->by_index->len; index++) {
		struct sim_vport *vport = all->by_index->pdata[index];

		if (vport && vport->info.lid == lid && vport->info.state == LINK_ACTIVE)
			return vport;
	}
	return NULL;
}

void sim_vports_reset(struct sim *sim, uint32_t port, bool forget)
{
	struct sim_vports *all = sim->ports[port].vports;

	for (guint index = 0; all && index < all->by_index->len; index++) {
		struct sim_vport *vport = all->by_index->pdata[index];

		if (vport)
			vport->info.state = LINK_INIT;
		if (vport && forget)
			forget_settings(vport);
	}
	if (all && forget)
		all->enabled = all->changed = false;
}

unsigned sim_vport_reading_named(const char *name)
{
	static const char *const names[] = {
		"index-low",	   "needs-armed",    "refuses-armed",	 "zero-clears",
		"read-clears",	   "nothing-clears", "hidden-while-off", "own-table",
		"index-elsewhere", "ignores-block",  "never-active",
	};

	for (unsigned bit = 0; bit < G_N_ELEMENTS(names); bit++)
		if (g_ascii_strcasecmp(name, names[bit]) == 0)
			return BIT(bit);
	return 0;
}
