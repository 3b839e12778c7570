/* `weft path`: the way that packets take between two ports, as the SA would answer. */
#include "sa/path.h"
#include "base/text.h"
#include "control/commands.h"
#include "control/operator/describe.h"
#include "control/operator/names.h"
#include "routing/walk.h"
#include "sm/sm.h"

/* Without a table from us a port maps SL 0 to lane 0, and the others as it likes. */
static json_t *describe_lane(const struct fabric *fabric, uint32_t port, unsigned input,
			     unsigned sl)
{
	if (!fabric->ports[port].qos && sl)
		return json_null();
	return json_integer(sl2vl_lane(fabric_sl2vl(fabric, port, input), sl));
}

static json_t *describe_hop(const struct fabric *fabric, uint32_t out, unsigned input, unsigned sl)
{
	const struct fabric_port *port = &fabric->ports[out];

	return json_pack(
		"{so so so so si si}", "from", describe_port(fabric, out), "to",
		describe_port(fabric, port->peer), "lane", describe_lane(fabric, out, input, sl),
		"speed", describe_speed(fabric, out), "rate_mbps",
		fabric_port_rate_mbps(fabric, out), "mtu", mtu_code_bytes(port->info.neighbor_mtu));
}

static json_t *trace(const struct sm *sm, uint32_t source, uint16_t lid, unsigned sl)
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

/* Reads --pkey, --sl and --service-id into a query. */
static bool read_wishes(const json_t *arguments, struct path_record *wanted, uint64_t *mask,
			GError **error)
{
	uint64_t pkey = 0, sl = 0;

	if (!argument_number(arguments, "pkey", UINT16_MAX, &pkey, error) ||
	    !argument_number(arguments, "sl", SL_COUNT - 1, &sl, error) ||
	    !argument_number(arguments, "service-id", UINT64_MAX, &wanted->service_id, error))
		return false;
	wanted->pkey = pkey;
	wanted->sl = sl;
	*mask = (argument_text(arguments, "pkey") ? PATH_MASK_PKEY : 0) |
		(argument_text(arguments, "sl") ? PATH_MASK_SL : 0) |
		(argument_text(arguments, "service-id") ? PATH_MASK_SERVICE_ID : 0);
	return true;
}

/* The end port that an argument names. By LID, it may be any of the port's LIDs. */
static bool find_end(struct call *call, const char *argument, uint32_t *port, uint16_t *lid)
{
	const struct fabric *fabric = sm_fabric(call->host->sm);
	struct target target;
	uint64_t number;

	if (!names_find_one(call, argument, NAMING_LOOSE, &target))
		return false;
	*port = fabric_end_port(fabric, names_port(fabric, &target));
	*lid = fabric_endpoint_at(fabric, *port)->lid;
	if (text_to_number(argument_text(call->arguments, argument), LID_UNICAST_MAX, &number) &&
	    fabric_port_of_lid(fabric, number) == *port)
		*lid = number;
	return true;
}

static void refuse(struct call *call, json_t *result, json_t *reason)
{
	json_object_update_new(result, json_pack("{sb so}", "found", false, "reason", reason));
	call_reply_bad_news(call, result);
}

