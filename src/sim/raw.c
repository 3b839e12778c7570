#include "sim/raw.h"

#include "sim/internal.h"
#include "sim/vports.h"

enum { HOP_POINTER_BYTE = 6, HOP_COUNT_BYTE = 7, MULTICAST_QP = 0xffffff, DATAGRAM_US = 10 };

struct sim_raw {
	struct sim *sim;
	struct sim_raw *next;
	struct sim_client *client; /* holds IsSM, and is the sender that a fault hook sees */
	uint32_t port;
	unsigned function;
	sim_raw_receiver *receive;
	void *context;
};

struct sim_raw *sim_raw_attach(struct sim *sim, uint32_t port, unsigned function,
			       sim_raw_receiver *receive, void *context)
{
	for (const struct sim_raw *other = sim->raw_ports; other; other = other->next)
		if (other->port == port && other->function == function)
			return NULL;

	struct sim_raw *raw = g_new(struct sim_raw, 1);

	*raw = (struct sim_raw){ sim,	 sim->raw_ports, sim_attach(sim, port, NULL, NULL),
				 port,	 function,	 receive,
				 context };
	return sim->raw_ports = raw;
}

void sim_raw_detach(struct sim_raw *raw)
{
	struct sim_raw **link = &raw->sim->raw_ports;

	while (*link != raw)
		link = &(*link)->next;
	*link = raw->next;
	sim_detach(raw->client);
	g_free(raw);
}

const struct sim_vport *sim_raw_vport(const struct sim_raw *raw)
{
	return raw->function ? sim_vport_at(raw->sim, raw->port, raw->function) : NULL;
}

static uint64_t guest_of(const struct sim_raw *raw)
{
	return sim_raw_vport(raw) ? sim_raw_vport(raw)->info.guid : 0;
}

uint64_t sim_raw_guid(const struct sim_raw *raw)
{
	return guest_of(raw) ? guest_of(raw) : sim_alias_guid(raw->sim, raw->port, raw->function);
}

void sim_raw_set_is_sm(struct sim_raw *raw, bool is_sm)
{
	struct transport *transport = sim_transport(raw->client);

	transport->announce(transport, is_sm);
}

/* The guest whose GID the packet bears. The port itself takes whatever is for no guest. */
static const struct sim_raw *find_addressee(const struct sim *sim, const struct flight *flight)
{
	uint64_t guid = flight->destination.has_grh ? wire_get(flight->destination.gid, 64, 64) : 0;
	const struct sim_raw *physical = NULL;

	if (flight->to_guest)
		guid = flight->to_guest;
	for (const struct sim_raw *raw = sim->raw_ports; raw; raw = raw->next) {
		if (raw->port != flight->to)
			continue;
		if (!raw->function)
			physical = raw;
		else if (guid && sim_raw_guid(raw) == guid)
			return raw;
	}
	return flight->to_guest ? NULL : physical;
}

static void hand_to_host(const struct sim_raw *raw, const struct flight *flight)
{
	struct sim_datagram datagram = { .remote = flight->source,
					 .own_qp = flight->qp,
					 .own_lid = flight->destination.lid,
					 .length = flight->length,
					 .data = flight->mad };
	uint8_t smp[MAD_SIZE];

	memcpy(datagram.own_gid, flight->destination.gid, sizeof(datagram.own_gid));
	datagram.remote.q_key = flight->destination.q_key ? flight->destination.q_key : GSI_Q_KEY;
	if (flight->header.mgmt_class == MAD_CLASS_SM_DIRECTED) {
		/* The last step of a directed route is the host's to take. */
		datagram.data = memcpy(smp, flight->mad, MAD_SIZE);
		smp[HOP_POINTER_BYTE] =
			flight->header.status & MAD_STATUS_RETURNING ? 1 : smp[HOP_COUNT_BYTE];
	}
	raw->receive(raw->context, &datagram);
}

bool sim_offer_to_raw_ports(struct sim *sim, const struct flight *flight)
{
	const struct sim_raw *raw = find_addressee(sim, flight);

	if (raw)
		hand_to_host(raw, flight);
	return raw;
}

static struct flight *flight_new(const struct sim_raw *raw, const struct mad_address *to,
				 const uint8_t *data, size_t length)
{
	struct flight *flight = g_malloc(sizeof(*flight) + length);

	*flight = (struct flight){ .from = raw->port,
				   .from_guest = guest_of(raw),
				   .destination = *to,
				   .qp = to->qp,
				   .length = length };
	memcpy(flight->mad, data, length);
	return flight;
}

static void arrive_for_one(struct sim *sim, struct sim_timer *timer)
{
	g_autofree struct flight *flight = (struct flight *)timer;

	sim_offer_to_raw_ports(sim, flight);
}

