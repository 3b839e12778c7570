#include "apply/planner.h"

static const struct finding_kind no_lid = { "no_lid", SEVERITY_ERROR,
					    "It stays inactive; lower `lmc`, or split the subnet" };
static const struct finding_kind small_switch = {
	"small_switch", SEVERITY_ERROR,
	"It stays inactive; replace it, or restart with -r to give out lower LIDs"
};

static const struct finding_kind no_lid_for_guests = {
	"no_lid_for_guests", SEVERITY_ERROR,
	"They stay down; let guests share their host's LID, lower `lmc`, or split the subnet"
};

unsigned planner_adopt(struct planner *planner, const struct plan *next)
{
	struct published *published = planner->ledger->published;
	unsigned changes = plan_changes(&planner->plan, next);

	plan_replace(&planner->plan, next);
	ledger_plan_changed(planner->ledger, changes);
	published->settings = next->settings;
	published->keys_inherited = next->inherited;
	if (next->addresses)
		published->mlid_top = next->addresses->mlid_top;
	return changes;
}

static void on_event(void *owner, const struct fabric_event *event)
{
	struct planner *planner = owner;

	planner->addresses_stale |=
		event->kind == EVENT_END_PORT_ARRIVED || event->kind == EVENT_END_PORT_LEFT;
	if (event->kind == EVENT_VPORT_ARRIVED || event->kind == EVENT_VPORT_LEAVING) {
		const struct fabric *fabric = planner->ledger->fabric;

		planner->addresses_stale |=
			fabric_is_guest(fabric, event->endpoint) &&
			fabric->endpoints[event->endpoint].vport->info.lid_required;
	}
	/* Another master may give out LIDs meanwhile, and those in use then come first. */
	if (event->kind == EVENT_WRITING_ENDED) {
		planner_adopt(planner,
			      &(struct plan){ planner->plan.settings,
					      .inherited = planner->plan.inherited,
					      .m_key_stored = planner->plan.m_key_stored });
		planner->addresses_stale = true;
		findings_forget(planner->ledger->context->findings, &no_lid_for_guests, NO_INDEX);
	}
}

void planner_init(struct planner *planner, struct ledger *ledger, struct store *store)
{
	*planner = (struct planner){ .ledger = ledger, .store = store };
	plan_replace(&planner->plan, &(struct plan){ ledger->context->settings });
	context_listen(ledger->context, on_event, planner);
}

void planner_clear(struct planner *planner)
{
	plan_replace(&planner->plan, &(struct plan){ 0 });
}

bool planner_follow_settings(struct planner *planner)
{
	struct ledger *ledger = planner->ledger;
	struct plan next = planner->plan;

	next.settings = ledger->context->settings;
	next.m_key_stored = m_keys_are_stored(&ledger->survey->sender->keys);
	if (!plan_changes(&planner->plan, &next))
		return false;
	planner->addresses_stale |= planner_adopt(planner, &next) & PLAN_SETTINGS;
	return true;
}

void planner_follow_tenants(struct planner *planner)
{
	struct plan next = planner->plan;

	next.settings = planner->ledger->published->settings = planner->ledger->context->settings;
	plan_replace(&planner->plan, &next);
}

static void report(const struct planner *planner, uint32_t port, enum address_verdict verdict)
{
	struct context *context = planner->ledger->context;
	const struct fabric *fabric = context->fabric;

	if (verdict == ADDRESS_SMALL_SWITCH)
		findings_raise(context->findings, &small_switch, port, context->now_us,
			       "switch %s can forward only %u LIDs, too few for this subnet",
			       fabric_port_label(fabric, port).text,
			       switch_info_of(fabric, fabric->ports[port].node)->lft_cap);
	else
		findings_close(context->findings, &small_switch, port);
	if (verdict == ADDRESS_NONE_LEFT)
		findings_raise(context->findings, &no_lid, port, context->now_us,
			       "all %u LIDs that the subnet can have are taken, so %s gets none",
			       planner->plan.addresses->lid_top,
			       fabric_link_label(fabric, port).text);
	else
		findings_close(context->findings, &no_lid, port);
}

static void report_guests(const struct planner *planner)
{
	struct context *context = planner->ledger->context;
	const struct address_plan *addresses = planner->plan.addresses;
	uint32_t example = NO_INDEX, count = 0;

	for (uint32_t endpoint = 0; endpoint < addresses->count; endpoint++)
		if (addresses->endpoints[endpoint].verdict == ADDRESS_NONE_LEFT &&
		    context->fabric->endpoints[endpoint].vport && !count++)
			example = endpoint;
	if (!count)
		findings_close(context->findings, &no_lid_for_guests, NO_INDEX);
	else
		findings_raise(context->findings, &no_lid_for_guests, NO_INDEX, context->now_us,
			       "guests for which none of the subnet's %u LIDs can be spared: %u, "
			       "such as %s",
			       addresses->lid_top, count,
			       fabric_endpoint_label(context->fabric, example).text);
}

static struct address_plan *plan_addresses(struct planner *planner)
{
	const struct fabric *fabric = planner->ledger->fabric;
	const struct config *config = planner->plan.settings->config;
	g_autofree bool *live = g_new(bool, fabric->endpoint_count + 1);
	bool renumber = config->reassign_lids && !planner->has_numbered;

	for (uint32_t endpoint = 0; endpoint < fabric->endpoint_count; endpoint++)
		live[endpoint] = survey_end_is_live(planner->ledger->survey,
						    fabric_port_of(fabric, endpoint));
	planner->has_numbered = true;
	return address_plan_new(&(struct address_request){ fabric, config, planner->plan.addresses,
							   live, renumber, planner->store->lids });
}

bool planner_plan_addresses(struct planner *planner)
{
	const struct fabric *fabric = planner->ledger->fabric;
	struct plan next = planner->plan;
	bool changed = false;

	if (!planner->addresses_stale)
		return false;

	const struct address_plan *former = address_plan_ref(planner->plan.addresses);

	planner->addresses_stale = false;
	next.addresses = plan_addresses(planner);
	planner_adopt(planner, &next);
	for (uint32_t endpoint = 0; endpoint < fabric->endpoint_count; endpoint++) {
		struct planned_address before = address_plan_of(former, fabric, endpoint);
		struct planned_address after = next.addresses->endpoints[endpoint];
		uint32_t port = fabric_port_of(fabric, endpoint);

		if (fabric->ports[port].endpoint != endpoint) {
			if (before.lid && before.lid != after.lid &&
			    fabric->endpoints[endpoint].vport)
				emit_endpoint(planner->ledger->context, EVENT_GUEST_LID_CHANGING,
					      endpoint);
			continue;
		}
		if (after.verdict != ADDRESS_GIVEN || before.verdict != ADDRESS_GIVEN)
			report(planner, port, after.verdict);
		if (before.lid == after.lid && before.lmc == after.lmc)
			continue;
		changed = true;
		agenda_include(planner->ledger->agenda, fabric->ports[port].node);
		if (port == fabric->own_port)
			agenda_include_all(planner->ledger->agenda);
	}
	report_guests(planner);
	address_plan_unref(former);
	address_plan_unref(next.addresses);
	return changed;
}
