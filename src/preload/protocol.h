/*
 * What `weft sim serve` and its clients say over their stream socket: a message, then `length`
 * bytes. Both ends are on one machine, so numbers are in its byte order.
 *
 * An open port takes two connections. One carries calls, each answered at once. The other carries
 * only received MADs, so that a program can poll it as it would the kernel's device.
 */
#pragma once

#ifdef __KERNEL__
#include <linux/types.h>
#else
#include <stdint.h>
#endif

#define SIM_SOCKET_VARIABLE "WEFT_SIM_SOCKET"
#define SIM_HOST_VARIABLE "WEFT_SIM_HOST"

enum {
	SIM_PROTOCOL_VERSION = 1,
	SIM_PAYLOAD_MAX = 64 << 20,
	SIM_AGENTS_MAX = 32,
	SIM_PKEYS_MAX = 256,
	SIM_ANY_PORT = 255,
};

/* A host is a name for sim_find_port, or empty for the origin. */
enum sim_verb {
	SIM_DESCRIBE = 1, /* host, port number -> struct sim_port_report */
	SIM_OPEN,	  /* host, port number -> a handle; MADs follow on this connection */
	SIM_CONTROL,	  /* handle: this connection makes that port's calls */
	SIM_REGISTER,	  /* struct sim_registration -> agent */
	SIM_UNREGISTER,	  /* agent */
	SIM_SEND,	  /* struct ib_user_mad and the MAD */
	SIM_HOLD_ISSM,	  /* host, port number: IsSM is set until this connection closes */
	SIM_COMMAND,	  /* text -> text */
	SIM_RAW_OPEN,	  /* host, function: this connection turns to raw_protocol.h */
};

struct sim_message {
	uint16_t version;
	uint16_t verb;
	int32_t value; /* in an answer, minus errno on failure, perhaps with a text */
	uint32_t length;
};

struct sim_registration {
	uint64_t methods;
	uint32_t mgmt_class, rmpp_version;
};

/* What Linux shows in sysfs. */
struct sim_port_report {
	uint64_t node_guid, system_guid, port_guid, gid_prefix;
	uint32_t node_type, port_count, number, capabilities, rate_gbps;
	uint32_t lid, lmc, sm_lid, sm_sl, state, phys_state, pkey_count;
	uint16_t pkeys[SIM_PKEYS_MAX];
};
