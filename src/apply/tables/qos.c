#include "apply/tables/qos.h"

#include "config/qos_tables.h"
#include "plan/links.h"

enum { GIVE_WAY_MS = 1000 };

static bool is_in_use(const struct plan *plan)
{
	return plan->settings->config->qos || plan_vls(plan);
}

static bool is_ready(const struct table *table, uint32_t port)
{
	const struct fabric *fabric = table->fabric;

	return is_in_use(table->ledger->plan) && survey_is_ready(table->ledger->survey, port) &&
	       !fabric_is_base_port0(fabric, port) &&
	       (fabric->ports[port].peer != NO_INDEX || !fabric->ports[port].number);
}

static unsigned vls_code(const struct table *table, uint32_t port)
{
	const struct fabric_port *observed = &table->fabric->ports[port];

	return observed->number ? link_plan_vls(table->fabric, table_config(table), port)
				: CLAMP(observed->info.operational_vls, 1, 5);
}

static enum qos_port_type type_of(const struct fabric *fabric, uint32_t port)
{
	return qos_port_type(fabric_node_of(fabric, port)->info.type, fabric->ports[port].number);
}

static struct fabric_qos *storage_of(struct table *table, uint32_t port)
{
	struct fabric_port *observed = &table->fabric->ports[port];

	if (!observed->qos)
		observed->qos = g_new0(struct fabric_qos, 1);
	return observed->qos;
}

/* SL2VL has a block for each input port of a switch, or one that is written to all at once. */

static bool writes_all_inputs(const struct table *table, uint32_t port)
{
	const struct fabric *fabric = table->fabric;

	return fabric_on_switch(fabric, port) && table_config(table)->use_optimized_slvl &&
	       !plan_vls(table->ledger->plan) &&
	       switch_info_of(fabric, fabric->ports[port].node)->optimized_sl2vl & 1;
}

static unsigned count_inputs(const struct fabric *fabric, uint32_t port)
{
	return fabric_on_switch(fabric, port) ? fabric_node_of(fabric, port)->info.port_count + 1
					      : 1;
}

static uint32_t count_sl2vl(const struct table *table, uint32_t port)
{
	const struct fabric *fabric = table->fabric;
	const struct plan *plan = table->ledger->plan;

	if (!(port_capabilities(fabric, port) & CAP_SL_MAPPING) ||
	    (plan_vls(plan) && fabric_on_switch(fabric, port) &&
	     !plan_has_switch(plan, fabric, fabric->ports[port].node)))
		return 0;
	return writes_all_inputs(table, port) ? 1 : count_inputs(fabric, port);
}

static uint32_t sl2vl_modifier(const struct table *table, uint32_t port, uint32_t input)
{
	if (!fabric_on_switch(table->fabric, port))
		return 0;
	return table->fabric->ports[port].number |
	       (writes_all_inputs(table, port) ? SL2VL_ALL_INPUTS : input << 8);
}

static uint64_t engine_sl2vl(const struct table *table, uint32_t port, unsigned input)
{
	const struct fabric *fabric = table->fabric;
	const struct plan *plan = table->ledger->plan;
	const struct vl_plan *vls = plan_vls(plan);
	uint64_t map = vls->sl2vl(vls, plan->routes->graph, fabric_node_of(fabric, port)->sw, input,
				  fabric->ports[port].number);
	unsigned operational = vl_code_count(vls_code(table, port));
	bool is_isl = port_is_isl(fabric, port);

	/* The former master may have used more VLs, which must stay apart until its SLs go. */
	if (plan->keeps_former_vls && is_isl && port_state(fabric, port) == LINK_ACTIVE)
		for (unsigned sl = vls->count; sl < operational; sl++)
			if (!(vls->used_sls & BIT(sl)))
				map = sl2vl_with_vl(map, sl, sl);
	/*
	 * Links to end ports may share VLs. An inter-switch link lacks one only if it lost it after
	 * the routes were made. Sharing there could deadlock, so those SLs are dropped until there
	 * are new routes.
	 */
	for (unsigned sl = 0; sl < SL_COUNT; sl++) {
		unsigned vl = sl2vl_vl(map, sl);

		if (vl >= operational && vl != VL_MANAGEMENT)
			map = sl2vl_with_vl(map, sl, is_isl ? VL_MANAGEMENT : vl % operational);
	}
	return map;
}

static enum wish want_sl2vl(const struct table *table, uint32_t port, uint32_t input, uint8_t *data)
{
	sl2vl_encode(plan_vls(table->ledger->plan)
			     ? engine_sl2vl(table, port, input)
			     : qos_sl2vl(table_config(table), type_of(table->fabric, port),
					 vls_code(table, port)),
		     data);
	return WISH_DATA;
}

static void prepare_sl2vl(G_GNUC_UNUSED struct table *table, struct block *block)
{
	block->slow = block->modifier & SL2VL_ALL_INPUTS;
}

static bool knows_other_input(const struct table *table, const struct block *block, unsigned inputs)
{
	for (unsigned input = 0; input < inputs; input++)
		if (input != block->index && table_knows_block(table, block->port, input))
			return true;
	return false;
}

