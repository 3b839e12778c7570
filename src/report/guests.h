/* Describes the SR-IOV guests of a snapshot. Any thread. */
#pragma once

#include "fabric/vports.h"
#include "report/snapshot.h"

/* Of the virtual ports on a port, leaving out virtual port 0. */
struct guest_count {
	unsigned all, active;
};

struct guest_count guests_count(const struct snapshot *snapshot, uint32_t port);

/* The endpoints (uint32_t) of a port's virtual ports by index, without virtual port 0. */
GArray *guests_on(const struct fabric *fabric, uint32_t port);

/* {"guid", "name", "port", "index", "state", "lid", "own_lid"}. The state is "active", "waiting",
 * or "duplicate" while its GUID is in use elsewhere. */
json_t *guests_describe(const struct snapshot *snapshot, uint32_t endpoint);

/* An array of those, for one port or for all the ports of a node. */
json_t *guests_of_port(const struct snapshot *snapshot, uint32_t port);
json_t *guests_of_node(const struct snapshot *snapshot, uint32_t node);
