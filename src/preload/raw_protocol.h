/*
 * The part of the simulator's protocol for a host that brings its own MAD layer, as a real kernel
 * does. After SIM_RAW_OPEN has been answered, a connection carries only these messages, in both
 * directions and in order. The driver in tests/kernel includes this file too.
 */
#pragma once

#include "preload/protocol.h"

enum { SIM_RAW_DATA_MAX = 4096, SIM_RAW_SMP_SIZE = 256, SIM_RAW_GID_SIZE = 16 };

enum sim_raw_verb {
	SIM_RAW_PACKET = 64, /* either way: struct sim_raw_header, then the payload */
	SIM_RAW_LOCAL,	     /* an SMP for the port's own agent -> its reply, or no bytes */
	SIM_RAW_ISSM,	     /* to the simulator: one byte, 1 to set IsSM and 0 to clear it */
	SIM_RAW_STATE,	     /* from it, at once and after each change: struct sim_raw_state */
};

/* The simulator fills in the source's LID and GID. P_Key index and path bits are this port's. */
struct sim_raw_header {
	uint32_t source_qp, destination_qp, q_key, flow_label;
	uint16_t source_lid, destination_lid, pkey_index;
	uint8_t sl, path_bits, has_grh, hop_limit, traffic_class, reserved;
	uint8_t source_gid[SIM_RAW_GID_SIZE], destination_gid[SIM_RAW_GID_SIZE];
};

struct sim_raw_state {
	struct sim_port_report port;
	uint32_t reregistrations; /* rises whenever the port is sent ClientReregister */
	uint16_t subnet_timeout;
	uint16_t is_virtual; /* it has no QP0, and needs a GRH on every packet */
};
