/* The dumps of path SLs and SL2VL tables. */
#include "routing/dumps/writers.h"

static uint64_t table_for(const struct dump_input *input, uint32_t sw, unsigned in, unsigned out)
{
	const struct vl_plan *vls = input->routes->vls;

	if (vls)
		return vls->sl2vl(vls, input->routes->graph, sw, in, out);
	return sw == NO_INDEX ? input->adapter_sl2vl : input->switch_sl2vl;
}

static bool is_linked(const struct graph *graph, uint32_t sw, unsigned number)
{
	const struct graph_port *port = graph_port(graph, sw, number);

	return port->cabled != NO_INDEX || port->endpoint != NO_INDEX;
}

static void for_port_pairs(FILE *out, const struct dump_input *input, uint32_t sw,
			   void (*write)(FILE *out, uint64_t guid, unsigned from, unsigned to,
					 uint64_t table))
{
	const struct graph *graph = input->routes->graph;
	const struct graph_switch *owner = &graph->switches[sw];

	for (unsigned to = !owner->enhanced_port0; to <= owner->port_count; to++)
		for (unsigned from = 0; from <= owner->port_count; from++)
			if (is_linked(graph, sw, from) && is_linked(graph, sw, to))
				write(out, owner->guid, from, to, table_for(input, sw, from, to));
}

static void write_columns(FILE *out, G_GNUC_UNUSED uint64_t guid, unsigned from, unsigned to,
			  uint64_t table)
{
	fprintf(out, "%-3u %-3u :", from, to);
	for (unsigned sl = 0; sl < SL_COUNT; sl++)
		fprintf(out, " %-2u", sl2vl_vl(table, sl));
	fputc('\n', out);
}

void dump_sl2vl(FILE *out, const struct dump_input *input)
{
	static const char rule[] = "#--------------------------------------------------------";
	const struct graph *graph = input->routes->graph;

	for (uint32_t i = 0; i < graph->endpoint_count; i++) {
		const struct graph_endpoint *endpoint = &graph->endpoints[i];
		bool is_switch = endpoint->kind == ENDPOINT_SWITCH;

		if (!endpoint->lid)
			continue;
		fprintf(out, "%s " GUID_FORMAT ", base LID %u, \"%s\"\n",
			is_switch ? "Switch" : "Channel Adapter", endpoint->guid, endpoint->lid,
			endpoint->name);
		fprintf(out, "#in out : 0  1  2  3  4  5  6  7  8  9  10 11 12 13 14 15\n%s\n",
			rule);
		if (is_switch)
			for_port_pairs(out, input, endpoint->sw, write_columns);
		else
			write_columns(out, endpoint->guid, 0, 0, table_for(input, NO_INDEX, 0, 0));
		fprintf(out, "%s\n\n", rule);
	}
}

static void write_bytes(FILE *out, uint64_t guid, unsigned from, unsigned to, uint64_t table)
{
	fprintf(out, GUID_FORMAT " %u %u", guid, from, to);
	for (unsigned sl = 0; sl < SL_COUNT; sl += 2)
		fprintf(out, " 0x%x%x", sl2vl_vl(table, sl), sl2vl_vl(table, sl + 1));
	fputc('\n', out);
}

void dump_vl_maps(FILE *out, const struct dump_input *input)
{
	const struct graph *graph = input->routes->graph;

	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		if (graph->switches[sw].present)
			for_port_pairs(out, input, sw, write_bytes);
}

void dump_path_sls(FILE *out, const struct dump_input *input)
{
	const struct graph *graph = input->routes->graph;

	for (uint32_t source = 0; source < graph->endpoint_count; source++) {
		const struct graph_endpoint *endpoint = &graph->endpoints[source];

		for (unsigned lid = 1; endpoint->lid && lid <= graph->lid_top; lid++)
			if (graph->endpoint_of_lid[lid] != NO_INDEX)
				fprintf(out, GUID_FORMAT " %u %u\n", endpoint->node_guid, lid,
					routes_path_sl(input->routes, source, lid, 0));
	}
}
