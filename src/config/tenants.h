/*
 * Tenants are the partitions that were made at run time, and their members. This is their value in
 * memory; state/tenant_store.h changes it together with what is stored. A copy costs nothing, does
 * not see later changes, and may be read on any thread.
 */
#pragma once

#include "config/partition.h"

enum { TENANT_NAME_MAX = 64 };

struct tenant_options {
	char name[TENANT_NAME_MAX + 1];
	bool ipoib;
	uint8_t mtu, rate, sl; /* the first two are codes */
};

struct tenant {
	uint16_t pkey;
	struct tenant_options options;
	struct partition partitions[2]; /* while QoS is off, and while it is on */
};

struct tenant_member {
	uint64_t guid;
	uint16_t pkey;
	bool limited, index0;
	uint64_t time_us; /* of the request: of a port's tenants, the last to ask gets index 0 */
};

struct tenants;

struct tenants *tenants_new(void);
struct tenants *tenants_copy(const struct tenants *tenants);
void tenants_free(struct tenants *tenants);

struct tenant_options tenant_default_options(uint16_t pkey);

/* Makes or changes a tenant. NULL options remove it, which needs its members to have gone. */
void tenants_define(struct tenants *tenants, uint16_t pkey, const struct tenant_options *options);
void tenants_put_member(struct tenants *tenants, const struct tenant_member *member);
void tenants_drop_member(struct tenants *tenants, uint16_t pkey, uint64_t guid);

/* A P_Key is remembered once its tenant has been deleted, so that nobody may keep it. */
void tenants_retire(struct tenants *tenants, uint16_t pkey);
bool tenants_ever_had(const struct tenants *tenants, uint16_t pkey);

unsigned tenants_count(const struct tenants *tenants);
unsigned tenants_member_count(const struct tenants *tenants);

/* These return NULL if there is none. A result is valid until this copy changes. */
const struct tenant *tenants_find(const struct tenants *tenants, uint16_t pkey);
const struct tenant_member *tenants_find_member(const struct tenants *tenants, uint16_t pkey,
						uint64_t guid);

/* Each walks in ascending order, and starts with `after` 0. */
const struct tenant *tenants_next(const struct tenants *tenants, uint16_t after);
const struct tenant_member *tenants_next_member(const struct tenants *tenants, uint16_t pkey,
						uint64_t after);
const struct tenant_member *tenants_next_of_port(const struct tenants *tenants, uint64_t guid,
						 uint16_t after);
