/*
 * The tenant store: how tenants are written in their document, and the changes that callers can
 * make to them. A change costs what it names, and making it twice is the same as making it once.
 */
#pragma once

#include "config/policy.h"
#include "config/tenants.h"
#include "state/documents.h"

#define TENANTS_DOCUMENT "tenants"

enum { TENANTS_MAX = 16000, TENANT_MEMBERS_MAX = 500000 };

enum tenant_action {
	TENANT_ADD,	/* makes the tenant if need be, and adds or changes members */
	TENANT_REPLACE, /* the same, and removes all other members */
	TENANT_REMOVE,	/* members only */
	TENANT_DELETE,	/* the tenant with its members */
};

enum tenant_option {
	TENANT_NAME = 1,
	TENANT_IPOIB = 2,
	TENANT_MTU = 4,
	TENANT_RATE = 8,
	TENANT_SL = 16,
};

struct tenant_change {
	enum tenant_action action;
	uint16_t pkey;
	unsigned given; /* of enum tenant_option; the others keep their values */
	struct tenant_options options;
	const struct tenant_member *members; /* their P_Keys and times are not read */
	unsigned member_count;
};

struct tenant_effect {
	bool created, deleted, options_changed;
	GArray *added, *changed, *removed; /* GUIDs */
};

void tenant_effect_clear(struct tenant_effect *effect);

/* Reads every tenant. Entries that cannot be read grant nothing, and are counted. */
struct tenants *tenant_store_read(const struct documents *documents, unsigned *unreadable);

/* Refuses a change that conflicts with the partition file, or goes beyond a limit. */
bool tenant_store_check(const struct tenants *tenants, const struct policy *policy,
			const struct tenant_change *change, GError **error);

/* Makes a change that passed the check. For a dry run, give a copy and NULL for `documents`. */
void tenant_store_apply(struct tenants *tenants, struct documents *documents,
			const struct tenant_change *change, struct tenant_effect *effect);

/* Refuses a partition file that defines the key or the name of a tenant, and names both. */
bool tenant_store_check_policy(const struct tenants *tenants, const struct policy *policy,
			       GError **error);
