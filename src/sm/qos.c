#include "sm/qos.h"

#include "config/qos_tables.h"
#include "plan/links.h"
#include "sm/core.h"
#include "sm/install.h"
#include "sm/trouble.h"

enum { INPUT_WORDS = 256 / 64, GIVE_WAY_MS = 1000 };

static const struct vl_plan *engine_lanes(const struct sm *sm)
{
	const struct routes *routes = install_plan(sm);

	return routes ? routes->vls : NULL;
}

static bool is_in_use(const struct sm *sm)
{
	return sm->config->qos || engine_lanes(sm);
}

static bool needs_work(const struct sm *sm, uint32_t port)
{
	return sm->ports[port].qos_serial != sm->plan_serial && port_is_ready(sm, port) &&
	       !fabric_is_base_port0(sm->fabric, port) &&
	       (port_at(sm, port)->peer != NO_INDEX || !port_at(sm, port)->number);
}

static unsigned lanes_code(const struct sm *sm, uint32_t port)
{
	unsigned current = port_at(sm, port)->info.operational_vls;

	return port_at(sm, port)->number ? link_plan_vls(sm->fabric, sm->config, port)
					 : CLAMP(current, 1, 5);
}

static enum qos_port_type type_of(const struct sm *sm, uint32_t port)
{
	return qos_port_type(fabric_node_of(sm->fabric, port)->info.type,
			     port_at(sm, port)->number);
}

static unsigned input_count(const struct sm *sm, uint32_t node)
{
	return is_switch(sm, node) ? port_slots(sm, node) : 1;
}

static bool maps_sls(const struct sm *sm, uint32_t port)
{
	uint32_t node = port_at(sm, port)->node;

	return port_at(sm, fabric_end_port(sm->fabric, port))->info.capabilities & CAP_SL_MAPPING &&
	       (!engine_lanes(sm) || !is_switch(sm, node) || install_row(sm, node, NULL));
}

static uint64_t wanted_sl2vl(const struct sm *sm, uint32_t port, unsigned input)
{
	const struct vl_plan *lanes = engine_lanes(sm);

	if (!lanes)
		return qos_sl2vl(sm->config, type_of(sm, port), lanes_code(sm, port));

	uint64_t table =
		lanes->sl2vl(lanes, install_plan(sm)->graph, fabric_node_of(sm->fabric, port)->sw,
			     input, port_at(sm, port)->number);
	unsigned operational = vl_code_lanes(lanes_code(sm, port));

	/* The former master may have used more lanes, which must stay apart until its SLs go. */
	if (install_inherits_lanes(sm) && port_is_trunk(sm, port) &&
	    port_at(sm, port)->info.state == LINK_ACTIVE)
		for (unsigned sl = lanes->count; sl < operational; sl++)
			if (!(lanes->used_sls & BIT(sl)))
				table = sl2vl_with_lane(table, sl, sl);
	/*
	 * Links to end ports may share lanes. A trunk lacks one only if it lost it after the routes
	 * were made; sharing there could deadlock, so those SLs are dropped until there are new
	 * ones.
	 */
	for (unsigned sl = 0; sl < SL_COUNT; sl++) {
		unsigned lane = sl2vl_lane(table, sl);

		if (lane >= operational && lane != VL_MANAGEMENT)
			table = sl2vl_with_lane(table, sl,
						port_is_trunk(sm, port) ? VL_MANAGEMENT
									: lane % operational);
	}
	return table;
}

static bool holds_sl2vl(const struct sm *sm, uint32_t port, unsigned input)
{
	const uint64_t *known = sm->ports[port].sl2vl_known;

	return known && bit_get(known, input) &&
	       fabric_sl2vl(sm->fabric, port, input) == wanted_sl2vl(sm, port, input);
}

static struct fabric_qos *tables_of(struct sm *sm, uint32_t port)
{
	if (!port_at(sm, port)->qos)
		port_at(sm, port)->qos = g_new0(struct fabric_qos, 1);
	return port_at(sm, port)->qos;
}

/* One table stands for all inputs until two of them differ. */
static bool record_sl2vl(struct sm *sm, const struct step *step, G_GNUC_UNUSED const uint8_t *data)
{
	struct port_state *state = &sm->ports[step->port];
	struct fabric_qos *qos = tables_of(sm, step->port);
	unsigned inputs = input_count(sm, port_at(sm, step->port)->node);
	uint64_t table = sl2vl_decode(step->request.data);
	bool all = step->request.modifier & SL2VL_ALL_INPUTS;

	if (!state->sl2vl_known || all || inputs == 1) {
		g_clear_pointer(&qos->sl2vl_by_input, g_free);
		qos->sl2vl = table;
	} else if (table != qos->sl2vl && !qos->sl2vl_by_input) {
		qos->sl2vl_by_input = g_new(uint64_t, inputs);
		for (unsigned input = 0; input < inputs; input++)
			qos->sl2vl_by_input[input] = qos->sl2vl;
	}
	if (qos->sl2vl_by_input)
		qos->sl2vl_by_input[step->index] = table;
	if (!state->sl2vl_known)
		state->sl2vl_known = g_new0(uint64_t, INPUT_WORDS);
	for (unsigned input = step->index; input < (all ? inputs : step->index + 1); input++)
		bit_put(state->sl2vl_known, input, true);
	return true;
}

static void forget_sl2vl(struct sm *sm, const struct step *step)
{
	struct port_state *state = &sm->ports[step->port];

	state->qos_serial = 0;
	if (step->request.modifier & SL2VL_ALL_INPUTS)
		g_clear_pointer(&state->sl2vl_known, g_free);
	else if (state->sl2vl_known)
		bit_put(state->sl2vl_known, step->index, false);
}

