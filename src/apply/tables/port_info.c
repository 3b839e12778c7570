#include "apply/tables/port_info.h"

#include "apply/tables/pkeys.h"
#include "plan/links.h"

static const struct finding_kind fields_not_kept = {
	"fields_not_kept", SEVERITY_NOTICE,
	"They are not written again; a simulator does this, and on hardware check the firmware"
};

struct port_infos {
	bool *reregister;	/* by endpoint */
	uint64_t unkept_fields; /* a bit for each field that some device did not keep */
};

void port_info_set_reregister(struct table *table, uint32_t port, bool owed)
{
	if (fabric_is_end_port(table->fabric, port))
		((struct port_infos *)table->own)->reregister[table->fabric->ports[port].endpoint] =
			owed;
}

bool port_info_owes_reregister(const struct table *table, uint32_t port)
{
	const struct fabric *fabric = table->fabric;

	return fabric_is_end_port(fabric, port) &&
	       ((struct port_infos *)table->own)->reregister[fabric->ports[port].endpoint] &&
	       !table_config(table)->no_clients_rereg && !fabric_is_base_port0(fabric, port) &&
	       port_capabilities(fabric, port) & CAP_CLIENT_REREGISTER;
}

/* A host that is up would rejoin at once, so it is asked only when the SA answers. */
static bool reregisters_now(const struct table *table, uint32_t port)
{
	return port_info_owes_reregister(table, port) &&
	       port_state(table->fabric, port) < LINK_ACTIVE;
}

bool port_info_can_plan(const struct table *table, uint32_t port)
{
	const struct fabric *fabric = table->fabric;
	const struct plan *plan = table->ledger->plan;

	return survey_is_ready(table->ledger->survey, port) &&
	       (!fabric_is_end_port(fabric, port) ||
		(plan_address(plan, fabric, port).lid &&
		 plan_address(plan, fabric, fabric->own_port).lid));
}

static struct port_info plan_port(const struct table *table, uint32_t port)
{
	const struct fabric *fabric = table->fabric;
	const struct plan *plan = table->ledger->plan;
	struct link_inputs inputs = { 0 };

	if (fabric_is_end_port(fabric, port))
		inputs =
			(struct link_inputs){ plan_address(plan, fabric, port).lid,
					      plan_address(plan, fabric, fabric->own_port).lid,
					      plan_address(plan, fabric, port).lmc,
					      plan_sm_sl(plan, fabric, port), !plan->m_key_stored };

	struct port_info want = link_plan(fabric, table_config(table), port, &inputs);
	struct port_info guarded = fabric->ports[port].info;

	if (port_info_can_plan(table, port))
		return want;
	/* The other parameters depend on what the far end can do, and wait for it. */
	guarded.enforce_inbound = want.enforce_inbound;
	guarded.enforce_outbound = want.enforce_outbound;
	return guarded;
}

/*
 * Enforcement is planned only for a known neighbour, and with the keys in place. Until then a Set
 * could only repeat the bits that were last read, and another master may have changed those since.
 */
static bool may_write(const struct table *table, uint32_t port)
{
	const struct fabric *fabric = table->fabric;

	if (fabric_is_end_port(fabric, port) || port_is_isl(fabric, port))
		return port_info_can_plan(table, port);
	return port_faces_end(fabric, port) && pkeys_are_installed(table->ledger, port) &&
	       (port_info_can_plan(table, port) || pkeys_guard_live_end(table->ledger, port));
}

static uint32_t count_one(G_GNUC_UNUSED const struct table *table, G_GNUC_UNUSED uint32_t port)
{
	return 1;
}

static uint32_t modifier_of(const struct table *table, uint32_t port, G_GNUC_UNUSED uint32_t index)
{
	return reads_port_modifier(table->ledger->reads, port, MAD_SET);
}

static enum wish want_parameters(const struct table *table, uint32_t port, uint32_t index,
				 uint8_t *data)
{
	if (!may_write(table, port))
		return WISH_LATER;

	struct port_info want = plan_port(table, port);

	link_parameters(&want, data);
	/* A switch port can be reset unseen, so each is written once whatever it showed. */
	if (fabric_is_end_port(table->fabric, port)
		    ? reregisters_now(table, port)
		    : !table_knows_block(table, port, index) && port_info_can_plan(table, port))
		return WISH_WRITE;
	return WISH_DATA;
}

static void held_parameters(const struct table *table, uint32_t port, G_GNUC_UNUSED uint32_t index,
			    uint8_t *data)
{
	link_parameters(&table->fabric->ports[port].info, data);
}

static void prepare_set(struct table *table, struct block *block)
{
	const struct port_info *have = &table->fabric->ports[block->port].info;
	struct port_info want = plan_port(table, block->port), set = link_change(have, &want);

	if (have->sm_lid != want.sm_lid)
		port_info_set_reregister(table, block->port, true);
	set.client_reregister = reregisters_now(table, block->port);
	port_info_encode(&set, block->data);
}

static void record_set(struct table *table, const struct block *block, const uint8_t *reply)
{
	const struct fabric *fabric = table->fabric;
	const struct fabric_port *port = &fabric->ports[block->port];
	struct port_info before = port->info, sent;

	port_info_decode(&sent, block->data);
	if (sent.client_reregister)
		port_info_set_reregister(table, block->port, false);
	reads_port_was_set(table->ledger->reads, block->port, reply);
	/* An adapter takes a new MTU or number of VLs into use only when its link trains. */
	if (port->info.state > LINK_INIT && !fabric_on_switch(fabric, block->port) &&
	    block->port != fabric->own_port && port->peer != fabric->own_port &&
	    (port->info.neighbor_mtu != before.neighbor_mtu ||
	     port->info.operational_vls != before.operational_vls))
		takedown_retrain(table->ledger->takedown, block->port);
}

