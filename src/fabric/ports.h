/* Short ways to walk over the fabric's ports and switches, and to ask what state they are in. */
#pragma once

#include "fabric/nodes.h"

static inline uint32_t port_of(const struct fabric *fabric, uint32_t node, unsigned number)
{
	return fabric->nodes[node].first_port + number;
}

static inline uint32_t last_port_of(const struct fabric *fabric, uint32_t node)
{
	return port_of(fabric, node, fabric->nodes[node].info.port_count);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name. */

/* A node's ports with slot 0, which only a switch uses; and without it. */
#define FOR_PORTS(port, fabric, node) \
	for (uint32_t port = port_of(fabric, node, 0); port <= last_port_of(fabric, node); port++)
#define FOR_LINK_PORTS(port, fabric, node) \
	for (uint32_t port = port_of(fabric, node, 1); port <= last_port_of(fabric, node); port++)

/* The node of every switch, the absent ones too. */
#define FOR_SWITCHES(index, fabric)                                                                \
	for (uint32_t index##_sw = 0, index = 0; index##_sw < (fabric)->switch_count &&            \
						 (index = (fabric)->switches[index##_sw].node, 1); \
	     index##_sw++)

/* NOLINTEND(bugprone-macro-parentheses) */

static inline bool is_switch(const struct fabric *fabric, uint32_t node)
{
	return fabric->nodes[node].sw != NO_INDEX;
}

static inline struct switch_info *switch_info_of(const struct fabric *fabric, uint32_t node)
{
	return &fabric->switches[fabric->nodes[node].sw].info;
}

/* Whether it may send a packet by another port than its forwarding table names. */
static inline bool switch_is_adaptive(const struct fabric *fabric, uint32_t node)
{
	const struct ar_info *ar = &fabric->switches[fabric->nodes[node].sw].ar;

	return ar->enabled || ar->fast_recovery_enabled;
}

/* The capability mask, which for a switch's external port is that of its port 0. */
static inline uint32_t port_capabilities(const struct fabric *fabric, uint32_t port)
{
	return fabric->ports[fabric_end_port(fabric, port)].info.capabilities;
}

/* Port 0 of a switch has no link, and counts as up. */
static inline bool port_is_up(const struct fabric *fabric, uint32_t port)
{
	const struct fabric_port *observed = &fabric->ports[port];

	return observed->known && (observed->info.state > LINK_DOWN || observed->number == 0);
}

/* Whether the port is an end of an inter-switch link. */
static inline bool port_is_isl(const struct fabric *fabric, uint32_t port)
{
	uint32_t peer = fabric->ports[port].peer;

	return peer != NO_INDEX && fabric_on_switch(fabric, port) && fabric_on_switch(fabric, peer);
}

/* Whether it is a switch's port with an adapter or a router behind it. */
static inline bool port_faces_end(const struct fabric *fabric, uint32_t port)
{
	uint32_t peer = fabric->ports[port].peer;

	return peer != NO_INDEX && fabric_on_switch(fabric, port) &&
	       !fabric_on_switch(fabric, peer);
}

/* The switch port that enforces an end port's keys, or NO_INDEX. */
static inline uint32_t facing_port(const struct fabric *fabric, uint32_t port)
{
	uint32_t peer = fabric->ports[port].peer;

	return peer != NO_INDEX && port_faces_end(fabric, peer) ? peer : NO_INDEX;
}
