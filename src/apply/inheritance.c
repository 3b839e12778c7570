#include "apply/inheritance.h"

#include "apply/tables/guest_pkeys.h"
#include "apply/tables/pkeys.h"

enum { DOUBT_S = 3 };

static const struct finding_kind policy_differs = {
	"policy_differs", SEVERITY_ERROR,
	"Give this manager the partitions.conf that they came from; as master it keeps them "
	"until `weft reload`"
};

static bool contains(const GArray *keys, uint16_t key)
{
	for (unsigned i = 0; i < keys->len; i++)
		if (g_array_index(keys, uint16_t, i) == key)
			return true;
	return false;
}

/* Leaves out the tenants' keys if the store decides about those. */
static bool is_subset(const struct inheritance *inheritance, const GArray *part,
		      const GArray *whole)
{
	for (unsigned i = 0; i < part->len; i++) {
		uint16_t key = g_array_index(part, uint16_t, i);

		if (!contains(whole, key) &&
		    !(inheritance->store->inherited->except_tenants &&
		      settings_key_is_tenants(inheritance->planner->plan.settings, key)))
			return false;
	}
	return true;
}

/* A master that has stopped leaves its own LID behind as the SM's. */
static bool shows_manager(const struct port_info *info)
{
	return info->capabilities & CAP_IS_SM || (info->lid && info->sm_lid == info->lid);
}

static bool is_granted(const struct inheritance *inheritance, const struct inherited_port *held,
		       enum node_type type, bool is_sm, bool is_full, struct pkey_set *set)
{
	pkeys_granted(inheritance->planner->plan.settings, held->guid, type, is_sm, set);
	return is_subset(inheritance, held->keys, set->keys) &&
	       (is_full || is_subset(inheritance, set->keys, held->keys));
}

/* A manager's port gets more than others, and which port that is changes with the master. */
static bool fits_policy(const struct inheritance *inheritance, const struct inherited_port *held,
			struct pkey_set *set)
{
	const struct fabric *fabric = inheritance->ledger->fabric;
	uint32_t endpoint = fabric_find_endpoint(fabric, held->guid);
	uint32_t port = fabric_port_of(fabric, endpoint);
	const struct node_info *node =
		port == NO_INDEX ? NULL : &fabric_node_of(fabric, port)->info;
	unsigned capacity = fabric_is_guest(fabric, endpoint)
				    ? fabric->endpoints[endpoint].vport->node.partition_cap
			    : node ? node->partition_cap
				   : UINT_MAX;
	bool is_full = held->keys->len >= capacity;
	bool may_manage = inherited_pkeys_has_master(inheritance->store->inherited, held->guid) ||
			  (node && shows_manager(&fabric->ports[port].info));
	enum node_type type = node ? fabric_endpoint_type(fabric, endpoint) : NODE_ADAPTER;

	for (int is_sm = 0; is_sm <= may_manage; is_sm++)
		if (is_granted(inheritance, held, type, is_sm, is_full, set))
			return true;

	/* A standby knows no guests, and one that has left is not remembered. */
	return !node && is_granted(inheritance, held, NODE_GUEST, false, is_full, set);
}

/* A fabric with no partition at all has no isolation that could be lost. */
static bool is_wide_open(const GArray *records)
{
	for (unsigned i = 0; i < records->len; i++) {
		const struct inherited_port *held =
			&g_array_index(records, struct inherited_port, i);

		if (held->present &&
		    (held->keys->len != 1 || !contains(held->keys, PKEY_FULL | PKEY_DEFAULT)))
			return false;
	}
	return true;
}

/* Raises or closes the finding. Returns whether the policy differs from what was noted. */
static bool compare(struct inheritance *inheritance)
{
	struct context *context = inheritance->ledger->context;
	const GArray *records = inheritance->store->inherited->records;
	struct pkey_set set = { 0 };
	uint64_t example = 0;
	unsigned differing = 0;
	bool wide_open = is_wide_open(records);

	if (inheritance->expected && !inheritance->restored)
		inheritance->store->inherited->except_tenants =
			inheritance->tenants_are_current && !inheritance->missed_master;
	for (unsigned i = 0; i < records->len && !wide_open; i++) {
		const struct inherited_port *held =
			&g_array_index(records, struct inherited_port, i);

		if (held->present && !fits_policy(inheritance, held, &set) && !differing++)
			example = held->guid;
	}
	pkey_set_clear(&set);

	uint32_t port = fabric_find_port(context->fabric, example);

	if (differing)
		findings_raise(
			context->findings, &policy_differs, NO_INDEX, context->now_us,
			"this manager's partitions differ from the P_Keys installed on %u ports, "
			"such as %s (GUID " GUID_FORMAT ")",
			differing,
			port == NO_INDEX ? "one" : fabric_port_label(context->fabric, port).text,
			example);
	else
		findings_close(context->findings, &policy_differs, NO_INDEX);
	inherited_pkeys_keep(inheritance->store->inherited, differing);
	store_save(inheritance->store);
	return differing;
}

