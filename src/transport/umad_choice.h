/* Lists this machine's RDMA ports, and chooses the one to manage. Any thread. */
#pragma once

#include "base/base.h"

struct local_port {
	char device[32];
	uint8_t number;
	uint64_t guid;
	bool infiniband; /* rather than RoCE or iWARP */
	bool sm_disabled;
	bool link_up;
};

/* Newer adapters show one port as two devices: one for SMPs, one for all other MADs. */
struct port_choice {
	struct local_port smi, gsi;
};

/* Every port that libibumad knows (struct local_port), in order of device name and number. */
GArray *umad_list_ports(void);

/* The port with this GUID; for 0, the first that can host a manager, preferring a live link. */
bool umad_choose_port(const struct local_port *ports, size_t count, uint64_t guid,
		      struct port_choice *choice, GError **error);
