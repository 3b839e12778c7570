/* `weft export`: the fabric for ibnetdiscover's readers, for Slurm and for Graphviz. */
#include "control/commands.h"
#include "control/operator/describe.h"
#include "control/operator/links.h"
#include "control/operator/slurm.h"
#include "sm/sm.h"
#include "topology/topology.h"

static uint32_t add_node(struct topology *topology, const struct fabric *fabric, uint32_t index)
{
	const struct fabric_node *node = &fabric->nodes[index];
	g_autofree char *description =
		g_strndup((const char *)node->description, sizeof(node->description));
	uint32_t added = topology_add_node(topology, node->info.type, node->info.port_count,
					   node->info.node_guid, description);
	struct topology_node *copy = &topology->nodes[added];

	copy->device_id = node->info.device_id;
	copy->vendor_id = node->info.vendor_id;
	copy->system_guid = node->info.system_guid;
	copy->enhanced_port0 =
		node->sw != NO_INDEX && fabric->switches[node->sw].info.enhanced_port0;
	for (unsigned number = node->sw == NO_INDEX; number <= node->info.port_count; number++) {
		const struct fabric_port *end =
			&fabric->ports[fabric_end_port(fabric, node->first_port + number)];
		struct topology_port *port = &topology->ports[copy->first_port + number];

		port->guid = fabric->endpoints[end->endpoint].guid;
		if (node->sw == NO_INDEX || number == 0) {
			port->lid = end->info.lid;
			port->lmc = end->info.lmc;
		}
	}
	return copy->first_port;
}

static char *format_ibnetdiscover(const struct snapshot *snapshot)
{
	const struct fabric *fabric = &snapshot->fabric;
	struct topology *topology = topology_new();
	g_autoptr(GArray) nodes = snapshot_nodes(snapshot);
	g_autofree uint32_t *first_ports = g_new0(uint32_t, fabric->node_count);

	for (unsigned i = 0; i < nodes->len; i++) {
		uint32_t node = g_array_index(nodes, uint32_t, i);

		if (fabric->nodes[node].present)
			first_ports[node] = add_node(topology, fabric, node);
	}
	for (uint32_t index = 0; index < fabric->port_count; index++) {
		const struct fabric_port *port = &fabric->ports[index];
		uint32_t near = first_ports[port->node] + port->number;

		if (index == fabric->own_port)
			topology->origin = near;
		if (port->peer == NO_INDEX)
			continue;
		if (index < port->peer)
			topology_connect(topology, near,
					 first_ports[fabric->ports[port->peer].node] +
						 fabric->ports[port->peer].number);
		topology->ports[near].width = port->info.width_active;
		topology->ports[near].speed = fabric_port_speed(fabric, index);
	}

	char *text = topology_format(topology);

	topology_free(topology);
	return text;
}

/* Graphviz reads backslash escapes and HTML entities in a quoted label. */
static void append_label(GString *out, const char *text)
{
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			g_string_append_c(out, '\\');
		g_string_append_c(out, *text);
		if (*text == '&')
			g_string_append(out, "amp;");
	}
}

static char *format_graphviz(const struct snapshot *snapshot)
{
	const struct fabric *fabric = &snapshot->fabric;
	g_autoptr(GArray) nodes = snapshot_nodes(snapshot), ports = links_list(snapshot);
	g_autofree uint16_t *levels = snapshot_levels(snapshot, 0.5);
	GString *out = g_string_new("graph fabric {\n\trankdir=BT;\n");

	for (unsigned i = 0; i < nodes->len; i++) {
		const struct fabric_node *node = &fabric->nodes[g_array_index(nodes, uint32_t, i)];

		g_string_append_printf(out, "\t\"" GUID_FORMAT "\" [label=\"",
				       node->info.node_guid);
		append_label(out, node->name);
		g_string_append_printf(out, "\", shape=%s%s];\n",
				       node->sw == NO_INDEX ? "ellipse" : "box",
				       node->present ? "" : ", style=dashed, color=red");
	}
	for (unsigned i = 0; i < ports->len; i++) {
		uint32_t low = g_array_index(ports, uint32_t, i), high = port_far_end(fabric, low);

		if (high == NO_INDEX)
			continue;
		if (levels[fabric->ports[low].node] > levels[fabric->ports[high].node]) {
			high = low;
			low = port_far_end(fabric, high);
		}
		g_string_append_printf(out,
				       "\t\"" GUID_FORMAT "\" -- \"" GUID_FORMAT
				       "\" [taillabel=%u, headlabel=%u%s%s];\n",
				       fabric_node_of(fabric, low)->info.node_guid,
				       fabric_node_of(fabric, high)->info.node_guid,
				       fabric->ports[low].number, fabric->ports[high].number,
				       links_has_problem(snapshot, low) ? ", color=red" : "",
				       fabric->ports[low].peer == NO_INDEX ? ", style=dashed" : "");
	}
	g_string_append(out, "}\n");
	return g_string_free(out, FALSE);
}

static const struct format {
	const char *name;
	char *(*write)(const struct snapshot *snapshot);
} formats[] = {
	{ "ibnetdiscover", format_ibnetdiscover },
	{ "slurm", slurm_format },
	{ "graphviz", format_graphviz },
};

static const struct format *find_format(const json_t *arguments)
{
	const char *name = argument_text(arguments, "format");

	for (unsigned i = 0; i < G_N_ELEMENTS(formats); i++)
		if (!name || g_ascii_strcasecmp(name, formats[i].name) == 0)
			return &formats[i];
	return NULL;
}

static json_t *report_export(struct snapshot *snapshot)
{
	const struct format *format = find_format(snapshot->arguments);
	g_autofree char *text = format->write(snapshot);

	return json_pack("{ss ss}", "format", format->name, "text", text);
}

static void handle_export(struct call *call)
{
	struct sm_status status = sm_status(call->host->sm);

	if (!find_format(call->arguments))
		call_fail_usage(call,
				"the format must be ibnetdiscover, slurm or graphviz, not '%s'",
				argument_text(call->arguments, "format"));
	else if (!status.subnet_up && status.state != SM_STANDBY)
		call_fail(call, "the fabric is not fully known yet; try 'weft wait' first");
	else
		snapshot_reply(call, 0, report_export);
}

/* The tabs are part of the formats. */
static void render_export(const json_t *result, struct output *out)
{
	for (const char *text = member_text(result, "text"); *text;) {
		int length = (int)strcspn(text, "\t\n");

		output_text(out, STYLE_PLAIN, "%.*s", length, text);
		text += length;
		if (*text)
			g_string_append_c(out->text, *text++);
	}
}

const struct command command_export = {
	.name = "export",
	.summary = "Write the topology for ibnetdiscover's readers, Slurm or Graphviz",
	.example = "export slurm > topology.conf",
	.arguments = { { "format", ARGUMENT_OPTIONAL,
			 "ibnetdiscover (the default), slurm or graphviz" } },
	.handle = handle_export,
	.render = render_export,
};
