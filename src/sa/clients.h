/*
 * A client is what the SA holds for one endpoint: its registrations and its share of the SA's time.
 * This module also finds endpoints by the names that hosts give them.
 */
#pragma once

#include "sa/state.h"

/* Made on first use. */
struct sa_client {
	uint64_t guid;		/* tells when the fabric gave the endpoint's index to another */
	uint64_t busy_until_ns; /* when its queries so far are paid for, at the allowed rate */
	GQueue memberships;	/* struct member */
	GQueue services;
	GQueue subscriptions;
	GQueue held_back;  /* subscriptions that wait until no Report to the port is under way */
	uint64_t *aliases; /* by GUIDInfo index, in whole blocks */
	uint32_t groups_charged;
	uint8_t alias_blocks;
	uint8_t tables_waiting;
	uint8_t reports_under_way;
	bool aliases_changed;
};

struct sa_client *sa_client_of(struct sa *sa, uint32_t endpoint);
struct sa_client *sa_client_find(const struct sa *sa, uint32_t endpoint); /* may give NULL */

/* Whether the SA deals with the endpoint, which may be NO_INDEX. A guest must be in service. */
static inline bool endpoint_is_addressed(const struct sa *sa, uint32_t endpoint)
{
	const struct fabric *fabric = sa->view->fabric;

	if (endpoint == NO_INDEX)
		return false;
	if (fabric->endpoints[endpoint].vport)
		return published_in_service(sa->view, endpoint);
	return fabric->endpoints[endpoint].lid && fabric_port_under(fabric, endpoint)->known;
}

/* The addressed endpoint with this GUID or alias, or NO_INDEX. */
uint32_t sa_endpoint_of_guid(const struct sa *sa, uint64_t guid);
uint32_t sa_endpoint_of_gid(const struct sa *sa, const uint8_t *gid);
bool sa_prefix_is_local(const struct sa *sa, uint64_t prefix);

/* The endpoint that holds this alias GUID, or NO_INDEX. */
uint32_t sa_endpoint_of_alias(const struct sa *sa, uint64_t guid);

/* This many items or records looked at cost as much as a query. */
enum { WORK_PER_QUERY = 16 };

/* Counts queries against the port's rate. */
void sa_client_charge(struct sa *sa, uint32_t endpoint, uint64_t queries);
bool sa_client_is_over_rate(struct sa *sa, uint32_t endpoint);
