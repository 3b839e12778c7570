/* These console commands look up and count ports. */
#include "daemon/console/console.h"

static const char *type_name(unsigned type)
{
	return type == NODE_SWITCH ? "Switch" : type == NODE_ROUTER ? "Router" : "Channel Adapter";
}

static const char *health(const struct findings *findings, uint32_t port)
{
	g_autoptr(GPtrArray) open = findings_list(findings);

	for (unsigned i = 0; i < open->len; i++) {
		const struct finding *finding = open->pdata[i];

		if (finding->port == port && finding->kind->severity != SEVERITY_NOTICE)
			return "ERROR";
	}
	return "OK";
}

static bool write_querylid(struct call *call, struct output *out, GError **error)
{
	const struct fabric *fabric = sm_fabric(call->host->sm);
	uint64_t lid = 0;

	if (!argument_number(call->arguments, "lid", LID_UNICAST_MAX, &lid, error))
		return false;

	uint32_t port = fabric_port_of_lid(fabric, lid);

	if (port == NO_INDEX)
		return error_set(error, "Invalid lid %" PRIu64 ": no port has it", lid);

	const struct fabric_node *node = fabric_node_of(fabric, port);
	uint32_t last = fabric_on_switch(fabric, port) ? port + node->info.port_count : port;

	output_line(out, "Query results for LID %" PRIu64, lid);
	output_line(out, "   GUID                : " GUID_FORMAT,
		    fabric->endpoints[fabric_endpoint_of_lid(fabric, lid)].guid);
	output_line(out, "   Node Desc           : %s", node->name);
	output_line(out, "   Node Type           : %s", type_name(node->info.type));
	output_line(out, "   Num Ports           : %u", node->info.port_count);
	for (; port <= last; port++)
		output_line(out, "   Port %u health       : %s", fabric->ports[port].number,
			    health(sm_findings(call->host->sm), port));
	return true;
}

CONSOLE_COMMAND(querylid, .summary = "Show the port that has a LID", .example = "querylid 5",
		.arguments = { { "lid", ARGUMENT_REQUIRED, "the LID" } });

enum { LANES_MAX = 12 };

struct port_tally {
	unsigned nodes, ports, down, disabled, active;
	unsigned by_lanes[LANES_MAX + 1], by_speed[SPEED_COUNT];
};

static void tally_port(struct port_tally *tally, const struct fabric *fabric, uint32_t port)
{
	const struct port_info *info = &fabric->ports[port].info;

	if (!fabric->ports[port].known)
		return;
	tally->ports++;
	tally->disabled += info->phys_state == PHYS_DISABLED;
	tally->active += info->state == LINK_ACTIVE;
	if (info->state <= LINK_DOWN) {
		tally->down++;
	} else {
		tally->by_lanes[link_width_lanes(info->width_active)]++;
		tally->by_speed[fabric_port_speed(fabric, port)]++;
	}
}

static void write_count(struct output *out, unsigned count, const char *lead, const char *what)
{
	if (count)
		output_line(out, "   %u %s%s", count, lead, what);
}

static void write_tally(const struct port_tally *tally, struct output *out)
{
	output_line(out, "   %u port(s) scanned on %u nodes", tally->ports, tally->nodes);
	write_count(out, tally->down, "", "down");
	write_count(out, tally->active, "", "active");
	write_count(out, tally->disabled, "", "disabled");
	for (unsigned lanes = 1; lanes <= LANES_MAX; lanes++)
		if (tally->by_lanes[lanes])
			output_line(out, "   %u at %uX", tally->by_lanes[lanes], lanes);
	for (unsigned speed = SPEED_SDR; speed < SPEED_COUNT; speed++)
		write_count(out, tally->by_speed[speed], "at ", link_speed_name(speed));
}

static bool write_portstatus(struct call *call, struct output *out, GError **error)
{
	static const char *const types[] = { "ALL", "CA", "SWITCH", "ROUTER" };
	const struct fabric *fabric = sm_fabric(call->host->sm);
	const char *wanted = argument_text(call->arguments, "type");
	struct port_tally tally = { 0 };
	unsigned type = 0;

	while (wanted && g_ascii_strcasecmp(wanted, types[type]) != 0)
		if (++type == G_N_ELEMENTS(types))
			return error_set(error, "expected ca, switch or router, not '%s'", wanted);
	for (uint32_t i = 0; i < fabric->node_count; i++) {
		const struct fabric_node *node = &fabric->nodes[i];

		if (!node->present || (type && node->info.type != type))
			continue;
		tally.nodes++;
		for (unsigned number = 1; number <= node->info.port_count; number++)
			tally_port(&tally, fabric, node->first_port + number);
	}
	output_line(out, "\"%s\" port status:", types[type]);
	write_tally(&tally, out);
	return true;
}

CONSOLE_COMMAND(portstatus, .summary = "Count ports by state, width and speed",
		.example = "portstatus switch",
		.arguments = { { "type", ARGUMENT_OPTIONAL, "only 'ca', 'switch' or 'router'" } });

static bool write_dump_portguid(struct call *call, struct output *out, GError **error)
{
	const struct fabric *fabric = sm_fabric(call->host->sm);
	const json_t *patterns = json_object_get(call->arguments, "patterns");
	g_autoptr(GString) any = g_string_new(NULL);

	for (size_t i = 0; i < json_array_size(patterns); i++)
		g_string_append_printf(any, "%s(?:%s)", i ? "|" : "",
				       json_string_value(json_array_get(patterns, i)));
	if (!any->len)
		return error_set(error, "dump_portguid needs a regular expression");
	/* The console has no login, so it may not choose files for root to write. */
	if (g_str_has_prefix(any->str, "(?:file)|"))
		return error_set(error, "dump_portguid writes no file: save its output instead");

	g_autoptr(GRegex) regex = g_regex_new(any->str, 0, 0, error);

	for (uint32_t port = 0; regex && port < fabric->port_count; port++)
		if (fabric->ports[port].known && fabric_is_end_port(fabric, port) &&
		    g_regex_match(regex, fabric_node_of(fabric, port)->name, 0, NULL))
			output_line(out, GUID_FORMAT, fabric_endpoint_at(fabric, port)->guid);
	return regex != NULL;
}

CONSOLE_COMMAND(dump_portguid, .summary = "List the port GUIDs of nodes whose names match",
		.example = "dump_portguid ^gpu",
		.arguments = { { "patterns", ARGUMENT_REST, "regular expressions" } });
