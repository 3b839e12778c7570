/* The dumps that describe the fabric: its links, hosts, roots and coordinates. */
#include "routing/dumps/writers.h"

#include "routing/engines/torus.h"

/* The data rate of one lane, as the subnet list spells it. */
static const char *const lane_speeds[SPEED_COUNT] = {
	[SPEED_UNKNOWN] = "2.5", [SPEED_SDR] = "2.5",	  [SPEED_DDR] = "5",  [SPEED_QDR] = "10",
	[SPEED_FDR] = "14",	 [SPEED_FDR10] = "FDR10", [SPEED_EDR] = "25", [SPEED_HDR] = "50",
	[SPEED_NDR] = "100",	 [SPEED_XDR] = "200",
};

struct link_end {
	const char *type, *name;
	const struct graph_device *device;
	uint64_t node_guid, port_guid;
	unsigned lid, port;
	bool manager;
};

static struct link_end adapter_end(const struct graph *graph, uint32_t index, unsigned port)
{
	const struct graph_endpoint *endpoint = &graph->endpoints[index];

	return (struct link_end){
		.type = endpoint->kind == ENDPOINT_ROUTER ? "Rt" : "CA",
		.name = endpoint->name,
		.device = &endpoint->device,
		.node_guid = endpoint->node_guid,
		.port_guid = endpoint->guid,
		.lid = endpoint->lid,
		.port = port,
		.manager = index == graph->sm_endpoint,
	};
}

static struct link_end switch_end(const struct graph *graph, uint32_t sw, unsigned port)
{
	const struct graph_switch *owner = &graph->switches[sw];
	uint32_t self = graph_port(graph, sw, 0)->endpoint;
	struct link_end end = { .port_guid = owner->guid, .port = port };

	if (self != NO_INDEX)
		end = adapter_end(graph, self, port);
	end.type = "SW";
	end.name = owner->name;
	end.device = &owner->device;
	end.node_guid = owner->guid;
	return end;
}

static void write_end(FILE *out, const struct link_end *end, int vendor_digits)
{
	/* Readers find the end of a description by its brace. */
	g_autofree char *name = g_strdelimit(g_strdelimit(g_strdup(end->name), "{", '('), "}", ')');

	fprintf(out,
		"{ %s%s Ports:%02X SystemGUID:%016" PRIx64 " NodeGUID:%016" PRIx64
		" PortGUID:%016" PRIx64 " VenID:%0*X DevID:%04X Rev:%08X {%s} LID:%04X PN:%02X } ",
		end->type, end->manager ? "-SM" : "", end->device->port_count,
		end->device->system_guid, end->node_guid, end->port_guid, vendor_digits,
		end->device->vendor_id, end->device->device_id, end->device->revision, name,
		end->lid, end->port);
}

static void write_link(FILE *out, struct link_end from, struct link_end to,
		       const struct graph_port *port)
{
	write_end(out, &from, 6);
	write_end(out, &to, 8);
	fprintf(out, "PHY=%ux LOG=ACT SPD=%s\n", port->width, lane_speeds[port->speed]);
}

void dump_subnet(FILE *out, const struct dump_input *input)
{
	const struct graph *graph = input->routes->graph;

	for (uint32_t sw = 0; sw < graph->switch_count; sw++) {
		const struct graph_switch *owner = &graph->switches[sw];

		for (unsigned number = 1; owner->present && number <= owner->port_count; number++) {
			const struct graph_port *port = graph_port(graph, sw, number);
			struct link_end near = switch_end(graph, sw, number);

			if (port->cabled != NO_INDEX) {
				write_link(out, near,
					   switch_end(graph, port->cabled, port->peer_port), port);
			} else if (port->endpoint != NO_INDEX) {
				struct link_end far =
					adapter_end(graph, port->endpoint, port->peer_port);

				write_link(out, near, far, port);
				write_link(out, far, near, port);
			}
		}
	}
}

void dump_host_order(FILE *out, const struct dump_input *input)
{
	const struct routes *routes = input->routes;

	for (uint32_t i = 0; i < routes->host_count; i++) {
		const struct graph_endpoint *host =
			&routes->graph->endpoints[routes->host_order[i]];

		fprintf(out, "0x%04x\t%s\n", host->lid, host->name);
	}
}

void dump_roots(FILE *out, const struct dump_input *input)
{
	const struct routes *routes = input->routes;

	for (uint32_t sw = 0; routes->roots && sw < routes->graph->switch_count; sw++)
		if (routes->roots[sw] && routes->graph->switches[sw].present)
			fprintf(out, GUID_FORMAT "\n", routes->graph->switches[sw].guid);
}

void dump_torus(FILE *out, const struct dump_input *input)
{
	const struct graph *graph = input->routes->graph;

	for (uint32_t sw = 0; sw < graph->switch_count; sw++) {
		const struct torus_point *point = torus_vls_point(input->routes->vls, sw);
		const struct graph_switch *owner = &graph->switches[sw];

		if (point && owner->present)
			fprintf(out, "switch %u,%u,%u GUID " GUID_FORMAT " (%s)\n", point->at[0],
				point->at[1], point->at[2], owner->guid, owner->name);
	}
}
