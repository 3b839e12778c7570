/* What a node is to routing and to the operator. Hosts and routers send the traffic. */
#pragma once

enum endpoint_kind {
	ENDPOINT_HOST,
	ENDPOINT_ROUTER,
	ENDPOINT_AGGREGATION, /* an adapter inside a switch: routed like a host, but no host */
	ENDPOINT_SWITCH,
};
