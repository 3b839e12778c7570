/*
 * A fabric's devices and cables, as a file or a generator describes them. Plain data with one
 * owner; safe to read from any thread once built.
 */
#pragma once

#include "wire/link.h"

enum {
	TOPOLOGY_NODES_MAX = 200000, /* four times what one subnet can address */
	TOPOLOGY_PORTS_MAX = 4000000,
	TOPOLOGY_NODE_PORTS_MAX = 254,
	TOPOLOGY_DESCRIPTION_MAX = 64,
};

/* Every node has ports 0 to port_count. Port 0 of an adapter or router is a placeholder. */
struct topology_port {
	uint64_t guid; /* a switch's ports all carry its port 0's */
	uint32_t node;
	uint32_t peer; /* a port's index, or NO_INDEX */
	uint16_t lid;  /* as captured, on end ports and port 0; else 0 */
	uint8_t lmc;
	uint8_t number;
	uint8_t width; /* enum link_width, of the cable */
	uint8_t speed; /* enum link_speed, of the cable */
};

struct topology_node {
	enum node_type type;
	uint32_t first_port; /* the index of its port 0 */
	uint8_t port_count;
	bool enhanced_port0;
	uint16_t device_id;
	uint32_t vendor_id;
	uint64_t guid;
	uint64_t system_guid;
	char *id; /* what a file's cables call it; NULL for the usual name made from its GUID */
	char description[TOPOLOGY_DESCRIPTION_MAX + 1]; /* raw: see text_printable */
};

struct topology {
	struct topology_node *nodes;
	struct topology_port *ports;
	uint32_t node_count, port_count;
	uint32_t origin; /* the port where a manager runs unless told otherwise; see below */
	uint32_t node_room, port_room;
};

/*
 * A file in any format of readers.h, or else a shape such as "fattree3 24 --cut 1", which may also
 * be spelt "fattree3:24,cut=1". The origin is the port a capture was made from, else the first
 * node's; in a shape it is H0's.
 */
struct topology *topology_load(const char *file_or_shape, GError **error);
struct topology *topology_parse(const char *file, const char *text, GError **error);
struct topology *topology_generate(const char *shape, GError **error);
void topology_free(struct topology *topology);

/* One line for each shape and option, for --help. */
extern const char topology_shape_help[];

/* In ibnetdiscover's format, with the origin's node first, where ibsim attaches a client. */
char *topology_format(const struct topology *topology);

/* Building by hand. Indices stay valid; pointers into the arrays do not. */
struct topology *topology_new(void);

/*
 * Returns the node's index. A `guid` of 0 makes one up. An adapter's port N gets GUID guid + N.
 * The first adapter added, else the first switch, becomes the origin.
 */
uint32_t topology_add_node(struct topology *topology, enum node_type type, unsigned port_count,
			   uint64_t guid, const char *description);

/* A 4x EDR cable between two free ports. */
void topology_connect(struct topology *topology, uint32_t port, uint32_t peer);

static inline uint32_t topology_port(const struct topology *topology, uint32_t node,
				     unsigned number)
{
	INVARIANT(node < topology->node_count && number <= topology->nodes[node].port_count);
	return topology->nodes[node].first_port + number;
}

/* The first node with this description or id, or NO_INDEX. Takes time linear in the nodes. */
uint32_t topology_find(const struct topology *topology, const char *name);

/* Port 0 of a switch; the first cabled port of anything else, or its port 1. */
uint32_t topology_home_port(const struct topology *topology, uint32_t node);
