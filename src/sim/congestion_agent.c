/* Congestion control settings. Devices keep them; no traffic is simulated for them to act on. */
#include "sim/internal.h"

static void store_switch_setting(struct cc_switch_setting *held, const uint8_t *data)
{
	struct cc_switch_setting wanted;

	cc_switch_setting_decode(&wanted, data);
	held->control_map = wanted.control_map;
	if (wanted.control_map & CC_SET_VICTIM_MASK)
		memcpy(held->victim_mask, wanted.victim_mask, CC_PORT_MASK_SIZE);
	if (wanted.control_map & CC_SET_CREDIT_MASK)
		memcpy(held->credit_mask, wanted.credit_mask, CC_PORT_MASK_SIZE);
	if (wanted.control_map & CC_SET_THRESHOLD) {
		held->threshold = wanted.threshold;
		held->packet_size = wanted.packet_size;
	}
	if (wanted.control_map & CC_SET_STARVATION) {
		held->starvation_threshold = wanted.starvation_threshold;
		held->starvation_delay = wanted.starvation_delay;
	}
	if (wanted.control_map & CC_SET_MARKING_RATE)
		held->marking_rate = wanted.marking_rate;
}

static void store_adapter_setting(struct cc_ca_setting *held, const uint8_t *data)
{
	struct cc_ca_setting wanted;

	cc_ca_setting_decode(&wanted, data);
	held->port_control = wanted.port_control;
	held->control_map = wanted.control_map;
	for (unsigned sl = 0; sl < SL_COUNT; sl++)
		if (wanted.control_map & BIT(sl))
			memcpy(held->entries + sl * CC_CA_ENTRY_SIZE,
			       wanted.entries + sl * CC_CA_ENTRY_SIZE, CC_CA_ENTRY_SIZE);
}

static int answer(const struct sim_node *node, struct sim_congestion *held, struct cc_mad *mad)
{
	bool is_set = mad->method == MAD_SET;
	bool has_table = !is_switch(node) || node->sw.enhanced_port0;

	if (mad->attribute == CC_ATTR_INFO && !is_set) {
		cc_info_encode(
			&(struct cc_info){ .table_cap = has_table ? SIM_CC_TABLE_BLOCKS : 0 },
			mad->data);
	} else if (mad->attribute == CC_ATTR_SWITCH_SETTING && is_switch(node)) {
		if (is_set)
			store_switch_setting(&held->sw, mad->data);
		cc_switch_setting_encode(&held->sw, mad->data);
	} else if (mad->attribute == CC_ATTR_CA_SETTING && has_table) {
		if (is_set)
			store_adapter_setting(&held->adapter, mad->data);
		cc_ca_setting_encode(&held->adapter, mad->data);
	} else if (mad->attribute == CC_ATTR_TABLE && has_table) {
		if (mad->modifier >= SIM_CC_TABLE_BLOCKS)
			return MAD_STATUS_BAD_VALUE;
		if (is_set)
			cc_block_decode(&held->table[mad->modifier], mad->data);
		cc_block_encode(&held->table[mad->modifier], mad->data);
	} else {
		return MAD_STATUS_BAD_ATTRIBUTE;
	}
	return 0;
}

int sim_congestion_agent(struct sim *sim, struct flight *flight)
{
	struct sim_port *port = &sim->ports[sim_end_port(sim, flight->to)];
	struct cc_mad mad;

	cc_mad_decode(&mad, flight->mad);
	if (mad.class_version != CC_CLASS_VERSION)
		return MAD_STATUS_BAD_VERSION;
	if (!port->congestion)
		port->congestion = g_new0(struct sim_congestion, 1);

	int status = answer(node_of(sim, flight->to), port->congestion, &mad);

	if (status)
		sim_refuse(sim, flight->to,
			   "a congestion attribute or block that the device lacks");
	cc_mad_encode(&mad, flight->mad);
	return status;
}
