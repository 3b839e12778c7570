/*
 * A packet that reaches a device waits in its queue, if the device is slow, and then goes to one of
 * its agents or to a program on its host.
 */
#include "base/rng.h"
#include "sim/internal.h"
#include "wire/vendor.h"

enum { PAYLOAD_BYTE = 64 };

static void spoil(struct sim *sim, struct flight *flight)
{
	struct rng rng = { flight->header.tid ^ sim->now_us };
	size_t size = is_sm_class(flight->header.mgmt_class) ? SMP_DATA_SIZE : CC_DATA_SIZE;

	for (size_t byte = 0; byte < size; byte++)
		flight->mad[PAYLOAD_BYTE + byte] = rng_next(&rng);
}

typedef int agent(struct sim *sim, struct flight *flight);

/* NULL for what the device leaves to its host. */
static agent *find_agent(const struct sim_node *node, const struct mad_header *header)
{
	if (header->method != MAD_GET && header->method != MAD_SET)
		return NULL;
	if (is_sm_class(header->mgmt_class))
		return header->attribute == ATTR_SM_INFO ? NULL : sim_sm_agent;
	if (header->mgmt_class == MAD_CLASS_PERF && !(node->quirks & SIM_NO_PERF_AGENT))
		return sim_perf_agent;
	if (header->mgmt_class == MAD_CLASS_CONGESTION && !(node->quirks & SIM_NO_CONGESTION_AGENT))
		return sim_congestion_agent;
	if (header->mgmt_class == MAD_CLASS_MELLANOX && node->info.vendor_id == VENDOR_NVIDIA)
		return sim_vendor_agent;
	return NULL;
}

/* Returns the status of the reply that the device or its kernel sends, or SIM_NO_REPLY. */
static int handle(struct sim *sim, struct flight *flight)
{
	const struct sim_node *node = node_of(sim, flight->to);
	const struct sim_fault *fault = &flight->fault;
	uint8_t method = flight->header.method;
	bool expects_reply = method == MAD_GET || method == MAD_SET;
	agent *answer = find_agent(node, &flight->header);

	if (node->unplugged || (node->mute && !is_response(method)))
		return SIM_NO_REPLY;
	if (fault->bad_status && expects_reply) {
		if (answer && fault->apply_anyway)
			answer(sim, flight);
		spoil(sim, flight);
		return fault->bad_status;
	}
	if (answer)
		return answer(sim, flight);
	if (sim_offer_to_clients(sim, flight))
		return SIM_NO_REPLY;
	if (method == MAD_TRAP_REPRESS && is_sm_class(flight->header.mgmt_class))
		return sim_sm_agent(sim, flight);
	if (sim_offer_to_raw_ports(sim, flight))
		return SIM_NO_REPLY;
	return expects_reply ? MAD_STATUS_BAD_ATTRIBUTE : SIM_NO_REPLY;
}

static void serve(struct sim *sim, struct flight *flight)
{
	int status = handle(sim, flight);

	if (status == SIM_NO_REPLY)
		g_free(flight);
	else
		sim_reply(sim, flight, status);
}

static void leave_queue(struct sim *sim, struct sim_timer *timer)
{
	struct flight *flight = (struct flight *)timer;

	node_of(sim, flight->to)->queued--;
	serve(sim, flight);
}

void sim_arrive(struct sim *sim, struct sim_timer *timer)
{
	struct flight *flight = (struct flight *)timer;
	struct sim_node *node = node_of(sim, flight->to);
	bool is_local = flight->from == flight->to;

	if (!is_local && sim->ports[flight->to].info.state == LINK_DOWN) {
		g_free(flight);
	} else if (!node->service_us || find_agent(node, &flight->header) != sim_sm_agent) {
		serve(sim, flight);
	} else if (node->vl15_slots && node->queued >= node->vl15_slots) {
		sim->stats.vl15_drops++;
		sim_counter_add(sim, flight->to, COUNTER_VL15_DROPPED);
		g_free(flight);
	} else {
		node->queued++;
		node->busy_until_us = MAX(node->busy_until_us, sim->now_us) + node->service_us;
		timer->fire = leave_queue;
		sim_timer_start(sim, timer, node->busy_until_us);
	}
}
