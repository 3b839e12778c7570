/*
 * What devices said about their virtual ports. Each one that is not Down is an endpoint that hangs
 * on its physical port. It is a guest once it holds its GUID in the fabric. Three kinds do not:
 * virtual port 0, which stands for the physical port, one whose GUID is in use elsewhere, and one
 * that has been given none.
 *
 * A virtual port's endpoint is given to the next one as soon as it is removed.
 */
#pragma once

#include "fabric/fabric.h"
#include "wire/vports.h"

enum { VPORTS_MAX = 4096, VPORT_PKEY_BLOCKS = 8 };

/* Holds no pointers. */
struct fabric_vport {
	struct vport_info info;
	struct vnode_info node;
	uint8_t description[SMP_DATA_SIZE]; /* as received: untrusted, maybe unterminated */
	uint16_t index;
};

struct fabric_vports {
	struct virtualization_info info;
	bool managed;	      /* virtualisation is on, and the device has passed every check */
	uint32_t count;	      /* one more than the highest index that was ever in use */
	uint32_t endpoints[]; /* by index; NO_INDEX where there is none */
};

void fabric_set_virtualization(struct fabric *fabric, uint32_t port,
			       const struct virtualization_info *info);

/* Returns its endpoint, which has no GUID, LID or P_Keys yet. The port's info must be set. */
uint32_t fabric_add_vport(struct fabric *fabric, uint32_t port, unsigned index,
			  const struct vport_info *info);
void fabric_remove_vport(struct fabric *fabric, uint32_t endpoint);

/* A port's virtual ports have indices below this. */
static inline unsigned fabric_vport_count(const struct fabric *fabric, uint32_t port)
{
	return fabric->ports[port].vports ? fabric->ports[port].vports->count : 0;
}

/* The endpoint of the virtual port with this index, or NO_INDEX. */
static inline uint32_t fabric_vport_at(const struct fabric *fabric, uint32_t port, unsigned index)
{
	return index < fabric_vport_count(fabric, port)
		       ? fabric->ports[port].vports->endpoints[index]
		       : NO_INDEX;
}

#define FOR_VPORTS(endpoint, fabric, port)                                            \
	for (uint32_t endpoint##_index = 0, endpoint;                                 \
	     endpoint##_index < fabric_vport_count(fabric, port); endpoint##_index++) \
		if (((endpoint) = fabric_vport_at(fabric, port, endpoint##_index)) != NO_INDEX)

static inline bool fabric_vports_are_managed(const struct fabric *fabric, uint32_t port)
{
	return fabric->ports[port].vports && fabric->ports[port].vports->managed;
}

static inline bool fabric_is_guest(const struct fabric *fabric, uint32_t endpoint)
{
	return endpoint != NO_INDEX && fabric->endpoints[endpoint].vport &&
	       fabric->endpoints[endpoint].guid;
}

/* A guest that another manager left Active is served even where nothing may be written. */
static inline bool fabric_guest_is_served(const struct fabric *fabric, uint32_t endpoint)
{
	return fabric_is_guest(fabric, endpoint) &&
	       (fabric_vports_are_managed(fabric, fabric->endpoints[endpoint].port) ||
		fabric->endpoints[endpoint].vport->info.state == LINK_ACTIVE);
}

static inline bool fabric_guest_needs_lid(const struct fabric *fabric, uint32_t endpoint)
{
	return fabric_guest_is_served(fabric, endpoint) &&
	       fabric->endpoints[endpoint].vport->info.lid_required;
}

/* The endpoint whose LID this one uses: itself, another guest or its physical port's. */
uint32_t fabric_lid_owner(const struct fabric *fabric, uint32_t endpoint);

/* The base LID that reaches the endpoint; 0 if there is none yet. */
static inline uint16_t fabric_endpoint_lid(const struct fabric *fabric, uint32_t endpoint)
{
	const struct fabric_endpoint *end = &fabric->endpoints[endpoint];

	return end->vport ? fabric->endpoints[fabric_lid_owner(fabric, endpoint)].lid : end->lid;
}

/* What the policy takes the endpoint for. */
static inline enum node_type fabric_endpoint_type(const struct fabric *fabric, uint32_t endpoint)
{
	const struct fabric_endpoint *end = &fabric->endpoints[endpoint];

	return end->vport ? NODE_GUEST : fabric_node_of(fabric, end->port)->info.type;
}

/* For messages: a port's label, or `guest 0x0002c90300aa0001 on "host" port 1`. */
struct label fabric_endpoint_label(const struct fabric *fabric, uint32_t endpoint);
