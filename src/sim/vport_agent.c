/*
 * Answers the attributes of virtual ports, by the reading that the device was given. A manager has
 * to try which reading holds, so a refusal that only follows from one is not counted as a broken
 * rule.
 */
#include "sim/internal.h"
#include "sim/vports.h"

static int answer_virtualization(struct sim_request *request, struct sim_vports *all)
{
	unsigned reading = request->node->vport_reading;
	struct virtualization_info wanted;

	virtualization_info_decode(&wanted, request->smp->data);
	if (request->is_set) {
		if (all->enabled && !wanted.enabled)
			sim_vports_reset(request->sim, request->target, false);
		all->enabled = wanted.enabled;
		request->sim->stats.guest_reregistrations += wanted.reregister;
		if (reading & SIM_VPORT_ZERO_CLEARS)
			all->changed = wanted.state_change;
		else if (!(reading & (SIM_VPORT_READ_CLEARS | SIM_VPORT_NOTHING_CLEARS)))
			all->changed &= !wanted.state_change;
	}
	virtualization_info_encode(
		&(struct virtualization_info){ .vport_cap = SIM_VPORT_CAP,
					       .index_top = all->by_index->len - 1,
					       .enabled = all->enabled,
					       .state_change = all->changed },
		request->reply);
	if (!request->is_set && reading & SIM_VPORT_READ_CLEARS)
		all->changed = false;
	return 0;
}

static int answer_states(struct sim_request *request, unsigned block)
{
	if (block > SIM_VPORT_CAP / PORT_STATE_BLOCK_PORTS)
		return MAD_STATUS_BAD_VALUE;
	for (unsigned i = 0; i < PORT_STATE_BLOCK_PORTS; i++) {
		const struct sim_vport *vport = sim_vport_at(request->sim, request->target,
							     block * PORT_STATE_BLOCK_PORTS + i);

		port_state_put(request->reply, i, vport ? vport->info.state : LINK_DOWN);
	}
	return 0;
}

static int set_info(struct sim_request *request, struct sim_vport *vport)
{
	unsigned reading = request->node->vport_reading;
	struct vport_info wanted;

	vport_info_decode(&wanted, request->smp->data);
	if (wanted.state && wanted.state != LINK_ARMED && wanted.state != LINK_ACTIVE)
		return sim_request_refuse(request, "only Armed and Active can be set");
	if (wanted.lid > LID_UNICAST_MAX)
		return sim_request_refuse(request, "the LID is not a unicast one");

	/* The rest can befall any manager, since a guest may restart or a link retrain meanwhile.
	 */
	if (wanted.state == LINK_ARMED &&
	    (reading & SIM_VPORT_REFUSES_ARMED || vport->info.state != LINK_INIT))
		return MAD_STATUS_BAD_VALUE;
	if (wanted.state == LINK_ACTIVE &&
	    (request->sim->ports[request->target].info.state != LINK_ACTIVE ||
	     (reading & SIM_VPORT_NEEDS_ARMED && vport->info.state == LINK_INIT)))
		return MAD_STATUS_BAD_VALUE;
	if (vport->index && vport->info.lid_required)
		vport->info.lid = wanted.lid;
	if (wanted.state && !(wanted.state == LINK_ACTIVE && reading & SIM_VPORT_NEVER_ACTIVE))
		vport->info.state = wanted.state;
	return 0;
}

static int answer_info(struct sim_request *request, struct sim_vport *vport)
{
	const struct sim_port *port = &request->sim->ports[request->target];
	int status = request->is_set ? set_info(request, vport) : 0;
	struct vport_info shown = vport->info;

	if (!vport->index) {
		shown.guid = port->guid;
		shown.lid = port->info.lid;
	}
	vport_info_encode(&shown, request->reply);
	return status;
}

static int answer_node(struct sim_request *request, const struct sim_vport *vport)
{
	const struct node_info *node = &request->node->info;
	struct vnode_info info = { SIM_VPORT_PKEYS, 1, 1, vport->info.guid };

	if (!vport->index)
		info = (struct vnode_info){ MIN(node->partition_cap, SIM_VPORT_PKEYS),
					    request->sim->ports[vport->port].number,
					    node->port_count, node->node_guid };
	vnode_info_encode(&info, request->reply);
	return 0;
}

static int answer_pkeys(struct sim_request *request, struct sim_vport *vport, unsigned block)
{
	if (!vport->index && !(request->node->vport_reading & SIM_VPORT_OWN_TABLE)) {
		struct smp smp = *request->smp;
		struct sim_request physical = *request;

		smp.modifier = block;
		physical.smp = &smp;
		return sim_answer_pkeys(&physical);
	}
	if (block >= SIM_VPORT_PKEYS / PKEY_BLOCK_KEYS)
		return MAD_STATUS_BAD_VALUE;
	if (request->is_set)
		word_block_decode(vport->pkeys + block * PKEY_BLOCK_KEYS, request->smp->data);
	word_block_encode(vport->pkeys + block * PKEY_BLOCK_KEYS, request->reply);
	return 0;
}

static int answer_indexed(struct sim_request *request, unsigned index, unsigned block)
{
	struct sim_vport *vport = sim_vport_at(request->sim, request->target, index);
	uint16_t attribute = request->smp->attribute;

	if (!vport && index <= SIM_VPORT_CAP && attribute == ATTR_VPORT_INFO && !request->is_set) {
		vport_info_encode(&(struct vport_info){ .state = LINK_DOWN }, request->reply);
		return 0;
	}
	if (!vport)
		return MAD_STATUS_BAD_VALUE;
	if (attribute == ATTR_VPORT_INFO)
		return answer_info(request, vport);
	if (attribute == ATTR_VNODE_INFO)
		return answer_node(request, vport);
	if (attribute == ATTR_VPORT_PKEY_TABLE)
		return answer_pkeys(request, vport, block);

	const char *text = index ? vport->description : request->node->description;

	memcpy(request->reply, text, strlen(text));
	return 0;
}

int sim_answer_vports(struct sim_request *request)
{
	if (!sim_has_vports(request->sim, request->target))
		return MAD_STATUS_BAD_ATTRIBUTE;

	struct sim_vports *all = sim_vports_of(request->sim, request->target);
	unsigned reading = request->node->vport_reading, attribute = request->smp->attribute;
	uint32_t modifier = request->smp->modifier;
	unsigned index = modifier >> 16, block = modifier & 0xffff;

	if (reading & SIM_VPORT_INDEX_LOW) {
		index = modifier & 0xffff;
		block = modifier >> 16;
	} else if (reading & SIM_VPORT_INDEX_ELSEWHERE) {
		index = modifier >> 8 & 0xff;
		block = modifier & 0xff;
	}
	if (reading & SIM_VPORT_IGNORES_BLOCK)
		block = 0;

	if (attribute == ATTR_VIRTUALIZATION_INFO)
		return answer_virtualization(request, all);
	if (request->is_set && attribute != ATTR_VPORT_INFO && attribute != ATTR_VPORT_PKEY_TABLE)
		return sim_request_refuse(request, "the attribute is read-only");
	if (!all->enabled && (request->is_set || reading & SIM_VPORT_HIDDEN_WHILE_OFF))
		return MAD_STATUS_BAD_VALUE;
	return attribute == ATTR_VPORT_STATE ? answer_states(request, block)
					     : answer_indexed(request, index, block);
}
