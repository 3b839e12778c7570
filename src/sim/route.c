/* Follows a packet through the fabric, by its directed route or by the programmed tables. */
#include "sim/internal.h"
#include "sim/vports.h"

enum { HOP_POINTER_BYTE = 6, INITIAL_PATH_BYTE = 128, RETURN_PATH_BYTE = 192 };

/* The port across the link that leaves `at`'s node by `number`; NO_INDEX if there is no link. */
static uint32_t cross(const struct sim *sim, uint32_t at, unsigned number)
{
	const struct sim_node *node = node_of(sim, at);

	if (number < 1 || number > node->info.port_count)
		return NO_INDEX;

	const struct sim_port *out = &sim->ports[node->first_port + number];

	return out->info.state == LINK_DOWN ? NO_INDEX : out->peer;
}

unsigned sim_route_directed(struct sim *sim, struct flight *flight)
{
	bool returning = flight->header.status & MAD_STATUS_RETURNING;
	unsigned hops = flight->header.hop_count;
	uint8_t *initial = flight->mad + INITIAL_PATH_BYTE, *back = flight->mad + RETURN_PATH_BYTE;
	uint32_t at = flight->from;

	for (unsigned hop = 1; hop <= hops && at != NO_INDEX; hop++) {
		if (hop > 1 && !is_switch(node_of(sim, at)))
			at = NO_INDEX;
		else
			at = cross(sim, at, returning ? back[hops + 1 - hop] : initial[hop]);
		if (at != NO_INDEX && !returning)
			back[hop] = sim->ports[at].number;
	}
	flight->mad[HOP_POINTER_BYTE] = flight->header.hop_pointer = returning ? 0 : hops + 1;
	flight->source = (struct mad_address){ .lid = LID_PERMISSIVE };
	flight->to = at;
	return hops;
}

/* An SMP ignores partitions and VLs, and passes over a link in any state but Down. */
struct journey {
	bool is_smp;
	uint16_t lid, pkey;
	uint8_t sl;
};

static bool owns_lid(const struct sim *sim, uint32_t port, uint16_t lid)
{
	const struct port_info *info = &sim->ports[port].info;

	return (info->lid && lid >> info->lmc == info->lid >> info->lmc) ||
	       sim_guest_with_lid(sim, port, lid);
}

/* The index of an entry that may talk with `pkey`, a full member for choice; -1 if none may. */
static int match_key(const uint16_t *keys, unsigned count, uint16_t pkey)
{
	int limited = -1;

	for (unsigned index = 0; index < count; index++) {
		if ((keys[index] ^ pkey) & PKEY_DEFAULT)
			continue;
		if (keys[index] & PKEY_FULL)
			return (int)index;
		if (pkey & PKEY_FULL && limited < 0)
			limited = (int)index;
	}
	return limited;
}

static int match_pkey(const struct sim *sim, uint32_t port, uint16_t pkey)
{
	const struct sim_port *held = &sim->ports[port];

	return held->pkeys ? match_key(held->pkeys, held->pkeys_room, pkey)
			   : match_key(&(uint16_t){ sim_pkey(sim, port, 0) }, 1, pkey);
}

/* A switch port lets in only what its neighbour could rightly send. */
static bool may_enter(struct sim *sim, uint32_t in, const struct journey *journey)
{
	const struct port_info *info = &sim->ports[in].info;

	if (info->state < LINK_ARMED)
		return false;
	if (!info->enforce_inbound || sim_has_pkey(sim, in, journey->pkey) ||
	    sim_has_pkey(sim, in, journey->pkey | PKEY_FULL))
		return true;
	sim_counter_add(sim, in, COUNTER_RCV_CONSTRAINT_ERRORS);
	return false;
}

static bool may_leave(struct sim *sim, uint32_t in, uint32_t out, const struct journey *journey)
{
	const struct port_info *info = &sim->ports[out].info;
	unsigned vl = sl2vl_vl(sim_sl2vl(sim, out, sim->ports[in].number), journey->sl);

	if (info->state != LINK_ACTIVE || vl >= vl_code_count(info->operational_vls))
		return false;
	if (!info->enforce_outbound || match_pkey(sim, out, journey->pkey) >= 0)
		return true;
	sim_counter_add(sim, out, COUNTER_XMIT_CONSTRAINT_ERRORS);
	return false;
}

/* The port by which the packet reaches its destination, or NO_INDEX. */
static uint32_t travel(struct sim *sim, uint32_t from, const struct journey *journey,
		       unsigned *hops)
{
	uint32_t at = from;

	if (owns_lid(sim, from, journey->lid))
		return from;
	for (*hops = 0; *hops <= sim->node_count; ++*hops) {
		const struct sim_node *node = node_of(sim, at);
		unsigned number = sim->ports[at].number;

		if (is_switch(node))
			number = sim_lft(node, journey->lid);
		else if (*hops)
			number = 0;
		if (number == 0)
			return owns_lid(sim, sim_end_port(sim, at), journey->lid) ? at : NO_INDEX;

		uint32_t next = cross(sim, at, number);

		if (next == NO_INDEX || (*hops && number == sim->ports[at].number))
			return NO_INDEX;
		if (!journey->is_smp && !(may_leave(sim, at, node->first_port + number, journey) &&
					  may_enter(sim, next, journey)))
			return NO_INDEX;
		at = next;
	}
	return NO_INDEX;
}