static void report_unkept(struct table *table, uint32_t port, const struct port_info *sent)
{
	struct context *context = table->ledger->context;
	uint64_t *unkept = &((struct port_infos *)table->own)->unkept_fields, before = *unkept;
	struct port_info obeyed = link_after(&table->fabric->ports[port].info, sent);
	uint8_t held[SMP_DATA_SIZE], wanted[SMP_DATA_SIZE], planned[SMP_DATA_SIZE];

	if (want_parameters(table, port, 0, planned) < WISH_DATA)
		return;
	held_parameters(table, port, 0, held);
	link_parameters(&obeyed, wanted);
	for (size_t i = 0; i < port_info_layout.field_count; i++) {
		const struct field *field = &port_info_layout.fields[i];
		uint64_t value = wire_get(held, field->bit_offset, field->bit_width);

		if (value != wire_get(wanted, field->bit_offset, field->bit_width) &&
		    value != wire_get(planned, field->bit_offset, field->bit_width))
			*unkept |= BIT(i);
	}
	if (*unkept == before)
		return;

	g_autoptr(GString) names = g_string_new(NULL);

	for (size_t i = 0; i < port_info_layout.field_count; i++)
		if (*unkept & BIT(i))
			g_string_append_printf(names, "%s%s", names->len ? ", " : "",
					       port_info_layout.fields[i].name);
	findings_raise(context->findings, &fields_not_kept, NO_INDEX, context->now_us,
		       "ports such as %s accept a Set but do not keep these fields: %s",
		       fabric_port_label(table->fabric, port).text, names->str);
}

/* A port can do without any parameter but its LID. */
static bool kept_address(struct table *table, const struct block *block,
			 G_GNUC_UNUSED const uint8_t *reply)
{
	struct port_info sent;

	port_info_decode(&sent, block->data);
	if (fabric_is_end_port(table->fabric, block->port) &&
	    table->fabric->ports[block->port].info.lid != sent.lid)
		return false;
	report_unkept(table, block->port, &sent);
	return true;
}

static bool mark_stale(struct table *table, const struct block *block,
		       G_GNUC_UNUSED enum step_failure failure)
{
	reads_port_set_failed(table->ledger->reads, block->port);
	return false;
}

static void on_event(void *owner, const struct fabric_event *event)
{
	struct table *table = owner;

	if (event->kind == EVENT_PORT_RESET)
		port_info_set_reregister(table, event->port, true);
	if (event->kind == EVENT_FOREIGN_MASTER)
		for (uint32_t port = 0; port < table->fabric->port_count; port++)
			port_info_set_reregister(table, port, true);
}

static void init_port_infos(struct table *table)
{
	CONTEXT_COLUMN(table->ledger->context, BY_ENDPOINT,
		       ((struct port_infos *)table->own)->reregister);
	context_listen(table->ledger->context, on_event, table);
}

const struct table_kind port_info_table = {
	.attribute = ATTR_PORT_INFO,
	.scope = EACH_PORT,
	.lost_on = LOST_WITH_PORT,
	.observed = true,
	.blocks = count_one,
	.modifier = modifier_of,
	.want = want_parameters,
	.prepare = prepare_set,
	.record = record_set,
	.held = held_parameters,
	.tolerates = kept_address,
	.failed = mark_stale,
	.own_size = sizeof(struct port_infos),
	.init = init_port_infos,
};

static uint32_t count_if_end(void *owner, uint32_t port)
{
	return fabric_is_end_port(((struct table *)owner)->fabric, port);
}

static void confirm_address(struct table *table, uint32_t port)
{
	struct fabric *fabric = table->fabric;
	const struct plan *plan = table->ledger->plan;
	const struct port_info *held = &fabric->ports[port].info;
	const struct fabric_endpoint *end = fabric_endpoint_at(fabric, port);
	struct planned_address planned = plan_address(plan, fabric, port);
	uint16_t lid = held->lid == planned.lid ? planned.lid : 0;
	uint8_t lmc = lid ? MIN(planned.lmc, held->lmc) : 0;

	survey_note_master_lid(table->ledger->survey, port,
			       !fabric->ports[port].number && held->sm_lid &&
				       pkeys_are_installed(table->ledger, port) &&
				       held->sm_lid ==
					       plan_address(plan, fabric, fabric->own_port).lid);
	if (lid == end->lid && lmc == end->lmc)
		return;
	emit_port(table->ledger->context, EVENT_LID_CHANGING, port);
	fabric_set_lid(fabric, fabric->ports[port].endpoint, lid, lmc);
}

static void confirm_addresses(void *owner, uint32_t node)
{
	struct table *table = owner;

	FOR_PORTS(port, table->fabric, node)
		if (table->fabric->ports[port].known && fabric_is_end_port(table->fabric, port))
			confirm_address(table, port);
}

/* An end port's Set failed earlier in this pass if its LID is not confirmed. */
static uint32_t count_if_addressed(void *owner, uint32_t port)
{
	const struct fabric *fabric = ((struct table *)owner)->fabric;

	return !fabric_is_end_port(fabric, port) || fabric_endpoint_at(fabric, port)->lid;
}

const struct source_kind address_source = { EACH_PORT, table_next_write, count_if_end,
					    confirm_addresses };
const struct source_kind parameter_source = { EACH_PORT, table_next_write, count_if_addressed };
