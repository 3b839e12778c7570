#include "plan/addresses.h"

uint8_t address_lmc(const struct fabric *fabric, const struct config *config, uint32_t port)
{
	if (!fabric_on_switch(fabric, port))
		return config->lmc;
	return config->lmc_esp0 && !fabric_is_base_port0(fabric, port) ? config->lmc : 0;
}

struct planned_address address_plan_of(const struct address_plan *plan, const struct fabric *fabric,
				       uint32_t endpoint)
{
	if (plan && endpoint < plan->count &&
	    plan->endpoints[endpoint].guid == fabric->endpoints[endpoint].guid)
		return plan->endpoints[endpoint];
	return (struct planned_address){ 0 };
}

/* A newcomer that cannot forward the LIDs in use is left out, rather than renumber the subnet. */
static bool admit_switch(struct address_plan *plan, const struct switch_info *info, unsigned in_use)
{
	if (info->lft_cap <= MAX(in_use, 1))
		return false;
	plan->lid_top = MIN(plan->lid_top, info->lft_cap - 1U);
	if (info->mft_cap)
		plan->mlid_top = MIN(plan->mlid_top, LID_MULTICAST_MIN + info->mft_cap - 1U);
	return true;
}

static struct lid_request request_lid(const struct address_request *request, uint32_t endpoint)
{
	const struct fabric *fabric = request->fabric;
	uint32_t port = fabric->endpoints[endpoint].port;
	uint16_t planned = address_plan_of(request->previous, fabric, endpoint).lid;
	const struct fabric_vport *guest = fabric->endpoints[endpoint].vport;

	if (guest)
		return (struct lid_request){ guest->info.guid, guest->info.lid,
					     .live = !planned && guest->info.state == LINK_ACTIVE,
					     .lid = planned, .is_guest = true };
	return (struct lid_request){
		.guid = fabric->endpoints[endpoint].guid,
		.found = fabric->ports[port].info.lid,
		.lmc = address_lmc(fabric, request->config, port),
		.live = !planned && request->live[endpoint],
		.essential = fabric_on_switch(fabric, port) || port == fabric->own_port,
		.lid = planned,
	};
}

static bool needs_lid(const struct fabric *fabric, uint32_t endpoint)
{
	const struct fabric_port *port = fabric_port_under(fabric, endpoint);

	return port->known &&
	       (port->endpoint == endpoint || fabric_guest_needs_lid(fabric, endpoint));
}

/* The smallest table among the switches that the subnet already depends on. */
static unsigned settled_capacity(const struct address_request *request)
{
	const struct fabric *fabric = request->fabric;
	unsigned capacity = LID_UNICAST_MAX + 1;
	uint32_t facing = facing_port(fabric, fabric->own_port);
	uint32_t home = fabric->ports[facing == NO_INDEX ? fabric->own_port : facing].node;

	FOR_SWITCHES(node, fabric) {
		const struct fabric_port *port = &fabric->ports[port_of(fabric, node, 0)];
		struct lid_request lid = request_lid(request, port->endpoint);

		if (port->known && (lid.lid || lid.live || node == home))
			capacity = MIN(capacity, switch_info_of(fabric, node)->lft_cap);
	}
	return capacity;
}

/* A new master has no previous plan, and finds the LIDs in use on the ports. */
static unsigned highest_in_use(const struct address_request *request)
{
	const struct fabric *fabric = request->fabric;
	unsigned highest = 0, capacity = request->renumber ? 0 : settled_capacity(request);

	for (uint32_t endpoint = 0; endpoint < fabric->endpoint_count; endpoint++) {
		if (!needs_lid(fabric, endpoint))
			continue;

		struct planned_address planned =
			address_plan_of(request->previous, fabric, endpoint);
		struct lid_request held = request_lid(request, endpoint);
		unsigned last_held = held.found + (1U << held.lmc) - 1;

		if (planned.lid)
			highest = MAX(highest, planned.lid + (1U << planned.lmc) - 1);
		else if (held.live && held.found && last_held < capacity)
			highest = MAX(highest, last_held);
	}
	return highest;
}

struct address_plan *address_plan_new(const struct address_request *request)
{
	const struct fabric *fabric = request->fabric;
	uint32_t count = fabric->endpoint_count, asked = 0;
	struct address_plan *plan =
		g_rc_box_alloc0(sizeof(*plan) + count * sizeof(*plan->endpoints));
	g_autofree struct lid_request *lids = g_new(struct lid_request, count + 1);
	unsigned in_use = highest_in_use(request);

	*plan = (struct address_plan){ LID_UNICAST_MAX, LID_MULTICAST_MAX, count };
	for (uint32_t endpoint = 0; endpoint < count; endpoint++) {
		const struct fabric_port *port = fabric_port_under(fabric, endpoint);
		struct planned_address *address = &plan->endpoints[endpoint];

		address->guid = fabric->endpoints[endpoint].guid;
		if (!needs_lid(fabric, endpoint))
			continue;
		if (is_switch(fabric, port->node) &&
		    !admit_switch(plan, switch_info_of(fabric, port->node), in_use)) {
			address->verdict = ADDRESS_SMALL_SWITCH;
			continue;
		}
		address->verdict = ADDRESS_GIVEN;
		lids[asked++] = request_lid(request, endpoint);
	}
	lids_plan(lids, asked,
		  &(struct lid_rules){ plan->lid_top, request->config->honor_guid2lid_file,
				       request->renumber },
		  request->stored);
	for (uint32_t endpoint = 0, next = 0; endpoint < count; endpoint++) {
		struct planned_address *address = &plan->endpoints[endpoint];

		if (address->verdict != ADDRESS_GIVEN)
			continue;
		address->lid = lids[next].lid;
		address->lmc = lids[next++].lmc;
		if (!address->lid)
			address->verdict = ADDRESS_NONE_LEFT;
	}
	return plan;
}

struct address_plan *address_plan_ref(const struct address_plan *plan)
{
	return plan ? g_rc_box_acquire((struct address_plan *)plan) : NULL;
}

void address_plan_unref(const struct address_plan *plan)
{
	if (plan)
		g_rc_box_release((struct address_plan *)plan);
}
