/*
 * Puts requests and replies on the wire, with the delay of their route and any fault that a test
 * chose.
 */
#include "sim/internal.h"

enum { LAUNCH_US = 4, HOP_US = 1 };

static unsigned route(struct sim *sim, struct flight *flight, const struct mad_address *address)
{
	flight->destination = *address;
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
	flight->timer = (struct sim_timer){ sim->arrive };

	struct flight *copy = twice ? g_memdup2(flight, sizeof(*flight) + flight->length) : NULL;

	sim_timer_start(sim, &flight->timer, at_us);
	if (copy)
		sim_timer_start(sim, &copy->timer, at_us);
}

int sim_transmit(struct sim *sim, struct sim_client *client, uint32_t from, uint64_t guest,
		 const struct packet *packet, bool is_retry)
{
	struct flight *flight = g_malloc(sizeof(*flight) + packet->length);

	*flight = (struct flight){ .from = from, .from_guest = guest, .length = packet->length };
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

void sim_reply(struct sim *sim, struct flight *flight, uint16_t status)
{
	struct mad_header *header = &flight->header;
	struct mad_address back = flight->source;
	struct sim_fault fault = flight->fault;
	uint32_t asker = flight->from, agent_qp = flight->qp;
	unsigned hops = header->hop_count;

	header->method = MAD_GET_RESPONSE;
	header->status = status;
	flight->from = sim_end_port(sim, flight->to);
	flight->from_guest = flight->to_guest;
	flight->to_guest = 0;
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
