#include "report/path.h"

#include "fabric/vports.h"
#include "report/describe.h"
#include "routing/walk.h"

/* Without a table from us a port maps SL 0 to VL 0, and the others as it likes. */
static json_t *describe_vl(const struct fabric *fabric, uint32_t port, unsigned input, unsigned sl)
{
	if (!fabric->ports[port].qos && sl)
		return json_null();
	return json_integer(sl2vl_vl(fabric_sl2vl(fabric, port, input), sl));
}

/* Errors show where packets arrive, so both ends count. */
static json_t *find_findings(const struct sm *sm, uint32_t out)
{
	g_autoptr(GPtrArray) open = findings_list(sm_findings(sm));
	json_t *list = json_array();

	for (unsigned i = 0; i < open->len; i++) {
		const struct finding *finding = open->pdata[i];

		if (finding->port == out || finding->port == sm_fabric(sm)->ports[out].peer)
			json_array_append_new(
				list,
				json_pack("{ss ss ss ss}", "kind", finding->kind->name, "severity",
					  severity_name(finding->kind->severity), "text",
					  finding->text, "remedy", finding->kind->remedy));
	}
	return list;
}

static json_t *describe_hop(const struct sm *sm, uint32_t out, unsigned input, unsigned sl)
{
	const struct fabric *fabric = sm_fabric(sm);
	const struct fabric_port *port = &fabric->ports[out];

	return json_pack("{so so so so so si si}", "findings", find_findings(sm, out), "from",
			 describe_port(fabric, out), "to", describe_port(fabric, port->peer),
			 "lane", describe_vl(fabric, out, input, sl), "speed",
			 describe_speed(fabric, out), "rate_mbps",
			 fabric_port_rate_mbps(fabric, out), "mtu",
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
	/* A guest's LID is forwarded like its host's, and the routes hold only that. */
	if (fabric_is_guest(fabric, fabric_endpoint_of_lid(fabric, lid)))
		lid = fabric_endpoint_at(fabric, fabric_port_of_lid(fabric, lid))->lid;
	if (at != source)
		json_array_append_new(hops, describe_hop(sm, source, 0, sl));

	struct walk walk =
		walk_start(routes, fabric_node_of(fabric, at)->sw, fabric->ports[at].number, lid);

	while (routes && walk_next(&walk) && walk.output) {
		uint32_t out =
			fabric->nodes[fabric->switches[walk.sw].node].first_port + walk.output;

		if (fabric->ports[out].peer == NO_INDEX)
			break;
		json_array_append_new(hops, describe_hop(sm, out, walk.input, sl));
	}
	return hops;
}
