#include "plan/plan.h"

unsigned plan_changes(const struct plan *before, const struct plan *after)
{
	bool routes = before->routes != after->routes;
	bool vls = (routes && (plan_vls(before) || plan_vls(after))) ||
		   before->keeps_former_vls != after->keeps_former_vls;

	return (before->settings != after->settings ? PLAN_SETTINGS : 0) |
	       (before->addresses != after->addresses ? PLAN_ADDRESSES : 0) |
	       (before->inherited != after->inherited ? PLAN_INHERITED : 0) |
	       (routes || before->interim != after->interim ? PLAN_ROUTES : 0) |
	       (vls ? PLAN_VLS : 0) |
	       (before->m_key_stored != after->m_key_stored ? PLAN_M_KEY : 0);
}

void plan_replace(struct plan *plan, const struct plan *next)
{
	struct plan former = *plan;

	*plan = *next;
	if (plan->settings)
		settings_ref(plan->settings);
	address_plan_ref(plan->addresses);
	routes_ref(plan->routes);
	if (former.settings)
		settings_unref((struct settings *)former.settings);
	address_plan_unref(former.addresses);
	if (former.routes)
		routes_unref((struct routes *)former.routes);
}

static void add_key(struct pkey_set *set, uint16_t key)
{
	if (!pkey_set_has(set, key))
		g_array_append_val(set->keys, key);
}

/* A port that the former master never saw may talk to the manager and to nobody else. */
static void inherit(const struct plan *plan, uint64_t guid, bool is_sm, struct pkey_set *set)
{
	const struct inherited_port *held = inherited_pkeys_find(plan->inherited, guid);
	bool except_tenants = plan->inherited->except_tenants;
	bool may_be_full = pkey_set_has(set, PKEY_FULL | PKEY_DEFAULT);
	g_autoptr(GArray) own = g_array_copy(set->keys);

	g_array_set_size(set->keys, 0);
	if (except_tenants && settings_key_is_tenants(plan->settings, set->index0))
		add_key(set, set->index0);
	else
		set->index0 = 0;
	if (is_sm || !held)
		add_key(set, is_sm ? PKEY_FULL | PKEY_DEFAULT : PKEY_DEFAULT);
	for (unsigned i = 0; held && i < held->keys->len; i++) {
		uint16_t key = g_array_index(held->keys, uint16_t, i);

		/* Any manager that is started with no file makes every port a full member. */
		if ((key & PKEY_DEFAULT) == PKEY_DEFAULT && !is_sm)
			add_key(set, may_be_full ? key : PKEY_DEFAULT);
		else if ((key & PKEY_DEFAULT) != PKEY_DEFAULT &&
			 !(except_tenants && settings_key_is_tenants(plan->settings, key)))
			add_key(set, key);
	}
	for (unsigned i = 0; except_tenants && i < own->len; i++)
		if (settings_key_is_tenants(plan->settings, g_array_index(own, uint16_t, i)))
			add_key(set, g_array_index(own, uint16_t, i));
}

void plan_grant(const struct plan *plan, const struct fabric *fabric, uint32_t endpoint,
		struct pkey_set *set)
{
	uint64_t guid = fabric->endpoints[endpoint].guid;
	bool is_sm = endpoint == fabric->ports[fabric->own_port].endpoint;

	pkeys_granted(plan->settings, guid, fabric_endpoint_type(fabric, endpoint), is_sm, set);
	if (plan->inherited)
		inherit(plan, guid, is_sm, set);
}

void plan_grant_guests(const struct plan *plan, const struct fabric *fabric, uint32_t port,
		       GArray *keys)
{
	struct pkey_set set = { 0 };

	FOR_VPORTS(endpoint, fabric, port) {
		if (!fabric_guest_is_served(fabric, endpoint))
			continue;
		plan_grant(plan, fabric, endpoint, &set);
		g_array_append_vals(keys, set.keys->data, set.keys->len);
	}
	pkey_set_clear(&set);
}

bool plan_has_switch(const struct plan *plan, const struct fabric *fabric, uint32_t node)
{
	const struct graph *graph = plan->routes ? plan->routes->graph : NULL;
	uint32_t sw = fabric->nodes[node].sw;

	return graph && sw < graph->switch_count && graph->switches[sw].present &&
	       graph->switches[sw].guid == fabric->nodes[node].info.node_guid;
}

const struct lft_row *plan_row(const struct plan *plan, const struct fabric *fabric, uint32_t node)
{
	return (plan->interim ? plan->interim : &plan->routes->lfts)->rows[fabric->nodes[node].sw];
}

const struct graph_port *plan_graph_port(const struct plan *plan, const struct fabric *fabric,
					 uint32_t port)
{
	if (!plan_has_switch(plan, fabric, fabric->ports[port].node))
		return NULL;
	return graph_port(plan->routes->graph, fabric_node_of(fabric, port)->sw,
			  fabric->ports[port].number);
}

/* The end port's place in the routes' graph, if it is there with its present LID and cable. */
static uint32_t routed_endpoint(const struct plan *plan, const struct fabric *fabric, uint32_t port)
{
	const struct fabric_endpoint *end = fabric_endpoint_at(fabric, port);

	if (!plan->routes || !end->lid)
		return NO_INDEX;

	uint32_t endpoint = graph_endpoint_of_lid(plan->routes->graph, end->lid);
	uint32_t place = fabric->ports[port].number ? fabric->ports[port].peer : port;

	if (endpoint == NO_INDEX || place == NO_INDEX ||
	    plan->routes->graph->endpoints[endpoint].guid != end->guid)
		return NO_INDEX;
	if (!fabric_on_switch(fabric, place))
		return endpoint;

	const struct graph_port *routed = plan_graph_port(plan, fabric, place);

	return routed && routed->endpoint == endpoint ? endpoint : NO_INDEX;
}

bool plan_covers(const struct plan *plan, const struct fabric *fabric, uint32_t port)
{
	uint32_t peer = fabric->ports[port].peer;

	if (!port_is_isl(fabric, port)) {
		uint32_t end = fabric_is_end_port(fabric, port) ? port : peer;

		return end != NO_INDEX && routed_endpoint(plan, fabric, end) != NO_INDEX;
	}

	const struct graph_port *near = plan_graph_port(plan, fabric, port);

	return near && plan_graph_port(plan, fabric, peer) &&
	       near->cabled == fabric_node_of(fabric, peer)->sw &&
	       near->peer_port == fabric->ports[peer].number;
}

uint8_t plan_sm_sl(const struct plan *plan, const struct fabric *fabric, uint32_t port)
{
	const struct port_info *held = &fabric->ports[port].info;
	uint8_t configured = plan->settings->config->sm_sl;
	uint32_t own = fabric->own_port;

	/* Before there are routes, the SL that earlier ones gave is better than a guess. */
	if (!plan->routes && held->sm_lid == plan_address(plan, fabric, own).lid)
		return held->sm_sl;
	if (!plan_vls(plan) || routed_endpoint(plan, fabric, port) == NO_INDEX ||
	    routed_endpoint(plan, fabric, own) == NO_INDEX)
		return configured;
	return routes_path_sl(plan->routes, routed_endpoint(plan, fabric, port),
			      fabric_endpoint_at(fabric, own)->lid, configured);
}
