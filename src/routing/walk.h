/*
 * Follows one packet through the forwarding tables, a switch at a time. Whatever needs the path of
 * a single pair uses this; verify/survey.h follows all pairs at once. It only reads, on any thread.
 *
 *	struct walk walk = walk_from(routes, source_endpoint, lid);
 *
 *	while (walk_next(&walk))
 *		... the packet enters walk.sw by walk.input, and leaves by walk.output ...
 *	if (walk_arrived(&walk)) ...
 */
#pragma once

#include "routing/net.h"

struct walk {
	const struct routes *routes;
	uint32_t sw, next_sw;
	uint32_t hops; /* the switches passed so far, this one included */
	uint16_t lid;
	uint8_t input, output; /* output 0 delivers to the switch itself */
	uint8_t next_input;
	const struct graph_port *port; /* the output port, or NULL if the packet was dropped */
};

/* For a packet that enters a switch, which may be NO_INDEX or absent, by a port. */
static inline struct walk walk_start(const struct routes *routes, uint32_t sw, unsigned input,
				     unsigned lid)
{
	return (struct walk){ .routes = routes, .next_sw = sw, .next_input = input, .lid = lid };
}

static inline struct walk walk_from(const struct routes *routes, uint32_t endpoint, unsigned lid)
{
	const struct graph_endpoint *source = &routes->graph->endpoints[endpoint];

	return walk_start(routes, source->sw, source->port, lid);
}

/* Passes the next switch. False once the packet is delivered or dropped, or has gone in a circle.
 */
static inline bool walk_next(struct walk *walk)
{
	const struct graph *graph = walk->routes->graph;

	if (walk->next_sw >= graph->switch_count || walk->hops == graph->switch_count)
		return false;
	walk->sw = walk->next_sw;
	walk->input = walk->next_input;
	walk->output = routes_port(walk->routes, walk->sw, walk->lid);
	walk->next_sw = NO_INDEX;
	walk->port = NULL;
	if (walk->output > graph->switches[walk->sw].port_count)
		return false;
	walk->port = graph_port(graph, walk->sw, walk->output);
	walk->next_sw = walk->port->cabled;
	walk->next_input = walk->port->peer_port;
	walk->hops++;
	return true;
}

/* Whether the last hop delivered the packet to the owner of its LID. */
static inline bool walk_arrived(const struct walk *walk)
{
	return walk->port && walk->port->endpoint != NO_INDEX &&
	       walk->port->endpoint == graph_endpoint_of_lid(walk->routes->graph, walk->lid);
}

/* Passes the next switch, and gives the channel taken; NO_INDEX where the packet leaves the net. */
static inline uint32_t walk_next_channel(struct walk *walk, const struct net *net)
{
	return walk_next(walk) ? net->channel_of_port[walk->port - walk->routes->graph->ports]
			       : NO_INDEX;
}