static bool takes_wildcard(const struct sm *sm, uint32_t node)
{
	return is_switch(sm, node) && sm->config->use_optimized_slvl && !engine_lanes(sm) &&
	       switch_info_at(sm, node)->optimized_sl2vl & 1;
}

static uint32_t count_sl2vl(const struct sm *sm, uint32_t node)
{
	return is_in_use(sm) ? port_slots(sm, node) * input_count(sm, node) : 0;
}

static bool holds_all_sl2vl(const struct sm *sm, uint32_t port)
{
	for (unsigned input = 0; input < input_count(sm, port_at(sm, port)->node); input++)
		if (!holds_sl2vl(sm, port, input))
			return false;
	return true;
}

static bool next_sl2vl(struct sm *sm, uint32_t node, uint32_t index, struct step *step)
{
	static const struct step_kind one = { MAD_SET, ATTR_SL2VL, record_sl2vl, forget_sl2vl };
	static const struct step_kind all = { MAD_SET, ATTR_SL2VL, record_sl2vl, forget_sl2vl,
					      .slow = true };
	unsigned output = index / input_count(sm, node), input = index % input_count(sm, node);
	uint32_t port = port_of(sm, node, output);
	bool wildcard = takes_wildcard(sm, node);

	if (!needs_work(sm, port) || !maps_sls(sm, port) ||
	    (wildcard ? input || holds_all_sl2vl(sm, port) : holds_sl2vl(sm, port, input)))
		return false;
	step->kind = wildcard ? &all : &one;
	step->port = port;
	step->index = input;
	if (is_switch(sm, node))
		step->request.modifier = output | (wildcard ? SL2VL_ALL_INPUTS : input << 8);
	sl2vl_encode(wanted_sl2vl(sm, port, input), step->request.data);
	return true;
}

/* Fills in the block and returns true if the port has it and does not hold it yet. */
static bool lacks_vlarb(const struct sm *sm, uint32_t port, unsigned index,
			struct vlarb_block *block)
{
	const struct fabric_port *observed = port_at(sm, port);

	if (observed->info.vl_cap <= 1 ||
	    !qos_vlarb(sm->config, type_of(sm, port), lanes_code(sm, port),
		       observed->info.vlarb_low_cap, observed->info.vlarb_high_cap, index + 1,
		       block))
		return false;
	return !(sm->ports[port].vlarb_known & BIT(index)) ||
	       memcmp(&observed->qos->vlarb[index], block, sizeof(*block)) != 0;
}

static bool record_vlarb(struct sm *sm, const struct step *step, G_GNUC_UNUSED const uint8_t *data)
{
	memcpy(&tables_of(sm, step->port)->vlarb[step->index], step->request.data, SMP_DATA_SIZE);
	sm->ports[step->port].vlarb_known |= BIT(step->index);
	return true;
}

static void forget_vlarb(struct sm *sm, const struct step *step)
{
	sm->ports[step->port].vlarb_known &= ~BIT(step->index);
	sm->ports[step->port].qos_serial = 0;
}

static uint32_t count_vlarb(const struct sm *sm, uint32_t node)
{
	return is_in_use(sm) ? port_slots(sm, node) * VLARB_BLOCKS : 0;
}

static bool next_vlarb(struct sm *sm, uint32_t node, uint32_t index, struct step *step)
{
	static const struct step_kind kind = { MAD_SET, ATTR_VL_ARBITRATION, record_vlarb,
					       forget_vlarb };
	struct vlarb_block block = { 0 };

	step->kind = &kind;
	step->port = port_of(sm, node, index / VLARB_BLOCKS);
	step->index = index % VLARB_BLOCKS;
	step->request.modifier = (step->index + 1) << 16 | index / VLARB_BLOCKS;
	if (!needs_work(sm, step->port) || !lacks_vlarb(sm, step->port, step->index, &block))
		return false;
	memcpy(step->request.data, &block, sizeof(block));
	return true;
}

static void review_tables(struct sm *sm, uint32_t node)
{
	for (unsigned number = 0; is_in_use(sm) && number < port_slots(sm, node); number++) {
		uint32_t port = port_of(sm, node, number);
		bool done =
			needs_work(sm, port) && (!maps_sls(sm, port) || holds_all_sl2vl(sm, port));

		for (unsigned index = 0; done && index < VLARB_BLOCKS; index++)
			done = !lacks_vlarb(sm, port, index, &(struct vlarb_block){ 0 });
		if (done)
			sm->ports[port].qos_serial = sm->plan_serial;
	}
}

bool qos_lanes_lag(const struct sm *sm, uint32_t node)
{
	for (unsigned number = 1; engine_lanes(sm) && number < port_slots(sm, node); number++) {
		uint32_t port = port_of(sm, node, number);

		if (port_is_trunk(sm, port) && port_at(sm, port)->info.state == LINK_ACTIVE &&
		    sm->ports[port].qos_serial != sm->plan_serial && maps_sls(sm, port) &&
		    !holds_all_sl2vl(sm, port))
			return true;
	}
	return false;
}

bool qos_allows_traffic(const struct sm *sm, uint32_t port)
{
	if (!is_in_use(sm) || sm->ports[port].qos_serial == sm->plan_serial)
		return true;
	return trouble_age_us(sm, port_at(sm, port)->node) > MS(GIVE_WAY_MS) &&
	       (!engine_lanes(sm) || !port_is_trunk(sm, port) || holds_all_sl2vl(sm, port));
}

const struct source sl2vl_source = { count_sl2vl, next_sl2vl };
const struct source vlarb_source = { count_vlarb, next_vlarb, review_tables };
