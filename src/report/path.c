#include "report/path.h"

#include "report/describe.h"
#include "routing/walk.h"

/* Without a table from us a port maps SL 0 to VL 0, and the others as it likes. */
static json_t *describe_vl(const struct fabric *fabric, uint32_t port, unsigned input, unsigned sl)
{
	if (!fabric->ports[port].qos && sl)
		return json_null();
	return json_integer(sl2vl_lane(fabric_sl2vl(fabric, port, input), sl));
}

static json_t *describe_hop(const struct fabric *fabric, uint32_t out, unsigned input, unsigned sl)
{
	const struct fabric_port *port = &fabric->ports[out];

	return json_pack("{so so so so si si}", "from", describe_port(fabric, out), "to",
			 describe_port(fabric, port->peer), "lane",
			 describe_vl(fabric, out, input, sl), "speed", describe_speed(fabric, out),
			 "rate_mbps", fabric_port_rate_mbps(fabric, out), "mtu",
			 mtu_code_bytes(port->info.neighbor_mtu));
}

json_t *report_hops(const struct sm *sm, uint32_t source, uint16_t lid, unsigned sl)
{
	const struct fabric *fabric = sm_fabric(sm);
	const struct routes *routes = sm_routes(sm);
	uint32_t at = fabric_on_switch(fabric, source) ? source : fabric->ports[source].peer;
	json_t *hops = json_array();

	if (at == NO_INDEX || source == fabric_port_of_lid(fabric, lid))
		return hops;
	if (at != source)
		json_array_append_new(hops, describe_hop(fabric, source, 0, sl));

	struct walk walk =
		walk_start(routes, fabric_node_of(fabric, at)->sw, fabric->ports[at].number, lid);

	while (routes && walk_next(&walk) && walk.output) {
		uint32_t out =
			fabric->nodes[fabric->switches[walk.sw].node].first_port + walk.output;

		if (fabric->ports[out].peer == NO_INDEX)
			break;
		json_array_append_new(hops, describe_hop(fabric, out, walk.input, sl));
	}
	return hops;
}
