/*
 * This is a device's subnet management agent. It checks the M_Key, answers the attributes of a
 * whole node, and passes the others on.
 */
#include "sim/internal.h"
#include "wire/fec.h"

enum { SMP_DATA_BYTE = 64 };

static int unsupported(struct sim_request *request)
{
	sim_request_refuse(request, "the device does not have that");
	return MAD_STATUS_BAD_ATTRIBUTE;
}

static int answer_node_info(struct sim_request *request)
{
	struct node_info info = request->node->info;

	info.port_guid = request->sim->ports[request->target].guid;
	info.local_port = request->sim->ports[request->arrival].number;
	node_info_encode(&info, request->reply);
	return 0;
}

static int answer_description(struct sim_request *request)
{
	memcpy(request->reply, request->node->description, strlen(request->node->description));
	return 0;
}

static const char *check_switch_info(const struct sim_request *request,
				     const struct switch_info *wanted)
{
	const struct sim_node *node = request->node;

	if (wanted->lft_top >= node->sw.lft_cap)
		return "LinearFDBTop is beyond the table";
	if (!wanted->mft_top)
		return NULL;
	if (!(request->sim->ports[node->first_port].info.capabilities & CAP_MULTICAST_TOP) ||
	    node->quirks & SIM_REFUSES_MFT_TOP)
		return "the switch takes no MulticastFDBTop";
	if (wanted->mft_top < LID_UNICAST_MAX ||
	    wanted->mft_top >= LID_MULTICAST_MIN + node->sw.mft_cap)
		return "MulticastFDBTop is outside the table";
	return NULL;
}

static int answer_switch_info(struct sim_request *request)
{
	struct switch_info *held = &request->node->sw;
	struct switch_info wanted;

	if (request->is_set) {
		switch_info_decode(&wanted, request->smp->data);

		const char *broken = check_switch_info(request, &wanted);

		if (broken)
			return sim_request_refuse(request, broken);
		held->lft_top = wanted.lft_top;
		held->default_port = wanted.default_port;
		held->multicast_primary = wanted.multicast_primary;
		held->multicast_not_primary = wanted.multicast_not_primary;
		held->life_time = wanted.life_time;
		held->port_state_change &= !wanted.port_state_change;
		if (!(request->node->quirks & SIM_FORGETS_FIELDS))
			held->mft_top = wanted.mft_top;
	}
	switch_info_encode(held, request->reply);
	return 0;
}

static int answer_port_states(struct sim_request *request)
{
	const struct sim_node *node = request->node;
	const struct sim_port *ports = &request->sim->ports[node->first_port];
	uint64_t first = (uint64_t)request->smp->modifier * PORT_STATE_BLOCK_PORTS;

	if (request->is_set || !is_switch(node) ||
	    !(ports[0].info.capabilities2 & CAP2_PORT_STATE_TABLE))
		return unsupported(request);
	if (first > node->info.port_count)
		return sim_request_refuse(request, "the block is beyond the table");
	for (unsigned number = first;
	     number <= node->info.port_count && number < first + PORT_STATE_BLOCK_PORTS; number++)
		port_state_put(request->reply, number, ports[number].info.state);
	return 0;
}

