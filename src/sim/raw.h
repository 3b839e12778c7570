/*
 * A port for a host that brings its own MAD layer, as a real kernel does. It sends and receives
 * datagrams as they are on the cable: no TID is changed, nothing is repeated or reassembled, and
 * any queue pair or multicast LID may be addressed. The device's own agents still answer what is
 * theirs. All else that reaches the port goes to the host, unless a client has claimed it.
 */
#pragma once

#include "sim/sim.h"

struct sim_raw;

struct sim_datagram {
	/* The other end, with this port's P_Key index and path bits. */
	struct mad_address remote;
	uint32_t own_qp;
	/* On receipt only: the address that it was sent to, which may be a group's. */
	uint16_t own_lid;
	uint8_t own_gid[16];
	size_t length;
	const uint8_t *data;
};

/* The datagram lasts for the call. */
typedef void sim_raw_receiver(void *context, const struct sim_datagram *datagram);

/*
 * Function 0 is the adapter's port itself. A function above 0 is a guest that shares the port: it
 * has no QP0, sends with a GRH, and receives only what is sent to its own GID or to a group.
 * NULL if the function has a host already. Detach before sim_free.
 */
struct sim_raw *sim_raw_attach(struct sim *sim, uint32_t port, unsigned function,
			       sim_raw_receiver *receive, void *context);
void sim_raw_detach(struct sim_raw *raw);

/* The function's port GUID. For guest N it is the port's alias GUID N. */
uint64_t sim_raw_guid(const struct sim_raw *raw);

/* A packet that no adapter would send is dropped, and counted as refused. */
void sim_raw_send(struct sim_raw *raw, const struct sim_datagram *datagram);

/* Turns a directed SMP of no hops into the reply of the port's own agent, if that gives one. */
bool sim_raw_ask_agent(struct sim_raw *raw, uint8_t smp[MAD_SIZE]);

void sim_raw_set_is_sm(struct sim_raw *raw, bool is_sm);

/* The virtual port whose index is the host's function, if there is one. Else it has an alias GUID.
 */
const struct sim_vport *sim_raw_vport(const struct sim_raw *raw);
