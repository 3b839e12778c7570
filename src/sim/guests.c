/* Guests start, stop and change their names, and their adapter tells the manager. */
#include "sim/internal.h"
#include "sim/vports.h"

/* A manager that leaves the change bit standing hears of no further change. */
static void announce(struct sim *sim, uint32_t port, bool even_while_off)
{
	struct sim_vports *all = sim->ports[port].vports;
	bool is_news =
		!all->changed || node_of(sim, port)->vport_reading & SIM_VPORT_NOTHING_CLEARS;

	all->changed = true;
	if (is_news && (all->enabled || even_while_off))
		sim_trap_vport(sim, port, TRAP_VPORT_STATE_CHANGE, 0);
}

static unsigned guest_count(const struct sim_vports *all)
{
	unsigned count = 0;

	for (guint index = 1; index < all->by_index->len; index++)
		count += all->by_index->pdata[index] != NULL;
	return count;
}

struct sim_vport *sim_add_vport(struct sim *sim, uint32_t port, uint64_t guid, bool wants_lid,
				GError **error)
{
	struct sim_node *node = node_of(sim, port);
	const char *problem = NULL;

	if (node->info.type != NODE_ADAPTER || node->info.vendor_id != VENDOR_NVIDIA)
		problem = "only an NVIDIA adapter has virtual ports";
	else if (!guid || guid == sim->ports[port].guid || sim_guest_on(sim, port, guid))
		problem = "a guest needs a GUID that is not 0 and not yet on that port";
	else if (guest_count(sim_vports_of(sim, port)) == SIM_VPORT_CAP)
		problem = "that port has no room for another guest";
	if (problem) {
		error_set(error, "%s", problem);
		return NULL;
	}
	node->general.word0 |= BIT(GENERAL_CAP_VIRTUALIZATION);
	if (!node->info.device_id)
		node->info.device_id = DEVICE_CONNECTX7;

	struct sim_vport *vport = sim_vport_new(sim->ports[port].vports, port, guid, wants_lid);
	struct sim_vport *older = sim_find_vport(sim, guid);

	while (older && older->duplicate)
		older = older->duplicate;
	if (older)
		older->duplicate = vport;
	else
		g_hash_table_insert(sim->guests, GSIZE_TO_POINTER(guid), vport);

	/* The first guest's trap stands in for the reboot by which a real adapter gains SR-IOV. */
	announce(sim, port, guest_count(sim->ports[port].vports) == 1);
	return vport;
}

void sim_remove_vport(struct sim *sim, struct sim_vport *vport)
{
	struct sim_vport *older = sim_find_vport(sim, vport->info.guid);

	if (older != vport) {
		while (older->duplicate != vport)
			older = older->duplicate;
		older->duplicate = vport->duplicate;
	} else if (vport->duplicate) {
		g_hash_table_insert(sim->guests, GSIZE_TO_POINTER(vport->info.guid),
				    vport->duplicate);
	} else {
		g_hash_table_remove(sim->guests, GSIZE_TO_POINTER(vport->info.guid));
	}
	sim->ports[vport->port].vports->by_index->pdata[vport->index] = NULL;
	announce(sim, vport->port, false);
	g_free(vport);
}

void sim_rename_vport(struct sim *sim, struct sim_vport *vport, const char *description)
{
	g_strlcpy(vport->description, description, sizeof(vport->description));
	sim_trap_vport(sim, vport->port, TRAP_VPORT_LOCAL_CHANGE, vport->index);
}
