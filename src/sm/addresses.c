#include "sm/addresses.h"

#include "plan/lids.h"
#include "sm/core.h"
#include "sm/lft.h"
#include "sm/pass.h"
#include "sm/ports.h"
#include "sm/serving.h"
#include "sm/store.h"

static const struct finding_kind no_lid = { "no_lid", SEVERITY_ERROR,
					    "It stays inactive; lower `lmc`, or split the subnet" };
static const struct finding_kind small_switch = {
	"small_switch", SEVERITY_ERROR,
	"It stays inactive; replace it, or restart with -r to give out lower LIDs"
};

uint8_t addresses_lmc(const struct sm *sm, uint32_t port)
{
	if (!fabric_on_switch(sm->fabric, port))
		return sm->config->lmc;
	return sm->config->lmc_esp0 && !fabric_is_base_port0(sm->fabric, port) ? sm->config->lmc
									       : 0;
}

bool addresses_in_use(const struct sm *sm, uint32_t port)
{
	if (fabric_on_switch(sm->fabric, port))
		return lft_is_live(sm, port_at(sm, port)->node);
	return port_at(sm, port)->info.state == LINK_ACTIVE;
}

static unsigned highest_planned(const struct sm *sm, const GArray *ends)
{
	unsigned highest = 0;

	for (unsigned i = 0; i < ends->len; i++) {
		const struct port_state *state = &sm->ports[index_at(ends, i)];

		if (state->lid)
			highest = MAX(highest, state->lid + (1U << state->lmc) - 1);
	}
	return highest;
}

/* A newcomer that cannot forward the LIDs in use is left out, rather than renumber the subnet. */
static uint16_t admit_switches(struct sm *sm, GArray *ends)
{
	unsigned top = LID_UNICAST_MAX, in_use = highest_planned(sm, ends), kept = 0;
	unsigned groups = LID_MULTICAST_MAX - LID_MULTICAST_MIN + 1;

	for (unsigned i = 0; i < ends->len; i++) {
		uint32_t port = index_at(ends, i), node = port_at(sm, port)->node;
		const struct switch_info *info =
			is_switch(sm, node) ? switch_info_at(sm, node) : NULL;

		if (info && info->lft_cap <= MAX(in_use, 1)) {
			findings_raise(
				sm->findings, &small_switch, port, sm->now_us,
				"switch %s can forward only %u LIDs, too few for this subnet",
				fabric_port_label(sm->fabric, port).text, info->lft_cap);
			continue;
		}
		g_array_index(ends, uint32_t, kept++) = port;
		if (!info)
			continue;
		findings_close(sm->findings, &small_switch, port);
		top = MIN(top, info->lft_cap - 1U);
		groups = info->mft_cap ? MIN(groups, info->mft_cap) : groups;
	}
	g_array_set_size(ends, kept);
	sm->published.mlid_top = LID_MULTICAST_MIN + groups - 1;
	return top;
}

static void adopt(struct sm *sm, uint32_t port, const struct lid_request *request, unsigned top)
{
	struct port_state *state = &sm->ports[port];

	if (request->lid)
		findings_close(sm->findings, &no_lid, port);
	else
		findings_raise(sm->findings, &no_lid, port, sm->now_us,
			       "all %u LIDs that the subnet can have are taken, so %s gets none",
			       top, fabric_link_label(sm->fabric, port).text);
	if (state->lid == request->lid && state->lmc == request->lmc)
		return;
	state->lid = request->lid;
	state->lmc = request->lmc;
	sm->graph_stale = true;
	pass_include(sm, port_at(sm, port)->node);
	if (port == sm->fabric->own_port)
		pass_include_all(sm);
}

void addresses_plan(struct sm *sm)
{
	if (!sm->addresses_stale)
		return;

	g_autoptr(GArray) ends = index_list_new();

	sm->addresses_stale = false;
	for (uint32_t port = 0; port < sm->fabric->port_count; port++)
		if (port_at(sm, port)->known && fabric_is_end_port(sm->fabric, port))
			g_array_append_val(ends, port);

	struct lid_rules rules = {
		.top = admit_switches(sm, ends),
		.honor_stored = sm->config->honor_guid2lid_file,
		.ignore_former = sm->config->reassign_lids && !sm->lids_reassigned,
	};
	g_autofree struct lid_request *requests = g_new(struct lid_request, ends->len + 1);

	for (unsigned i = 0; i < ends->len; i++) {
		uint32_t port = index_at(ends, i);
		uint16_t planned = sm->ports[port].lid;

		requests[i] = (struct lid_request){
			.guid = endpoint_at(sm, port)->guid,
			.found = port_at(sm, port)->info.lid,
			.lmc = addresses_lmc(sm, port),
			.live = !planned && addresses_in_use(sm, port),
			.essential =
				fabric_on_switch(sm->fabric, port) || port == sm->fabric->own_port,
			.lid = planned,
		};
	}
	lids_plan(requests, ends->len, &rules, sm->store->lids);
	sm->lids_reassigned = true;
	for (unsigned i = 0; i < ends->len; i++)
		adopt(sm, index_at(ends, i), &requests[i], rules.top);
}

static bool next_address(struct sm *sm, uint32_t node, uint32_t number, struct step *step)
{
	uint32_t port = port_of(sm, node, number);

	return fabric_is_end_port(sm->fabric, port) && ports_configure(sm, port, step);
}

static void confirm_addresses(struct sm *sm, uint32_t node)
{
	for (unsigned number = 0; number < port_slots(sm, node); number++) {
		uint32_t port = port_of(sm, node, number);
		const struct fabric_port *end = port_at(sm, port);
		const struct port_state *state = &sm->ports[port];

		if (!end->known || !fabric_is_end_port(sm->fabric, port))
			continue;

		uint16_t lid = end->info.lid == state->lid ? state->lid : 0;
		uint8_t lmc = lid ? MIN(state->lmc, end->info.lmc) : 0;

		if (lid == endpoint_at(sm, port)->lid && lmc == endpoint_at(sm, port)->lmc)
			continue;
		serving_end(sm, port);
		fabric_set_lid(sm->fabric, port_at(sm, port)->endpoint, lid, lmc);
		sm->graph_stale = true;
	}
}

const struct source address_source = { port_slots, next_address, confirm_addresses };
