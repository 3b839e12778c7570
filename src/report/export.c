#include "report/export.h"

#include "base/csv.h"
#include "report/describe.h"
#include "report/links.h"
#include "report/slurm.h"
#include "topology/topology.h"

static uint32_t add_node(struct topology *topology, const struct fabric *fabric, uint32_t index)
{
	const struct fabric_node *node = &fabric->nodes[index];
	uint32_t added = topology_add_node(topology, node->info.type, node->info.port_count,
					   node->info.node_guid, node_description(node).text);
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

char *export_ibnetdiscover(const struct snapshot *snapshot)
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

/* A name that several nodes share could not be read back, so those go by GUID. */
static char *format_csv(const struct snapshot *snapshot)
{
	const struct fabric *fabric = &snapshot->fabric;
	g_autoptr(GArray) ports = links_list(snapshot);
	g_autoptr(GHashTable) shared = g_hash_table_new(g_str_hash, g_str_equal);
	GString *out = g_string_new("From,From Port,To,To Port\n");

	for (const struct fabric_node *node = fabric->nodes;
	     node < fabric->nodes + fabric->node_count; node++)
		if (node->present)
			g_hash_table_insert(
				shared, node->name,
				GINT_TO_POINTER(g_hash_table_contains(shared, node->name)));
	for (unsigned i = 0; i < ports->len; i++) {
		uint32_t near = g_array_index(ports, uint32_t, i), far = fabric->ports[near].peer;

		if (far == NO_INDEX ||
		    node_kind(fabric_node_of(fabric, far)) == ENDPOINT_AGGREGATION)
			continue;
		for (unsigned end = 0; end < 2; end++) {
			const struct fabric_node *node = fabric_node_of(fabric, end ? far : near);
			g_autofree char *guid = g_strdup_printf(GUID_FORMAT, node->info.node_guid);

			csv_append(out,
				   g_hash_table_lookup(shared, node->name) ? guid : node->name);
			g_string_append_printf(out, ",%u%s", fabric->ports[end ? far : near].number,
					       end ? "\n" : ",");
		}
	}
	return g_string_free(out, FALSE);
}

static const struct format {
	const char *name;
	char *(*write)(const struct snapshot *snapshot);
} formats[] = {
	{ "ibnetdiscover", export_ibnetdiscover }, { "csv", format_csv },
	{ "slurm-block", slurm_format_blocks },	   { "slurm", slurm_format },
	{ "graphviz", format_graphviz },
};

static const struct format *find_format(const char *name)
{
	for (unsigned i = 0; i < G_N_ELEMENTS(formats); i++)
		if (!name || g_ascii_strcasecmp(name, formats[i].name) == 0)
			return &formats[i];
	return NULL;
}

bool export_has_format(const char *name)
{
	return find_format(name);
}

json_t *report_export(struct snapshot *snapshot)
{
	const struct format *format = find_format(argument_text(snapshot->arguments, "format"));
	g_autofree char *text = format->write(snapshot);

	return json_pack("{ss ss}", "format", format->name, "text", text);
}