static void put_in_force(struct inheritance *inheritance, bool in_force)
{
	struct plan next = inheritance->planner->plan;

	next.inherited = in_force ? inheritance->store->inherited : NULL;
	planner_adopt(inheritance->planner, &next);
	inheritance->expected = inheritance->restored = inheritance->missed_master = false;
	inheritance->give_up_us = 0;
}

static void release(struct inheritance *inheritance)
{
	put_in_force(inheritance, false);
	inherited_pkeys_clear(inheritance->store->inherited);
	if (inheritance->store->inherited->dirty)
		store_save(inheritance->store);
	findings_close(inheritance->ledger->context->findings, &policy_differs, NO_INDEX);
}

void inheritance_follow_tenants(struct inheritance *inheritance)
{
	if (inheritance->planner->plan.inherited && !inheritance->expected && !compare(inheritance))
		release(inheritance);
}

bool inheritance_admits_tenant(const struct inheritance *inheritance, uint16_t pkey, GError **error)
{
	const struct plan *plan = &inheritance->planner->plan;
	bool is_held = false;

	if (!plan->inherited)
		return true;
	if (!plan->inherited->except_tenants)
		return error_set(
			error,
			"this manager keeps the P_Keys of a former master, whose tenants it does "
			"not have; start that manager again, or check `weft reload --dry-run` "
			"and reload");
	for (unsigned i = 0; !settings_key_is_tenants(plan->settings, pkey) && !is_held &&
			     i < plan->inherited->records->len;
	     i++) {
		const GArray *keys =
			g_array_index(plan->inherited->records, struct inherited_port, i).keys;

		is_held = contains(keys, pkey) || contains(keys, pkey | PKEY_FULL);
	}
	return !is_held ||
	       error_set(error,
			 "ports still hold 0x%04x from a former master's partition file; choose "
			 "another key, or check `weft reload --dry-run` and reload",
			 pkey);
}

void inheritance_follow_reload(struct inheritance *inheritance)
{
	inheritance->has_looked |= inheritance->ledger->survey->is_master;
	if (inheritance->ledger->survey->is_master || inheritance->restored)
		release(inheritance);
	else
		compare(inheritance);
}

static void expect(struct inheritance *inheritance, uint64_t master_guid)
{
	GArray *records = inheritance->store->inherited->records;

	/* What a living master intends is for it to show, not for our file. */
	for (unsigned i = 0; inheritance->restored && i < records->len; i++)
		g_array_index(records, struct inherited_port, i).present = false;
	inheritance->restored = false;
	inheritance->expected = true;
	inherited_pkeys_note_master(inheritance->store->inherited, master_guid);
}

static void end_term(struct inheritance *inheritance)
{
	inheritance->has_looked = false;
	inheritance->give_up_us = 0;
}

static void on_event(void *owner, const struct fabric_event *event)
{
	struct inheritance *inheritance = owner;
	const struct fabric *fabric = inheritance->ledger->fabric;

	if (event->kind == EVENT_MASTER_SEEN)
		expect(inheritance, *(const uint64_t *)event->detail);
	else if (event->kind == EVENT_WRITING_ENDED)
		end_term(inheritance);
	else if (event->kind == EVENT_COPY_TAKEN)
		compare(inheritance);
	else if (event->kind == EVENT_PKEYS_READ && fabric_is_end_port(fabric, event->port))
		inheritance->confirmed[fabric->ports[event->port].endpoint] = false;
}

void inheritance_init(struct inheritance *inheritance, struct planner *planner)
{
	bool kept = planner->store->inherited->kept;

	*inheritance = (struct inheritance){ planner, planner->ledger, planner->store, kept, kept };
	CONTEXT_COLUMN(planner->ledger->context, BY_ENDPOINT, inheritance->confirmed);
	context_listen(planner->ledger->context, on_event, inheritance);
}

/* Whether the port's table was read, and its switch has seen no link change since. */
static bool is_certain(struct ledger *ledger, uint32_t port)
{
	const struct fabric *fabric = ledger->fabric;
	uint32_t place = fabric->ports[port].number ? fabric->ports[port].peer : port;

	if (!pkeys_are_read(ledger, port) || !survey_is_ready(ledger->survey, port))
		return false;
	return place == NO_INDEX || !fabric_on_switch(fabric, place) ||
	       survey_switch_is_calm(ledger->survey, fabric->ports[place].node);
}

static bool is_live_end(const struct ledger *ledger, uint32_t port)
{
	return ledger->fabric->ports[port].known && fabric_is_end_port(ledger->fabric, port) &&
	       survey_end_is_live(ledger->survey, port);
}

static bool has_default_key(const struct pkey_list *pkeys)
{
	return pkeys->count && pkeys->keys[0] == (PKEY_FULL | PKEY_DEFAULT);
}

static bool shows_partitions(const struct pkey_list *held)
{
	for (unsigned i = 0; i < held->count; i++)
		if (held->keys[i] & PKEY_DEFAULT && held->keys[i] != (PKEY_FULL | PKEY_DEFAULT))
			return true;
	return false;
}

