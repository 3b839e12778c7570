/* A packet's life on the wire: faults, delay, a slow device's queue, and the agent's reply. */
#include "base/rng.h"
#include "sim/internal.h"

enum { LAUNCH_US = 4, HOP_US = 1, PAYLOAD_BYTE = 64 };

static void arrive(struct sim *sim, struct sim_timer *timer);

static unsigned route(struct sim *sim, struct flight *flight, const struct mad_address *address)
{
	flight->qp = address->qp;
	if (node_of(sim, flight->from)->unplugged) {
		flight->to = NO_INDEX;
		return 0;
	}
	if (flight->header.mgmt_class == MAD_CLASS_SM_DIRECTED)
		return sim_route_directed(sim, flight);
	return sim_route_by_lid(sim, flight, address);
}

/* Takes over the flight. */
static void launch(struct sim *sim, struct flight *flight, uint64_t at_us, bool twice)
{
	flight->timer = (struct sim_timer){ arrive };

	struct flight *copy = twice ? g_memdup2(flight, sizeof(*flight) + flight->length) : NULL;

	sim_timer_start(sim, &flight->timer, at_us);
	if (copy)
		sim_timer_start(sim, &copy->timer, at_us);
}

int sim_transmit(struct sim *sim, struct sim_client *client, uint32_t from,
		 const struct packet *packet, bool is_retry)
{
	struct flight *flight = g_malloc(sizeof(*flight) + packet->length);

	*flight = (struct flight){ .from = from, .length = packet->length };
	memcpy(flight->mad, packet->mad, packet->length);
	mad_header_decode(&flight->header, flight->mad);

	unsigned hops = route(sim, flight, &packet->address);

	if (sim->hook)
		flight->fault =
			sim->hook(sim->hook_context,
				  &(struct sim_transit){ client, flight->header, packet->mad, from,
							 flight->to, is_retry });

	struct sim_fault fault = flight->fault;
	uint64_t at_us = sim->now_us + LAUNCH_US + HOP_US * hops + fault.delay_us;

	if (client && !fault.send_error)
		sim_count_mad(sim, &flight->header);
	if (fault.send_error || fault.lose || flight->to == NO_INDEX) {
		g_free(flight);
		return fault.send_error;
	}
	if (client && !is_response(flight->header.method)) {
		struct sim_node *node = node_of(sim, flight->to);

		at_us = node->last_arrival_us = MAX(at_us, node->last_arrival_us);
	}
	launch(sim, flight, at_us, fault.duplicate);
	return 0;
}

static void spoil(struct sim *sim, struct flight *flight)
{
	struct rng rng = { flight->header.tid ^ sim->now_us };
	size_t size = is_sm_class(flight->header.mgmt_class) ? SMP_DATA_SIZE : CC_DATA_SIZE;

	for (size_t byte = 0; byte < size; byte++)
		flight->mad[PAYLOAD_BYTE + byte] = rng_next(&rng);
}

/* Takes over the flight, and sends it back as its own reply. */
static void reply(struct sim *sim, struct flight *flight, uint16_t status)
{
	struct mad_header *header = &flight->header;
	struct mad_address back = flight->source;
	struct sim_fault fault = flight->fault;
	uint32_t asker = flight->from, agent_qp = flight->qp;
	unsigned hops = header->hop_count;

	header->method = MAD_GET_RESPONSE;
	header->status = status;
	flight->from = sim_end_port(sim, flight->to);
	if (header->mgmt_class == MAD_CLASS_SM_DIRECTED) {
		/* It goes back over the links it came by, ahead of any change that it caused. */
		header->status |= MAD_STATUS_RETURNING;
		header->hop_pointer = 0;
		flight->to = asker;
	} else {
		hops = route(sim, flight, &back);
		flight->source.qp = agent_qp;
	}
	mad_header_encode(header, flight->mad);
	if (flight->to == NO_INDEX || fault.lose_reply)
		g_free(flight);
	else
		launch(sim, flight, sim->now_us + LAUNCH_US + HOP_US * hops + fault.reply_delay_us,
		       fault.duplicate_reply);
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
	return expects_reply ? MAD_STATUS_BAD_ATTRIBUTE : SIM_NO_REPLY;
}

static void serve(struct sim *sim, struct flight *flight)
{
	int status = handle(sim, flight);

	if (status == SIM_NO_REPLY)
		g_free(flight);
	else
		reply(sim, flight, status);
}

static void leave_queue(struct sim *sim, struct sim_timer *timer)
{
	struct flight *flight = (struct flight *)timer;

	node_of(sim, flight->to)->queued--;
	serve(sim, flight);
}

static void arrive(struct sim *sim, struct sim_timer *timer)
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