static void handle_path(struct call *call)
{
	const struct sm *sm = call->host->sm;
	const struct fabric *fabric = sm_fabric(sm);
	g_autoptr(GError) error = NULL;
	struct path_record wanted = { 0 }, path = { 0 };
	uint32_t ends[2];
	uint16_t slid, dlid;
	uint64_t mask;

	if (!read_wishes(call->arguments, &wanted, &mask, &error)) {
		call_fail_usage(call, "%s", error->message);
		return;
	}
	if (!find_end(call, "from", &ends[0], &slid) || !find_end(call, "to", &ends[1], &dlid))
		return;

	json_t *result =
		json_pack("{so so si si s[]}", "from", describe_port(fabric, ends[0]), "to",
			  describe_port(fabric, ends[1]), "slid", slid, "dlid", dlid, "hops");

	if (!sm_status(sm).subnet_up) {
		refuse(call, result,
		       json_string("this manager is not a master with the subnet up"));
		return;
	}
	for (unsigned i = 0; i < G_N_ELEMENTS(ends); i++)
		if (!published_port_in_service(sm_published(sm), ends[i])) {
			refuse(call, result,
			       json_sprintf("%s is not in service; ask 'weft why'",
					    fabric_port_label(fabric, ends[i]).text));
			return;
		}

	enum path_verdict verdict = path_find(sm_published(sm), slid, dlid, &wanted, mask, &path);

	json_object_set_new(result, "hops",
			    trace(sm, ends[0], dlid, verdict == PATH_FOUND ? path.sl : wanted.sl));
	if (verdict != PATH_FOUND) {
		refuse(call, result, json_string(path_verdict_text(verdict)));
		return;
	}

	const struct partition *partition =
		partitions_find(sm_settings(sm)->policy->partitions, path.pkey);

	json_object_update_new(result, json_pack("{sb si si si so so}", "found", true, "sl",
						 path.sl, "mtu", mtu_code_bytes(path.mtu),
						 "rate_mbps", sa_rate_mbps(path.rate), "pkey",
						 describe_pkey(path.pkey), "partition",
						 describe_text(partition ? partition->name : "")));
	call_reply(call, result);
}

static void render_path(const json_t *result, struct output *out)
{
	const json_t *hops = json_object_get(result, "hops");

	output_text(out, STYLE_HEADING, "%s to %s", show_port(json_object_get(result, "from")).text,
		    show_port(json_object_get(result, "to")).text);
	if (member_flag(result, "found")) {
		output_line(out, ": SL %" PRId64 ", MTU %" PRId64 ", %g Gb/s, P_Key %s (%s)",
			    member_integer(result, "sl"), member_integer(result, "mtu"),
			    member_number(result, "rate_mbps") / 1000, member_text(result, "pkey"),
			    member_text(result, "partition"));
	} else {
		output_text(out, STYLE_BAD, ": no path");
		output_line(out, ", because %s", member_text(result, "reason"));
	}
	if (!member_flag(result, "found") || !json_array_size(hops))
		return;

	struct table *table = table_new("HOP|OUT OF|INTO|LANE|SPEED|MTU");

	FOR_ITEMS(hop, hops) {
		table_cell(table, STYLE_PLAIN, "%zu", hop_index + 1);
		table_cell(table, STYLE_PLAIN, "%s", show_port(json_object_get(hop, "from")).text);
		table_cell(table, STYLE_PLAIN, "%s", show_port(json_object_get(hop, "to")).text);
		if (json_is_integer(json_object_get(hop, "lane")))
			table_cell(table, STYLE_PLAIN, "%" PRId64, member_integer(hop, "lane"));
		else
			table_cell(table, STYLE_FAINT, "?");
		table_cell(table, STYLE_PLAIN, "%s", member_text(hop, "speed"));
		table_cell(table, STYLE_PLAIN, "%" PRId64, member_integer(hop, "mtu"));
		table_end_row(table);
	}
	table_finish(table, out);
}

const struct command command_path = {
	.name = "path",
	.summary = "Show each hop between two nodes, or why there is no path",
	.details = "Exits with 1 if the SA would give the two no path.",
	.example = "path node017 storage02 --pkey 0x8010",
	.arguments = { { "from", ARGUMENT_REQUIRED, NAME_HELP },
		       { "to", ARGUMENT_REQUIRED, "the same for the other end" },
		       { "pkey", ARGUMENT_VALUE, "ask for this partition" },
		       { "sl", ARGUMENT_VALUE, "ask for this service level" },
		       { "service-id", ARGUMENT_VALUE,
			 "ask as this service, for the QoS policy" } },
	.handle = handle_path,
	.render = render_path,
};
