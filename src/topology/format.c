/* Writes a topology as ibnetdiscover does. */
#include "topology/topology.h"

static const struct {
	const char *keyword, *guid_key;
	char letter;
} kinds[] = {
	[NODE_ADAPTER] = { "Ca", "caguid", 'H' },
	[NODE_SWITCH] = { "Switch", "switchguid", 'S' },
	[NODE_ROUTER] = { "Rt", "rtguid", 'R' },
};

/* The format has no escapes, so whatever could end the string or the line is replaced. */
static void append_quoted(GString *out, const char *text)
{
	g_string_append_c(out, '"');
	for (; *text; text++) {
		if (*text == '"')
			g_string_append_c(out, '\'');
		else
			g_string_append_c(out, g_ascii_isprint(*text) ? *text : ' ');
	}
	g_string_append_c(out, '"');
}

static void append_id(GString *out, const struct topology_node *node)
{
	if (node->id)
		append_quoted(out, node->id);
	else
		g_string_append_printf(out, "\"%c-%016" PRIx64 "\"", kinds[node->type].letter,
				       node->guid);
}

static void append_port_number(GString *out, const struct topology_node *node,
			       const struct topology_port *port)
{
	g_string_append_printf(out, "[%u]", port->number);
	if (node->type != NODE_SWITCH)
		g_string_append_printf(out, "(%" PRIx64 ") ", port->guid);
}

static void append_cable(GString *out, const struct topology *topology,
			 const struct topology_port *port)
{
	const struct topology_node *node = &topology->nodes[port->node];
	const struct topology_port *peer = &topology->ports[port->peer];
	const struct topology_node *far = &topology->nodes[peer->node];
	unsigned far_lid =
		far->type == NODE_SWITCH ? topology->ports[far->first_port].lid : peer->lid;

	append_port_number(out, node, port);
	g_string_append_c(out, '\t');
	append_id(out, far);
	append_port_number(out, far, peer);
	g_string_append(out, "\t\t# ");
	if (node->type != NODE_SWITCH)
		g_string_append_printf(out, "lid %u lmc %u ", port->lid, port->lmc);
	append_quoted(out, far->description);
	g_string_append_printf(out, " lid %u %ux%s\n", far_lid, link_width_lanes(port->width),
			       port->speed == SPEED_UNKNOWN ? "???" : link_speed_name(port->speed));
}

static void append_node(GString *out, const struct topology *topology, uint32_t index)
{
	const struct topology_node *node = &topology->nodes[index];
	const struct topology_port *ports = &topology->ports[node->first_port];

	g_string_append_printf(out, "\nvendid=0x%x\ndevid=0x%x\nsysimgguid=0x%" PRIx64 "\n",
			       node->vendor_id, node->device_id, node->system_guid);
	g_string_append_printf(out, "%s=0x%" PRIx64, kinds[node->type].guid_key, node->guid);
	if (node->type == NODE_SWITCH)
		g_string_append_printf(out, "(%" PRIx64 ")", ports[0].guid);
	g_string_append_printf(out, "\n%s\t%u ", kinds[node->type].keyword, node->port_count);
	append_id(out, node);
	g_string_append(out, "\t\t# ");
	append_quoted(out, node->description);
	if (node->type == NODE_SWITCH)
		g_string_append_printf(out, " %s port 0 lid %u lmc %u",
				       node->enhanced_port0 ? "enhanced" : "base", ports[0].lid,
				       ports[0].lmc);
	g_string_append_c(out, '\n');
	for (unsigned number = 1; number <= node->port_count; number++)
		if (ports[number].peer != NO_INDEX)
			append_cable(out, topology, &ports[number]);
}

char *topology_format(const struct topology *topology)
{
	GString *out = g_string_new("#\n# Topology file: written by Weft\n#\n");
	uint32_t first = NO_INDEX;

	if (topology->origin != NO_INDEX) {
		first = topology->ports[topology->origin].node;
		g_string_append_printf(
			out, "# Initiated from node %016" PRIx64 " port %016" PRIx64 "\n",
			topology->nodes[first].guid, topology->ports[topology->origin].guid);
		append_node(out, topology, first);
	}
	for (uint32_t node = 0; node < topology->node_count; node++)
		if (node != first)
			append_node(out, topology, node);
	return g_string_free(out, FALSE);
}
