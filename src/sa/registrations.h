/*
 * What hosts have registered with an SA, as a plain copy: for listings, for opensm-sa.dump and for
 * a takeover. It refers to ports by GUID only, so it belongs to its holder, on any thread.
 */
#pragma once

#include "transport/transport.h"
#include "wire/sa_records.h"
#include "wire/sa_values.h"

struct registered_group {
	struct member_record record; /* with no port GID or join state */
	bool predefined;	     /* by the partition policy: it stays without members */
	uint32_t first_member, member_count;
};

struct registered_member {
	uint8_t gid[GID_SIZE];
	uint64_t port_guid; /* differs from the GID's for an alias; 0 if not known */
	uint8_t join_state; /* of enum join_state */
	bool proxy;
};

struct registered_subscription {
	struct inform_record id;
	struct inform_info info;
	struct mad_address address; /* where Reports go */
};

struct registered_aliases {
	uint64_t port_guid;
	uint16_t lid;
	uint8_t block;
	uint64_t guids[GUID_BLOCK_GUIDS];
};

/* Whether the block holds a GUID other than the port's own. */
bool registered_aliases_any(const struct registered_aliases *block);

struct registrations {
	GArray *groups;	       /* struct registered_group; the SA lists them by MLID */
	GArray *members;       /* struct registered_member */
	GArray *services;      /* struct service_record, with the lease left; never show its key */
	GArray *subscriptions; /* struct registered_subscription */
	GArray *aliases;       /* struct registered_aliases */
};

#define SERVICE_LEASE_FOREVER UINT32_MAX

struct registrations *registrations_new(void);
void registrations_free(struct registrations *registrations);

/* The format of opensm-sa.dump. Parsing gives the whole file or an error. */
char *registrations_format(const struct registrations *all);
struct registrations *registrations_parse(const char *file, const char *text, GError **error);
