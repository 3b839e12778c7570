/*
 * The observed fabric: what devices last said, in dense arrays. The manager writes it and others
 * read it, all on the core's thread.
 *
 * A port is a cable's end. An endpoint is what traffic is addressed to: it has a GUID, P_Keys and
 * perhaps a LID, and hangs on a port. Each end port, which is an adapter's or a router's port or a
 * switch's port 0, has one.
 *
 * Indices are stable. A node that leaves keeps its slots, marked absent, and gets them back when it
 * returns; only the slots of a long-gone node are given to another. Pointers into the arrays last
 * until the next node is added.
 */
#pragma once

#include "wire/link.h"
#include "wire/vendor.h"

/* What the switch in front of an adapter says that it is. */
enum node_mark { MARK_UNREAD, MARK_ORDINARY, MARK_AGGREGATION };

struct fabric_node {
	struct node_info info; /* port_guid and local_port are those of the first contact */
	uint8_t description[SMP_DATA_SIZE]; /* as received: untrusted, maybe unterminated */
	char *name;	     /* a printable GRefString: from the name map, description or GUID */
	uint32_t first_port; /* of info.port_count + 1 slots; only a switch uses slot 0 */
	uint32_t sw;	     /* NO_INDEX unless it is a switch */
	bool present;
	enum node_mark mark;
	struct general_info general; /* all zeros unless it is NVIDIA's and has said */
};

/* SL2VL and arbitration tables that a port confirmed. */
struct fabric_qos {
	uint64_t sl2vl;		  /* for traffic that leaves by this port... */
	uint64_t *sl2vl_by_input; /* ...unless it differs by input port: port_count + 1 tables */
	struct vlarb_block vlarb[VLARB_BLOCKS];
};

/* A P_Key table as it was read: a whole number of blocks, or none. */
struct pkey_list {
	uint16_t count;
	uint16_t *keys;
};

struct fabric_endpoint {
	uint64_t guid; /* 0 until it is read, and while the endpoint is unused */
	uint32_t port;
	uint16_t lid; /* the base LID once it is planned and confirmed, else 0 */
	uint8_t lmc;
	uint32_t next_unused;
	struct pkey_list pkeys;
	struct fabric_vport *vport; /* NULL unless it is a virtual port; see vports.h */
};

struct fabric_port {
	struct port_info info; /* valid if `known`; of a Down switch port, only the two states */
	uint32_t node;
	uint32_t endpoint;    /* NO_INDEX unless it is an end port */
	uint32_t peer;	      /* the port at the cable's other end, or NO_INDEX */
	uint32_t former_peer; /* while there is no peer, the last one; or NO_INDEX */
	uint8_t number;
	bool known; /* the port is in the fabric and its PortInfo has been read */
	bool fdr10_active;
	struct pkey_list enforced;    /* of a switch's external port that faces an end port */
	struct fabric_qos *qos;	      /* NULL until a table is written */
	struct fabric_vports *vports; /* NULL until its VirtualizationInfo is read */
	uint64_t state_since_us;
};

struct fabric_switch {
	uint32_t node;
	struct switch_info info;
	struct ar_info ar; /* all zeros unless it has the attribute */
	GHashTable *mft;   /* confirmed multicast masks; read them with fabric_mft */
	uint8_t mft_positions;
};

/* Another subnet manager, as its SMInfo last read. */
struct fabric_manager {
	uint32_t port;
	struct sm_info info;
};

struct fabric {
	struct fabric_node *nodes;
	struct fabric_port *ports;
	struct fabric_switch *switches;
	struct fabric_endpoint *endpoints;
	uint32_t node_count, port_count, switch_count, endpoint_count;
	uint32_t node_room, port_room, switch_room, endpoint_room;
	uint32_t own_port;	   /* the SM's end port; NO_INDEX before it is read */
	uint32_t unused_endpoint;  /* the first that a virtual port left, or NO_INDEX */
	uint16_t lid_top;	   /* no endpoint ever had a higher LID */
	GArray *managers;	   /* of struct fabric_manager */
	uint32_t *endpoint_of_lid; /* LID_UNICAST_MAX + 1 entries */
	GHashTable *node_of_guid, *endpoint_of_guid;
};

struct fabric *fabric_new(void);
void fabric_free(struct fabric *fabric);

/* Adds a present node with no port known. */
uint32_t fabric_add_node(struct fabric *fabric, const struct node_info *info);

/* Gives an absent node's slots to a new node of the same type and port count. */
void fabric_reuse_node(struct fabric *fabric, uint32_t node, const struct node_info *info);

