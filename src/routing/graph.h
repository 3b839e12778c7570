/*
 * The graph is the input of routing: the switches, cables and addresses of a fabric. It is
 * immutable once sealed and reference-counted, and so safe on any thread.
 *
 * A switch keeps its index from one graph of a fabric to the next, even while it is absent. Indices
 * follow discovery, so results that must repeat order things by GUID.
 */
#pragma once

#include "fabric/endpoint_kind.h"
#include "wire/link.h"

struct graph_port {
	uint32_t peer;	   /* the switch that routes may reach through this port, or NO_INDEX */
	uint32_t cabled;   /* the same, but also set for a live cable that routes must leave */
	uint32_t endpoint; /* what a packet is delivered to here, or NO_INDEX */
	uint32_t rate_mbps;
	uint8_t peer_port; /* the number at the far end, be it a switch's or an adapter's */
	uint8_t width;	   /* physical lanes: 1, 2, 4, 8 or 12 */
	uint8_t speed;	   /* enum link_speed */
	uint8_t mtu;	   /* a code */
	uint8_t vls;	   /* data VLs that the link will run */
	bool throttled;	   /* slower or narrower than both its ends support */
};

/* What NodeInfo says of a device. Only dumps use it. */
struct graph_device {
	uint64_t system_guid;
	uint32_t vendor_id, revision;
	uint16_t device_id;
	uint8_t port_count;
};

struct graph_switch {
	uint64_t guid;
	char *name;	     /* a GRefString */
	uint32_t first_port; /* of port_count + 1; port 0 delivers to the switch itself */
	uint8_t port_count;
	bool present; /* the present switches are connected through `peer` */
	bool enhanced_port0;
	struct graph_device device;
};

/* Something with a LID. */
struct graph_endpoint {
	uint64_t guid; /* of the port */
	uint64_t node_guid;
	char *name;  /* a GRefString */
	uint32_t sw; /* where it hangs; NO_INDEX for adapters back to back */
	uint8_t port;
	uint8_t lmc;
	uint16_t lid;
	enum endpoint_kind kind;
	struct graph_device device;
};

struct graph {
	struct graph_switch *switches;
	struct graph_port *ports;
	struct graph_endpoint *endpoints;
	uint32_t switch_count, port_count, endpoint_count;
	uint32_t sm_endpoint; /* or NO_INDEX */

	/* Derived by graph_seal. */
	uint32_t *endpoint_of_lid; /* lid_top + 1 entries, NO_INDEX where unused */
	uint16_t lid_top;
	uint8_t isl_vls; /* the fewest data VLs on a switch-to-switch link */
	uint8_t end_vls; /* the fewest on a link to an adapter or router */
};

/* Zeroed arrays of these sizes, with every index in a port set to NO_INDEX, for the caller to fill.
 */
struct graph *graph_new(uint32_t switch_count, uint32_t port_count, uint32_t endpoint_count);
struct graph *graph_copy(const struct graph *graph); /* to be changed, and then sealed */
void graph_seal(struct graph *graph);
struct graph *graph_ref(const struct graph *graph);
void graph_unref(struct graph *graph);

static inline struct graph_port *graph_port(const struct graph *graph, uint32_t sw, unsigned port)
{
	return &graph->ports[graph->switches[sw].first_port + port];
}

static inline uint32_t graph_endpoint_of_lid(const struct graph *graph, unsigned lid)
{
	return lid <= graph->lid_top ? graph->endpoint_of_lid[lid] : NO_INDEX;
}

/* An endpoint whose LID is 0 has none, and is not routed. */
static inline unsigned graph_lid_count(const struct graph_endpoint *endpoint)
{
	return endpoint->lid ? 1U << endpoint->lmc : 0;
}

/* Blocks in a forwarding table that holds every LID. */
static inline uint32_t graph_lft_blocks(const struct graph *graph)
{
	return graph->lid_top / LFT_BLOCK_LIDS + 1;
}

/* Appends a switch port as the operator knows it: description, GUID and number. */
void graph_append_port(const struct graph *graph, uint32_t sw, unsigned port, GString *text);