void inheritance_look(struct inheritance *inheritance)
{
	const struct ledger *ledger = inheritance->ledger;
	const struct fabric *fabric = ledger->fabric;
	const struct settings *settings = ledger->plan->settings;
	uint16_t own_lid = plan_address(ledger->plan, fabric, fabric->own_port).lid;
	bool has_rules = settings->policy->partitions->rule_count;

	if (inheritance->has_looked || inheritance->expected || ledger->published->serving)
		return;
	for (uint32_t port = 0; port < fabric->port_count; port++) {
		uint16_t sm_lid = fabric->ports[port].info.sm_lid;

		if (!is_live_end(ledger, port))
			continue;
		inheritance->expected |=
			!has_rules && shows_partitions(&fabric_endpoint_at(fabric, port)->pkeys);
		FOR_VPORTS(guest, fabric, port)
			inheritance->expected |=
				!has_rules && shows_partitions(&fabric->endpoints[guest].pkeys);
		inheritance->missed_master |=
			tenants_count(settings->tenants) && sm_lid && sm_lid != own_lid;
	}
	inheritance->expected |= inheritance->missed_master;
}

/*
 * The key that a port wakes up with may be all that shows of a reset, since a rival can clear
 * PortStateChange. The port's state tells, if it is read after the table.
 */
static void confirm_default_keys(struct inheritance *inheritance)
{
	struct ledger *ledger = inheritance->ledger;
	const struct fabric *fabric = ledger->fabric;
	struct pkey_set set = { 0 };

	for (uint32_t port = 0; port < fabric->port_count; port++) {
		const struct fabric_endpoint *end = fabric_endpoint_at(fabric, port);

		if (!fabric->ports[port].number || !is_live_end(ledger, port) ||
		    inheritance->confirmed[fabric->ports[port].endpoint] ||
		    !is_certain(ledger, port) || !has_default_key(&end->pkeys) ||
		    (end->pkeys.count > 1 && end->pkeys.keys[1]))
			continue;
		inheritance->confirmed[fabric->ports[port].endpoint] = true;
		pkeys_granted(ledger->plan->settings, end->guid,
			      fabric_node_of(fabric, port)->info.type, false, &set);
		if (set.keys->len != 1 || !contains(set.keys, PKEY_FULL | PKEY_DEFAULT))
			survey_reread_port(ledger->survey, port);
	}
	pkey_set_clear(&set);
}

static bool should_wait(struct inheritance *inheritance)
{
	struct ledger *ledger = inheritance->ledger;

	for (uint32_t port = 0; port < ledger->fabric->port_count; port++) {
		if (!is_live_end(ledger, port) || is_certain(ledger, port))
			continue;
		if (!inheritance->give_up_us)
			inheritance->give_up_us = ledger->context->now_us + SECONDS(DOUBT_S);
		return ledger->context->now_us < inheritance->give_up_us;
	}
	return false;
}

/* A cache folder may have served another rail. */
static bool is_about_this_fabric(const struct inheritance *inheritance)
{
	const struct fabric *fabric = inheritance->ledger->fabric;

	for (uint32_t endpoint = 0; endpoint < fabric->endpoint_count; endpoint++)
		if (inherited_pkeys_find(inheritance->store->inherited,
					 fabric->endpoints[endpoint].guid))
			return true;
	return false;
}

static void note_guests(struct inheritance *inheritance)
{
	const struct fabric *fabric = inheritance->ledger->fabric;

	for (uint32_t endpoint = 0; endpoint < fabric->endpoint_count; endpoint++) {
		const struct fabric_endpoint *end = &fabric->endpoints[endpoint];

		if (fabric_is_guest(fabric, endpoint) && end->vport->info.state == LINK_ACTIVE &&
		    guest_pkeys_are_read(inheritance->ledger, endpoint))
			inherited_pkeys_note(inheritance->store->inherited, end->guid,
					     end->pkeys.keys, end->pkeys.count, true);
	}
}

bool inheritance_settle(struct inheritance *inheritance)
{
	struct ledger *ledger = inheritance->ledger;
	const struct fabric *fabric = ledger->fabric;

	if (inheritance->restored && !is_about_this_fabric(inheritance)) {
		release(inheritance);
		inheritance_look(inheritance);
	}
	inheritance->has_looked = true;
	if (!inheritance->expected)
		return true;
	confirm_default_keys(inheritance);
	if (should_wait(inheritance))
		return false;
	for (uint32_t port = 0; port < fabric->port_count; port++) {
		const struct fabric_endpoint *end = fabric_endpoint_at(fabric, port);

		/* A switch's links can be Active while its port 0 has the key that it woke up with.
		 */
		if (is_live_end(ledger, port) && is_certain(ledger, port))
			inherited_pkeys_note(inheritance->store->inherited, end->guid,
					     end->pkeys.keys, end->pkeys.count,
					     fabric->ports[port].number ||
						     !has_default_key(&end->pkeys));
	}
	note_guests(inheritance);
	if (compare(inheritance))
		put_in_force(inheritance, true);
	else
		release(inheritance);
	return true;
}