static int answer(struct sim_request *request)
{
	bool on_switch = is_switch(request->node);

	switch (request->smp->attribute) {
	case ATTR_NODE_INFO:
		return request->is_set ? unsupported(request) : answer_node_info(request);
	case ATTR_NODE_DESCRIPTION:
		return request->is_set ? unsupported(request) : answer_description(request);
	case ATTR_SWITCH_INFO:
		return on_switch ? answer_switch_info(request) : unsupported(request);
	case ATTR_LFT:
		return on_switch ? sim_answer_lft(request) : unsupported(request);
	case ATTR_MFT:
		return on_switch ? sim_answer_mft(request) : unsupported(request);
	case ATTR_PORT_INFO:
		return sim_answer_port_info(request);
	case ATTR_VENDOR_PORT_INFO:
		return sim_has_vendor_port_info(request->node)
			       ? sim_answer_vendor_port_info(request)
			       : unsupported(request);
	case ATTR_PORT_STATE_TABLE:
		return answer_port_states(request);
	case ATTR_GENERAL_INFO:
		return sim_answer_general_info(request);
	case ATTR_AR_INFO:
		return sim_answer_ar_info(request);
	case ATTR_PORT_INFO_EXTENDED:
		return request->sim->ports[request->target].info.capabilities2 &
				       CAP2_PORT_INFO_EXTENDED
			       ? sim_answer_port_info_extended(request)
			       : unsupported(request);
	case ATTR_VIRTUALIZATION_INFO:
	case ATTR_VPORT_INFO:
	case ATTR_VNODE_INFO:
	case ATTR_VPORT_STATE:
	case ATTR_VNODE_DESCRIPTION:
	case ATTR_VPORT_PKEY_TABLE:
		return sim_answer_vports(request);
	case ATTR_GUID_INFO:
		return sim_answer_guids(request);
	case ATTR_PKEY_TABLE:
		return sim_answer_pkeys(request);
	case ATTR_SL2VL:
		return request->sim->ports[request->target].info.capabilities & CAP_SL_MAPPING
			       ? sim_answer_sl2vl(request)
			       : unsupported(request);
	case ATTR_VL_ARBITRATION:
		return sim_answer_vlarb(request);
	default:
		return unsupported(request);
	}
}

static bool knows_key(const struct port_info *info, const struct smp *smp)
{
	return !info->m_key || info->m_key == smp->m_key;
}

bool sim_check_key(struct sim *sim, uint32_t port, const struct smp *smp)
{
	struct sim_port *guard = &sim->ports[port];
	struct port_info *info = &guard->info;

	if (guard->lease_end_us && sim->now_us >= guard->lease_end_us) {
		guard->lease_end_us = 0;
		info->m_key_protection = 0;
	}
	if (knows_key(info, smp)) {
		guard->lease_end_us = 0;
		return true;
	}
	if (smp->method == MAD_GET && info->m_key_protection < 2)
		return true;
	sim->stats.key_violations++;
	info->m_key_violations += info->m_key_violations < UINT16_MAX;
	if (!guard->lease_end_us && info->m_key_lease_s)
		guard->lease_end_us = sim->now_us + SECONDS(info->m_key_lease_s);
	sim_send_trap(sim, port, TRAP_BAD_M_KEY);
	return false;
}

int sim_sm_agent(struct sim *sim, struct flight *flight)
{
	struct smp smp;

	smp_decode(&smp, flight->mad);

	struct sim_request request = { .sim = sim,
				       .node = node_of(sim, flight->to),
				       .arrival = flight->to,
				       .target = sim_end_port(sim, flight->to),
				       .is_set = smp.method == MAD_SET,
				       .smp = &smp,
				       .reply = flight->mad + SMP_DATA_BYTE };

	if (!sim_check_key(sim, request.target, &smp))
		return SIM_NO_REPLY;
	request.knows_key = knows_key(&sim->ports[request.target].info, &smp);
	if (smp.method == MAD_TRAP_REPRESS) {
		sim_trap_repress(sim, request.target, smp.tid);
		return SIM_NO_REPLY;
	}
	if (smp.base_version != MAD_BASE_VERSION || smp.class_version != SMP_CLASS_VERSION) {
		sim_request_refuse(&request, "unknown version");
		return MAD_STATUS_BAD_VERSION;
	}
	memset(request.reply, 0, SMP_DATA_SIZE);

	int status = answer(&request);

	if (request.is_set && sim->observer)
		sim->observer(
			sim->observer_context,
			&(struct sim_write){ flight->from, request.target, MAX(status, 0), &smp });
	return status;
}
