/*
 * One InfiniBand port, as Linux presents it: libibumad or the simulator is behind it.
 * Sending belongs to the core's thread. The program hands received packets to the core.
 */
#pragma once

#include "wire/mad.h"

/* Where a packet came from or goes. A reply is sent to its request's address, unchanged. */
struct mad_address {
	uint16_t lid; /* LID_PERMISSIVE for a directed SMP */
	uint32_t qp;
	uint32_t q_key; /* 0 stands for the usual key of QP1 */
	uint8_t sl;
	uint8_t path_bits;
	uint16_t pkey_index;
	bool has_grh;
	uint8_t gid[16];
	uint8_t gid_index;
	uint8_t hop_limit;
	uint8_t traffic_class;
	uint32_t flow_label;
};

struct packet {
	struct mad_address address;
	/* Our own packet, come back unanswered. Only its 24-byte header is there. */
	bool timed_out;
	/* At least 24. Above MAD_SIZE for a whole RMPP message, which Linux segments. */
	size_t length;
	const uint8_t *mad;
};

struct transport {
	uint64_t port_guid;
	uint8_t port_number; /* 0 on a switch */

	/*
	 * Returns 0 or an errno value. Linux resends a request `retries` times, overwrites the
	 * upper half of its TID, and drops the reply if timeout_ms is 0. Nothing is received
	 * inside this call.
	 */
	int (*send)(struct transport *transport, const struct packet *packet, unsigned timeout_ms,
		    unsigned retries);

	/* Sets or clears IsSM on the port. Returns 0 or an errno value. */
	int (*announce)(struct transport *transport, bool is_sm);
};