/* A GRH picks among the guests that share a LID. NULL for the physical port. */
static const struct sim_vport *addressed_guest(const struct sim *sim, uint32_t port,
					       const struct mad_address *address)
{
	const struct sim_vport *named =
		address->has_grh ? sim_guest_on(sim, port, wire_get(address->gid, 64, 64)) : NULL;

	return named ? named : sim_guest_with_lid(sim, port, address->lid);
}

/* A guest that is not Active has no P_Key to send with. */
static struct journey plan_journey(const struct sim *sim, const struct flight *flight,
				   const struct mad_address *address)
{
	const struct sim_vport *guest = sim_guest_on(sim, flight->from, flight->from_guest);
	struct journey journey = { .is_smp = address->qp == 0 && !flight->from_guest,
				   .lid = address->lid,
				   .sl = address->sl % SL_COUNT };

	if (!flight->from_guest)
		journey.pkey = sim_pkey(sim, flight->from, address->pkey_index);
	else if (guest && guest->info.state == LINK_ACTIVE && address->qp)
		journey.pkey = guest->pkeys[address->pkey_index % SIM_VPORT_PKEYS];
	return journey;
}

void sim_route_accept(struct sim *sim, struct flight *flight, const struct mad_address *address,
		      uint32_t to)
{
	struct journey journey = plan_journey(sim, flight, address);
	const struct sim_vport *guest = sim_guest_on(sim, flight->from, flight->from_guest);
	const struct sim_port *sender = &sim->ports[flight->from];
	uint32_t receiver = sim_end_port(sim, to);
	const struct sim_vport *target = flight->to_guest
						 ? sim_guest_on(sim, receiver, flight->to_guest)
					 : journey.is_smp ? NULL
							  : addressed_guest(sim, receiver, address);
	int pkey_index = journey.is_smp ? 0 : match_pkey(sim, receiver, journey.pkey);

	flight->to = NO_INDEX;
	if (target)
		pkey_index = match_key(target->pkeys, SIM_VPORT_PKEYS, journey.pkey);
	if (pkey_index < 0 || (target && target->info.state != LINK_ACTIVE))
		return;
	flight->to_guest = target ? target->info.guid : 0;
	flight->to = to;
	flight->source = (struct mad_address){
		.lid = sender->info.lid | (address->path_bits & (BIT(sender->info.lmc) - 1)),
		.qp = !journey.is_smp,
		.sl = journey.sl,
		.path_bits = journey.lid & (BIT(sim->ports[receiver].info.lmc) - 1),
		.pkey_index = pkey_index,
		.has_grh = address->has_grh,
	};
	if (guest)
		flight->source.lid = sim_vport_lid(sim, guest);
	if (address->has_grh) {
		wire_put(flight->source.gid, 0, 64, sender->info.gid_prefix);
		wire_put(flight->source.gid, 64, 64,
			 guest ? guest->info.guid
			       : sim_alias_guid(sim, flight->from, address->gid_index));
		flight->source.hop_limit = address->hop_limit;
		flight->source.traffic_class = address->traffic_class;
		flight->source.flow_label = address->flow_label;
	}
}

unsigned sim_route_by_lid(struct sim *sim, struct flight *flight, const struct mad_address *address)
{
	struct journey journey = plan_journey(sim, flight, address);
	unsigned hops = 0;

	flight->to = NO_INDEX;
	if (!lid_is_unicast(journey.lid) || (!journey.is_smp && !(journey.pkey & PKEY_DEFAULT)))
		return 0;

	uint32_t to = travel(sim, flight->from, &journey, &hops);

	if (to != NO_INDEX)
		sim_route_accept(sim, flight, address, to);
	return hops;
}

/* Adds to `reached` the ports that a multicast packet enters next, having come in by `at`. */
static void copy_onward(struct sim *sim, uint32_t at, const struct journey *journey,
			GArray *reached)
{
	const struct sim_node *node = node_of(sim, at);

	for (unsigned number = 1; number <= node->info.port_count; number++) {
		bool is_own = number == sim->ports[at].number;
		bool leaves =
			is_switch(node) ? !is_own && sim_mft(node, journey->lid, number) : is_own;
		uint32_t next = leaves ? cross(sim, at, number) : NO_INDEX;

		if (next != NO_INDEX && may_leave(sim, at, node->first_port + number, journey) &&
		    may_enter(sim, next, journey))
			g_array_append_val(reached, next);
	}
}

GArray *sim_route_multicast(struct sim *sim, const struct flight *flight)
{
	struct journey journey = plan_journey(sim, flight, &flight->destination);
	g_autoptr(GArray) reached = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autofree bool *visited = g_new0(bool, sim->node_count);
	GArray *members = g_array_new(FALSE, FALSE, sizeof(uint32_t));

	if (journey.pkey & PKEY_DEFAULT)
		copy_onward(sim, flight->from, &journey, reached);
	for (guint i = 0; i < reached->len; i++) {
		uint32_t at = g_array_index(reached, uint32_t, i), node = sim->ports[at].node;

		if (!is_switch(&sim->nodes[node]))
			g_array_append_val(members, at);
		else if (visited[node])
			sim_refuse(sim, at, "a multicast packet came to this switch twice");
		else
			copy_onward(sim, at, &journey, reached);
		visited[node] = true;
	}
	return members;
}