/* For vports.c. The new endpoint is not initialised. */
uint32_t fabric_add_endpoint(struct fabric *fabric);

void fabric_set_name(struct fabric *fabric, uint32_t node, const char *name);
void fabric_set_guid(struct fabric *fabric, uint32_t endpoint, uint64_t guid);
void fabric_set_lid(struct fabric *fabric, uint32_t endpoint, uint16_t lid, uint8_t lmc);
void fabric_link(struct fabric *fabric, uint32_t port, uint32_t peer);
void fabric_unlink(struct fabric *fabric, uint32_t port);

/* These give NO_INDEX if there is none. By GUID they also find what is now absent. */
uint32_t fabric_find_node(const struct fabric *fabric, uint64_t node_guid);
uint32_t fabric_find_endpoint(const struct fabric *fabric, uint64_t guid);

static inline uint32_t fabric_endpoint_of_lid(const struct fabric *fabric, unsigned lid)
{
	return lid <= LID_UNICAST_MAX ? fabric->endpoint_of_lid[lid] : NO_INDEX;
}

/* The port that an endpoint hangs on; NO_INDEX for NO_INDEX. */
static inline uint32_t fabric_port_of(const struct fabric *fabric, uint32_t endpoint)
{
	return endpoint == NO_INDEX ? NO_INDEX : fabric->endpoints[endpoint].port;
}

static inline uint32_t fabric_find_port(const struct fabric *fabric, uint64_t guid)
{
	return fabric_port_of(fabric, fabric_find_endpoint(fabric, guid));
}

static inline uint32_t fabric_port_of_lid(const struct fabric *fabric, unsigned lid)
{
	return fabric_port_of(fabric, fabric_endpoint_of_lid(fabric, lid));
}

/* An end port's endpoint. Any other port gives a blank one, with GUID 0, LID 0 and no P_Keys. */
static inline const struct fabric_endpoint *fabric_endpoint_at(const struct fabric *fabric,
							       uint32_t port)
{
	static const struct fabric_endpoint blank = { .port = NO_INDEX };
	uint32_t endpoint = fabric->ports[port].endpoint;

	return endpoint == NO_INDEX ? &blank : &fabric->endpoints[endpoint];
}

/* The table that a port holds: its endpoint's, or the one that a switch enforces there. */
static inline struct pkey_list *fabric_port_pkeys(const struct fabric *fabric, uint32_t port)
{
	struct fabric_port *held = &fabric->ports[port];

	return held->endpoint == NO_INDEX ? &held->enforced
					  : &fabric->endpoints[held->endpoint].pkeys;
}

static inline struct fabric_node *fabric_node_of(const struct fabric *fabric, uint32_t port)
{
	return &fabric->nodes[fabric->ports[port].node];
}

static inline struct fabric_port *fabric_port_under(const struct fabric *fabric, uint32_t endpoint)
{
	return &fabric->ports[fabric->endpoints[endpoint].port];
}

static inline bool fabric_on_switch(const struct fabric *fabric, uint32_t port)
{
	return fabric_node_of(fabric, port)->sw != NO_INDEX;
}

/* The port that holds this one's LID, GUID, M_Key and capability masks. */
static inline uint32_t fabric_end_port(const struct fabric *fabric, uint32_t port)
{
	return fabric_on_switch(fabric, port) ? fabric_node_of(fabric, port)->first_port : port;
}

static inline bool fabric_is_end_port(const struct fabric *fabric, uint32_t port)
{
	return fabric->ports[port].endpoint != NO_INDEX;
}

/* A switch port 0 that has no link state, MTU or LMC of its own. */
bool fabric_is_base_port0(const struct fabric *fabric, uint32_t port);

enum link_speed fabric_port_speed(const struct fabric *fabric, uint32_t port);
uint32_t fabric_port_rate_mbps(const struct fabric *fabric, uint32_t port);

/* The confirmed SL2VL table from a switch's input port to this port; 0 if none was written. */
uint64_t fabric_sl2vl(const struct fabric *fabric, uint32_t port, unsigned input);

/* A confirmed block of 32 multicast port masks; NULL if they are all 0. */
const uint16_t *fabric_mft(const struct fabric *fabric, uint32_t sw, unsigned block,
			   unsigned position);
void fabric_set_mft(struct fabric *fabric, uint32_t sw, unsigned block, unsigned position,
		    const uint16_t *masks);

/* For messages: `"leaf 3" port 7`, and the same followed by ` to "host" port 1`. */
struct label {
	char text[600];
};

struct label fabric_port_label(const struct fabric *fabric, uint32_t port);
struct label fabric_link_label(const struct fabric *fabric, uint32_t port);