/* Every host of the port gets a group's packet, except the one that sent it. */
static void arrive_for_all(struct sim *sim, struct sim_timer *timer)
{
	g_autofree struct flight *flight = (struct flight *)timer;

	for (const struct sim_raw *raw = sim->raw_ports; raw; raw = raw->next)
		if (raw->port == flight->to && guest_of(raw) == flight->to_guest &&
		    (raw->port != flight->from || raw->function != flight->destination.gid_index))
			hand_to_host(raw, flight);
}

/* Sends a copy of the flight to the port `to`, if that port shares a P_Key with the sender. */
static void send_copy(struct sim *sim, const struct flight *flight, uint32_t to, uint64_t guest,
		      uint32_t own_qp)
{
	struct flight *copy = g_memdup2(flight, sizeof(*flight) + flight->length);

	copy->to_guest = guest;
	sim_route_accept(sim, copy, &copy->destination, to);
	copy->source.qp = own_qp;
	copy->timer.fire = lid_is_unicast(copy->destination.lid) ? arrive_for_one : arrive_for_all;
	if (copy->to == NO_INDEX)
		g_free(copy);
	else
		sim_timer_start(sim, &copy->timer, sim->now_us + DATAGRAM_US);
}

static void send_data(struct sim_raw *raw, const struct mad_address *to,
		      const struct sim_datagram *datagram)
{
	struct sim *sim = raw->sim;
	g_autofree struct flight *flight = flight_new(raw, to, datagram->data, datagram->length);

	if (sim->ports[raw->port].info.state != LINK_ACTIVE)
		return;
	if (lid_is_unicast(to->lid)) {
		sim_route_by_lid(sim, flight, to);
		if (flight->to != NO_INDEX)
			send_copy(sim, flight, flight->to, 0, datagram->own_qp);
		return;
	}

	g_autoptr(GArray) members = sim_route_multicast(sim, flight);

	g_array_append_val(members, raw->port);
	for (guint i = 0; i < members->len; i++) {
		uint32_t port = g_array_index(members, uint32_t, i);

		send_copy(sim, flight, port, 0, datagram->own_qp);
		for (const struct sim_raw *other = sim->raw_ports; other; other = other->next)
			if (other->port == port && guest_of(other))
				send_copy(sim, flight, port, guest_of(other), datagram->own_qp);
	}
}

/* The rule that a datagram breaks, or NULL. */
static const char *check(const struct sim_raw *raw, const struct sim_datagram *datagram)
{
	const struct mad_address *to = &datagram->remote;

	if (raw->function && !(to->has_grh && to->qp))
		return "a guest has no QP0, and must send with a GRH";
	if (to->qp <= 1 && datagram->length != MAD_SIZE)
		return "a MAD on the cable has 256 bytes";
	if (to->qp <= 1 && is_sm_class(datagram->data[1]) != (to->qp == 0))
		return "SMPs go to QP0, and nothing else does";
	if (!to->qp && datagram->data[HOP_COUNT_BYTE] > SMP_HOPS_MAX)
		return "more than 63 hops";
	if (to->qp > 1 && to->lid >= LID_MULTICAST_MIN && !(to->qp == MULTICAST_QP && to->has_grh))
		return "a multicast packet needs the multicast QP and a GRH";
	return NULL;
}

void sim_raw_send(struct sim_raw *raw, const struct sim_datagram *datagram)
{
	const char *broken = check(raw, datagram);
	struct packet packet = { datagram->remote, false, datagram->length, datagram->data };

	packet.address.gid_index = raw->function;
	if (broken)
		sim_refuse(raw->sim, raw->port, broken);
	else if (packet.address.qp > 1)
		send_data(raw, &packet.address, datagram);
	else
		sim_transmit(raw->sim, raw->client, raw->port, guest_of(raw), &packet, false);
}

bool sim_raw_ask_agent(struct sim_raw *raw, uint8_t smp[MAD_SIZE])
{
	g_autofree struct flight *flight =
		flight_new(raw, &(struct mad_address){ LID_PERMISSIVE }, smp, MAD_SIZE);
	const struct sim_node *node = node_of(raw->sim, raw->port);

	if (raw->function || node->mute || node->unplugged)
		return false;
	flight->to = raw->port;
	mad_header_decode(&flight->header, smp);
	sim_count_mad(raw->sim, &flight->header);

	int status = sim_sm_agent(raw->sim, flight);

	if (status == SIM_NO_REPLY)
		return false;
	flight->header.method = MAD_GET_RESPONSE;
	flight->header.status = status | MAD_STATUS_RETURNING;
	mad_header_encode(&flight->header, flight->mad);
	memcpy(smp, flight->mad, MAD_SIZE);
	return true;
}
