#include "report/describe.h"

const char *node_kind_name(const struct fabric_node *node)
{
	static const char *const names[] = {
		[ENDPOINT_HOST] = "host",
		[ENDPOINT_ROUTER] = "router",
		[ENDPOINT_AGGREGATION] = "aggregation",
		[ENDPOINT_SWITCH] = "switch",
	};

	return names[node_kind(node)];
}

const char *link_state_name(enum link_state state)
{
	static const char *const names[] = { "down", "down", "init", "armed", "active" };

	return names[state];
}

json_t *describe_port(const struct fabric *fabric, uint32_t port)
{
	if (port == NO_INDEX)
		return json_null();

	const struct fabric_node *node = fabric_node_of(fabric, port);

	return json_pack("{ss so si}", "node", node->name, "guid",
			 describe_guid(node->info.node_guid), "port", fabric->ports[port].number);
}

json_t *describe_endpoint(const struct fabric *fabric, uint32_t endpoint)
{
	const struct fabric_endpoint *end = &fabric->endpoints[endpoint];

	return json_pack("{so so sb}", "port", describe_port(fabric, end->port), "port_guid",
			 describe_guid(end->guid), "guest", end->vport != NULL);
}

json_t *describe_speed(const struct fabric *fabric, uint32_t port)
{
	if (port_state(fabric, port) == LINK_DOWN)
		return json_null();
	return json_sprintf("%ux %s", link_width_lanes(fabric->ports[port].info.width_active),
			    link_speed_name(fabric_port_speed(fabric, port)));
}

json_t *describe_finding(const struct fabric *fabric, const struct finding *finding,
			 uint64_t now_us, int64_t wall_offset_us)
{
	return json_pack("{ss ss ss ss so so sI}", "kind", finding->kind->name, "severity",
			 severity_name(finding->kind->severity), "text", finding->text, "remedy",
			 finding->kind->remedy, "port", describe_port(fabric, finding->port),
			 "since", describe_time((int64_t)finding->since_us + wall_offset_us),
			 "age_s", (json_int_t)((now_us - finding->since_us) / SECONDS(1)));
}
