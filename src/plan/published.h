/*
 * What the manager publishes: the one view of the subnet that the SA, the performance manager,
 * commands and dumps read. The manager owns it and keeps it current between its calls to them, on
 * the core's thread. Readers change nothing, and keep no pointer into it across calls.
 */
#pragma once

#include "fabric/fabric.h"
#include "plan/jobs/set.h"
#include "routing/routes.h"
#include "settings/settings.h"

struct published {
	const struct fabric *fabric;
	const struct settings *settings;
	const struct routes *routes; /* installed; NULL before the first */
	uint64_t routes_serial;	     /* rises when they change, or a node gets another name */
	const struct job_set *jobs;  /* that run */
	uint32_t own_port;	     /* the manager's end port; NO_INDEX before it is read */
	struct sm_info self;
	GArray *in_service;  /* a bool for each endpoint, cleared on growth; it may be shorter */
	uint16_t mlid_top;   /* the highest MLID that every switch can forward */
	bool keys_inherited; /* the P_Keys in force are a former master's, not the policy's */
	bool serving; /* master, with the subnet configured; otherwise readers send nothing */
	bool busy;    /* SMPs are under way, and other queries should keep out of their way */
};

/* Whether the endpoint is addressed, routed and Active. NO_INDEX is not. */
static inline bool published_in_service(const struct published *published, uint32_t endpoint)
{
	return endpoint < published->in_service->len &&
	       g_array_index(published->in_service, bool, endpoint);
}

/* The same for an end port, and so for its link. False for a switch's external port. */
static inline bool published_port_in_service(const struct published *published, uint32_t port)
{
	return published_in_service(published, published->fabric->ports[port].endpoint);
}

static inline void published_set_in_service(struct published *published, uint32_t endpoint,
					    bool in_service)
{
	if (endpoint >= published->in_service->len)
		g_array_set_size(published->in_service, published->fabric->endpoint_count);
	g_array_index(published->in_service, bool, endpoint) = in_service;
}

static inline const struct fabric_endpoint *published_own(const struct published *published)
{
	return fabric_endpoint_at(published->fabric, published->own_port);
}
