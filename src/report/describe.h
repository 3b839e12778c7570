/* Describes ports, nodes and findings in the JSON that several commands share. Any thread. */
#pragma once

#include "fabric/findings.h"
#include "fabric/nodes.h"
#include "rpc/json.h"

const char *node_kind_name(const struct fabric_node *node);
const char *link_state_name(enum link_state state);

/* {"node", "guid", "port"}, or null for NO_INDEX. */
json_t *describe_port(const struct fabric *fabric, uint32_t port);

/* {"port", "port_guid", "guest"}. A guest's "port" is its host's. */
json_t *describe_endpoint(const struct fabric *fabric, uint32_t endpoint);

/* Such as "4x EDR"; null for a port that is down. */
json_t *describe_speed(const struct fabric *fabric, uint32_t port);

json_t *describe_finding(const struct fabric *fabric, const struct finding *finding,
			 uint64_t now_us, int64_t wall_offset_us);
