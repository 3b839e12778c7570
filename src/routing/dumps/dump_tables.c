/* The dumps of forwarding tables and distances, with the switches in order of GUID. */
#include "routing/dumps/writers.h"

#include "routing/net.h"
#include "routing/walk.h"

#include <stdlib.h>

enum { NO_HOPS = 0xff };

/* Links between switches that a LID's packets cross from a switch; NO_HOPS if they do not arrive.
 */
static unsigned hops_taken(const struct routes *routes, uint32_t sw, unsigned lid)
{
	struct walk walk = walk_start(routes, sw, 0, lid);

	while (walk_next(&walk))
		continue;
	return walk_arrived(&walk) ? MIN(walk.hops - 1, NO_HOPS) : NO_HOPS;
}

static void write_fdb(FILE *out, const struct net *net, const struct routes *routes, uint32_t node)
{
	const struct graph *graph = net->graph;
	g_autofree uint32_t *fewest = g_new(uint32_t, net->node_count);

	net_distances(net, &node, 1, fewest);
	fprintf(out, "dump_ucast_routes: Switch " GUID_FORMAT "\nLID    : Port : Hops : Optimal\n",
		net_switch(net, node)->guid);
	for (unsigned lid = 1; lid <= graph->lid_top; lid++) {
		if (graph->endpoint_of_lid[lid] == NO_INDEX)
			continue;

		const struct graph_endpoint *endpoint =
			&graph->endpoints[graph->endpoint_of_lid[lid]];
		unsigned port = routes_port(routes, net->nodes[node].sw, lid);
		unsigned last_hop = endpoint->kind != ENDPOINT_SWITCH;

		if (port == LFT_DROP || endpoint->sw == NO_INDEX) {
			fprintf(out, "0x%04X : UNREACHABLE\n", lid);
			continue;
		}

		uint32_t destination = net->node_of_switch[endpoint->sw];
		unsigned hops = hops_taken(routes, net->nodes[node].sw, lid);

		fprintf(out, "0x%04X : %03u  : %02u   : %s\n", lid, port,
			MIN(hops + last_hop, NO_HOPS),
			hops != NO_HOPS && hops == fewest[destination] ? "yes" : "no");
	}
}

void dump_fdbs(FILE *out, const struct dump_input *input)
{
	struct net *net = net_new(input->routes->graph);

	for (uint32_t node = 0; node < net->node_count; node++)
		write_fdb(out, net, input->routes, node);
	net_free(net);
}

static unsigned switch_lid(const struct graph *graph, uint32_t sw)
{
	uint32_t self = graph_port(graph, sw, 0)->endpoint;

	return self == NO_INDEX ? 0 : graph->endpoints[self].lid;
}

static void write_lft(FILE *out, const struct routes *routes, uint32_t sw)
{
	static const char *const kinds[] = {
		[ENDPOINT_HOST] = "Channel Adapter",
		[ENDPOINT_ROUTER] = "Router",
		[ENDPOINT_AGGREGATION] = "Channel Adapter",
		[ENDPOINT_SWITCH] = "Switch",
	};
	const struct graph *graph = routes->graph;

	fprintf(out, "Unicast lids [0-%u] of switch Lid %u guid " GUID_FORMAT " ('%s'):\n",
		graph->lid_top, switch_lid(graph, sw), graph->switches[sw].guid,
		graph->switches[sw].name);
	for (unsigned lid = 1; lid <= graph->lid_top; lid++) {
		uint32_t index = graph->endpoint_of_lid[lid];
		unsigned port = routes_port(routes, sw, lid);

		if (index != NO_INDEX && port != LFT_DROP)
			fprintf(out, "0x%04x %03u # %s portguid " GUID_FORMAT ": '%s'\n", lid, port,
				kinds[graph->endpoints[index].kind], graph->endpoints[index].guid,
				graph->endpoints[index].name);
	}
	fprintf(out, "%u lids dumped\n", graph->lid_top);
}

void dump_lfts(FILE *out, const struct dump_input *input)
{
	struct net *net = net_new(input->routes->graph);

	for (uint32_t node = 0; node < net->node_count; node++)
		write_lft(out, input->routes, net->nodes[node].sw);
	net_free(net);
}

/* `distances` holds the hops from every node to the destination. */
static void write_matrix_row(FILE *out, const struct net *net, uint32_t node,
			     const struct graph_endpoint *destination, const uint8_t *distances)
{
	fprintf(out, "0x%04x: %02x", destination->lid,
		destination->sw == net->nodes[node].sw ? 0 : NO_HOPS);
	for (unsigned port = 1; port <= net_switch(net, node)->port_count; port++) {
		uint32_t channel = net_channel(net, node, port);

		fprintf(out, " %02x",
			channel == NO_INDEX
				? NO_HOPS
				: MIN(distances[net->channels[channel].to] + 1, NO_HOPS));
	}
	fprintf(out, " # portguid " GUID_FORMAT "\n", destination->guid);
}

void dump_lid_matrix(FILE *out, const struct dump_input *input)
{
	struct net *net = net_new(input->routes->graph);
	size_t count = net->node_count;
	g_autofree uint32_t *hops = g_new(uint32_t, count + 1);
	g_autofree uint8_t *distances = g_malloc0(count * count + 1);

	for (uint32_t to = 0; to < count; to++) {
		net_distances(net, &to, 1, hops);
		for (uint32_t from = 0; from < count; from++)
			distances[to * count + from] = MIN(hops[from], NO_HOPS);
	}
	for (uint32_t node = 0; node < count; node++) {
		fprintf(out, "Switch: guid " GUID_FORMAT "\n", net_switch(net, node)->guid);
		for (uint32_t to = 0; to < count; to++)
			if (switch_lid(net->graph, net->nodes[to].sw))
				write_matrix_row(out, net, node,
						 net_target(net, net->nodes[to].first_target),
						 distances + to * count);
	}
	net_free(net);
}

void dump_mcfdbs(FILE *out, const struct dump_input *input)
{
	struct net *net = net_new(input->routes->graph);
	/* Node, MLID and port in one number, so that sorting gathers each switch's rows. */
	g_autoptr(GArray) entries = g_array_new(false, false, sizeof(uint64_t));
	uint64_t last = UINT64_MAX;

	for (size_t group = 0; group < input->group_count; group++) {
		const GArray *exits = input->groups[group].exits;

		for (unsigned i = 0; i < exits->len; i++) {
			struct multicast_exit exit = g_array_index(exits, struct multicast_exit, i);
			uint32_t node = exit.sw < net->graph->switch_count
						? net->node_of_switch[exit.sw]
						: NO_INDEX;
			uint64_t entry =
				(uint64_t)node << 32 | input->groups[group].mlid << 8 | exit.port;

			if (node != NO_INDEX)
				g_array_append_val(entries, entry);
		}
	}
	g_array_sort(entries, compare_u64);
	for (unsigned i = 0; i < entries->len; i++) {
		uint64_t entry = g_array_index(entries, uint64_t, i);

		if (entry >> 32 != last >> 32)
			fprintf(out, "%s\nSwitch " GUID_FORMAT "\nLID    : Out Port(s)",
				i ? "\n" : "", net_switch(net, entry >> 32)->guid);
		if (entry >> 8 != last >> 8)
			fprintf(out, "\n0x%04X :", (uint16_t)(entry >> 8));
		fprintf(out, " 0x%03X ", (uint8_t)entry);
		last = entry;
	}
	fputs(entries->len ? "\n" : "", out);
	net_free(net);
}
