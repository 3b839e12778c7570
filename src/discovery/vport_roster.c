#include "discovery/vport_roster.h"

void roster_init(struct roster *roster, struct context *context)
{
	*roster = (struct roster){ context, NULL, indices_new(), indices_new() };
	CONTEXT_COLUMN(context, BY_ENDPOINT, roster->doubted);
}

void roster_clear(struct roster *roster)
{
	g_array_unref(roster->duplicates);
	g_array_unref(roster->to_reread);
}

static void tell(struct roster *roster, enum event_kind kind, uint32_t endpoint)
{
	roster->changed = true;
	emit_endpoint(roster->context, kind, endpoint);
}

void roster_take_guid_from(struct roster *roster, uint32_t endpoint)
{
	tell(roster, EVENT_VPORT_LEAVING, endpoint);
	fabric_set_guid(roster->context->fabric, endpoint, 0);
	fabric_set_lid(roster->context->fabric, endpoint, 0, 0);
	g_array_append_val(roster->duplicates, endpoint);
	tell(roster, EVENT_VPORT_ARRIVED, endpoint);
}

static bool is_active(const struct fabric *fabric, uint32_t endpoint)
{
	return fabric->endpoints[endpoint].vport->info.state == LINK_ACTIVE;
}

static void claim_guid(struct roster *roster, uint32_t endpoint)
{
	struct fabric *fabric = roster->context->fabric;
	uint64_t guid = fabric->endpoints[endpoint].vport->info.guid;
	uint32_t holder = fabric_find_endpoint(fabric, guid);

	/* A new master reads ports in any order, so only the state shows which came first. */
	if (fabric_is_guest(fabric, holder) && is_active(fabric, endpoint) &&
	    !is_active(fabric, holder)) {
		roster_take_guid_from(roster, holder);
		holder = NO_INDEX;
	}
	if (holder == NO_INDEX) {
		fabric_set_guid(fabric, endpoint, guid);
		return;
	}
	g_array_append_val(roster->duplicates, endpoint);
	if (fabric->endpoints[holder].vport) {
		roster->doubted[holder] = true;
		g_array_append_val(roster->to_reread, fabric->endpoints[holder].port);
	}
}

bool roster_update(struct roster *roster, uint32_t endpoint, const struct vport_info *info)
{
	struct vport_info *known = &roster->context->fabric->endpoints[endpoint].vport->info;

	if (info->guid != known->guid || info->state < known->state ||
	    info->lid_required != known->lid_required || info->lid_by_index != known->lid_by_index)
		return false;
	roster->changed |= info->state != known->state;
	*known = *info;
	return true;
}

void roster_end_doubt(struct roster *roster, uint32_t endpoint)
{
	if (!roster->doubted[endpoint])
		return;
	roster->doubted[endpoint] = false;
	tell(roster, EVENT_VPORT_RESET, endpoint);
}

void roster_put(struct roster *roster, uint32_t port, const struct fabric_vport *found)
{
	struct fabric *fabric = roster->context->fabric;
	uint32_t endpoint = fabric_vport_at(fabric, port, found->index);

	if (endpoint != NO_INDEX && roster_update(roster, endpoint, &found->info)) {
		*fabric->endpoints[endpoint].vport = *found;
		roster_end_doubt(roster, endpoint);
		return;
	}
	if (endpoint != NO_INDEX)
		roster_remove(roster, endpoint);
	endpoint = fabric_add_vport(fabric, port, found->index, &found->info);
	context_grow_columns(roster->context);
	*fabric->endpoints[endpoint].vport = *found;
	roster->doubted[endpoint] = false;
	if (found->index && found->info.guid)
		claim_guid(roster, endpoint);
	tell(roster, EVENT_VPORT_ARRIVED, endpoint);
}

void roster_remove(struct roster *roster, uint32_t endpoint)
{
	struct fabric *fabric = roster->context->fabric;
	uint64_t freed = fabric->endpoints[endpoint].guid;

	tell(roster, EVENT_VPORT_LEAVING, endpoint);
	fabric_remove_vport(fabric, endpoint);
	for (guint i = 0; i < roster->duplicates->len; i++) {
		uint32_t waiting = g_array_index(roster->duplicates, uint32_t, i);

		if (waiting != endpoint && fabric->endpoints[waiting].vport->info.guid != freed)
			continue;
		g_array_remove_index(roster->duplicates, i);
		if (waiting != endpoint) {
			fabric_set_guid(fabric, waiting, freed);
			tell(roster, EVENT_VPORT_ARRIVED, waiting);
		}
		break;
	}
}

void roster_remove_from(struct roster *roster, uint32_t port, unsigned index)
{
	const struct fabric *fabric = roster->context->fabric;

	for (; index < fabric_vport_count(fabric, port); index++)
		if (fabric_vport_at(fabric, port, index) != NO_INDEX)
			roster_remove(roster, fabric_vport_at(fabric, port, index));
}

void roster_set_managed(struct roster *roster, uint32_t port, bool managed)
{
	struct fabric *fabric = roster->context->fabric;
	struct fabric_vports *all = fabric->ports[port].vports;

	if (!all || all->managed == managed)
		return;
	all->managed = managed;
	roster->changed = true;
	FOR_VPORTS(endpoint, fabric, port)
		tell(roster, EVENT_VPORT_ARRIVED, endpoint);
}