/* One map stands for all inputs until two of them differ. */
static void record_sl2vl(struct table *table, const struct block *block, const uint8_t *reply)
{
	struct fabric_qos *qos = storage_of(table, block->port);
	unsigned inputs = count_inputs(table->fabric, block->port);
	uint64_t map = sl2vl_decode(reply);

	if (block->modifier & SL2VL_ALL_INPUTS || !knows_other_input(table, block, inputs)) {
		g_clear_pointer(&qos->sl2vl_by_input, g_free);
		qos->sl2vl = map;
	} else if (map != qos->sl2vl && !qos->sl2vl_by_input) {
		qos->sl2vl_by_input = g_new(uint64_t, inputs);
		for (unsigned input = 0; input < inputs; input++)
			qos->sl2vl_by_input[input] = qos->sl2vl;
	}
	if (qos->sl2vl_by_input)
		qos->sl2vl_by_input[block->index] = map;
}

static void held_sl2vl(const struct table *table, uint32_t port, uint32_t input, uint8_t *data)
{
	sl2vl_encode(fabric_sl2vl(table->fabric, port, input), data);
}

static bool sl2vl_failed(struct table *table, const struct block *block, enum step_failure failure)
{
	if (failure != STEP_REFUSED || !table_config(table)->suppress_sl2vl_mad_status_errors)
		return false;
	record_sl2vl(table, block, block->data);
	return true;
}

const struct table_kind sl2vl_table = {
	.attribute = ATTR_SL2VL,
	.scope = EACH_PORT,
	.lost_on = LOST_WITH_PORT,
	.depends_on = PLAN_SETTINGS | PLAN_VLS,
	.is_ready = is_ready,
	.blocks = count_sl2vl,
	.modifier = sl2vl_modifier,
	.want = want_sl2vl,
	.prepare = prepare_sl2vl,
	.record = record_sl2vl,
	.held = held_sl2vl,
	.failed = sl2vl_failed,
};

/* VL arbitration has two blocks of low priority, and two of high. */

static uint32_t count_vlarb(const struct table *table, uint32_t port)
{
	return table->fabric->ports[port].info.vl_cap > 1 ? VLARB_BLOCKS : 0;
}

static uint32_t vlarb_modifier(const struct table *table, uint32_t port, uint32_t index)
{
	return (index + 1) << 16 | table->fabric->ports[port].number;
}

static enum wish want_vlarb(const struct table *table, uint32_t port, uint32_t index, uint8_t *data)
{
	const struct port_info *info = &table->fabric->ports[port].info;

	return qos_vlarb(table_config(table), type_of(table->fabric, port), vls_code(table, port),
			 info->vlarb_low_cap, info->vlarb_high_cap, index + 1,
			 (struct vlarb_block *)data)
		       ? WISH_DATA
		       : WISH_NOTHING;
}

/* What a reply shows beyond the port's capacity means nothing. */
static void record_vlarb(struct table *table, const struct block *block, const uint8_t *reply)
{
	const struct port_info *info = &table->fabric->ports[block->port].info;
	struct vlarb_block *held = &storage_of(table, block->port)->vlarb[block->index];
	unsigned entries = G_N_ELEMENTS(held->entries), first = block->index % 2 * entries;
	unsigned capacity = block->index < 2 ? info->vlarb_low_cap : info->vlarb_high_cap;

	memset(held, 0, sizeof(*held));
	if (capacity > first)
		memcpy(held, reply, MIN(capacity - first, entries) * sizeof(held->entries[0]));
}

static void held_vlarb(const struct table *table, uint32_t port, uint32_t index, uint8_t *data)
{
	memcpy(data, &table->fabric->ports[port].qos->vlarb[index], sizeof(struct vlarb_block));
}

const struct table_kind vlarb_table = {
	.attribute = ATTR_VL_ARBITRATION,
	.scope = EACH_PORT,
	.lost_on = LOST_WITH_PORT,
	.depends_on = PLAN_SETTINGS | PLAN_VLS,
	.is_ready = is_ready,
	.blocks = count_vlarb,
	.modifier = vlarb_modifier,
	.want = want_vlarb,
	.record = record_vlarb,
	.held = held_vlarb,
};

static bool lacks_engine_vls(struct ledger *ledger, uint32_t port)
{
	const struct table *sl2vl = ledger_table(ledger, &sl2vl_table);

	return plan_vls(ledger->plan) && port_is_isl(ledger->fabric, port) &&
	       !table_agrees(sl2vl, port) && !table_holds(sl2vl, port);
}

bool qos_vls_lag(struct ledger *ledger, uint32_t node)
{
	if (!plan_vls(ledger->plan))
		return false;
	FOR_LINK_PORTS(port, ledger->fabric, node)
		if (port_state(ledger->fabric, port) == LINK_ACTIVE &&
		    lacks_engine_vls(ledger, port))
			return true;
	return false;
}

bool qos_allows_traffic(struct ledger *ledger, uint32_t port)
{
	if (!is_in_use(ledger->plan) || (table_agrees(ledger_table(ledger, &sl2vl_table), port) &&
					 table_agrees(ledger_table(ledger, &vlarb_table), port)))
		return true;
	return failing_age_us(ledger->agenda->failing, ledger->fabric->ports[port].node) >
		       MS(GIVE_WAY_MS) &&
	       !lacks_engine_vls(ledger, port);
}
