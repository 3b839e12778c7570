/*
 * What NVIDIA's devices add to the management agent: GeneralInfo, the mark of an aggregation node,
 * and as much of adaptive routing as a manager meets when it takes over from NVIDIA's. Packets
 * always take the static port. What a switch does with its ordinary table meanwhile is not public,
 * so each plausible reading is a knob; see enum sim_ar_reading.
 */
#include "sim/internal.h"

enum { AR_GROUP_CAP = 2048 };

/* A manager cannot know beforehand who has these attributes, so asking breaks no rule. */
int sim_answer_general_info(struct sim_request *request)
{
	const struct general_info *general = &request->node->general;

	if (request->is_set)
		return sim_request_refuse(request, "the attribute is read-only");
	if (!general->word0 || request->smp->modifier != GENERAL_INFO_CAPABILITIES)
		return MAD_STATUS_BAD_ATTRIBUTE;
	general_info_encode(general, request->reply);
	return 0;
}

static bool has_adaptive_routing(const struct sim_node *node)
{
	return is_switch(node) && general_info_has(&node->general, GENERAL_CAP_AR_INFO);
}

int sim_answer_ar_info(struct sim_request *request)
{
	struct ar_info shown = request->node->ar;

	if (!has_adaptive_routing(request->node))
		return sim_request_refuse(request, "the device has no adaptive routing");
	if (request->is_set)
		return sim_request_refuse(request, "what such a Set must carry is not public");
	shown.fast_recovery_supported = 1;
	shown.group_cap = AR_GROUP_CAP;
	ar_info_encode(&shown, request->reply);
	return 0;
}

bool sim_enable_adaptive_routing(struct sim *sim, uint32_t index)
{
	struct sim_node *node = sim_node(sim, index);

	if (!has_adaptive_routing(node))
		return false;
	node->ar = (struct ar_info){
		.enabled = 1, .fast_recovery_enabled = 1, .group_top = 1, .sl_mask = UINT16_MAX
	};
	return true;
}

static bool routes_adaptively(const struct sim_node *node)
{
	return node->ar.enabled || node->ar.fast_recovery_enabled;
}

bool sim_lft_is_hidden(const struct sim_node *node)
{
	return routes_adaptively(node) && node->ar_reading == SIM_AR_HIDES_TABLE;
}

void sim_lft_will_be_set(struct sim_node *node)
{
	if (!routes_adaptively(node) || node->ar_reading == SIM_AR_STAYS_ON)
		return;
	node->ar = (struct ar_info){ 0 };
	if (node->ar_reading != SIM_AR_KEEPS_TABLE && node->lft)
		memset(node->lft, LFT_DROP, node->lft_room);
}

bool sim_has_vendor_port_info(const struct sim_node *node)
{
	return node_has_vendor_port_info(&node->info) ||
	       general_info_has(&node->general, GENERAL_CAP_VENDOR_PORT_INFO);
}

bool sim_leads_to_aggregation_node(const struct sim *sim, uint32_t port)
{
	uint32_t peer = sim->ports[port].peer;

	if (peer == NO_INDEX || !is_switch(node_of(sim, port)))
		return false;
	return node_of(sim, peer)->info.device_id == DEVICE_AGGREGATION_NODE ||
	       node_of(sim, peer)->aggregates;
}
