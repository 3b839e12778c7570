/*
 * Tenancy joins the documents to the rest of the manager. It makes an operator's change to tenants
 * or drains in its document and in the plan, and brings the plan up to date when another manager's
 * copy has changed a document. The core's thread only.
 */
#pragma once

#include "apply/apply.h"
#include "election/archive.h"
#include "state/tenant_store.h"

struct tenancy {
	struct context *context;
	struct archive *archive;
	struct store *store;
	struct apply *apply; /* NULL until the parts are made */
	struct tenants *tenants;
	uint64_t tenant_merges, drain_merges; /* that have been read */
	uint64_t read_us;
};

/* Reads the documents into the context's settings and the store's drain list. */
void tenancy_init(struct tenancy *tenancy, struct archive *archive, struct store *store);
void tenancy_clear(struct tenancy *tenancy);

/* Gives the context's settings the tenants, after a reload has replaced them. */
void tenancy_follow_reload(struct tenancy *tenancy);

/* Without `at_once` the ports are left to the next pass. */
bool tenancy_change(struct tenancy *tenancy, const struct tenant_change *change, bool dry_run,
		    bool at_once, struct tenant_effect *effect, GError **error);

void tenancy_drain(struct tenancy *tenancy, uint32_t port, bool drained);

/* Returns when it next has work. */
uint64_t tenancy_run(struct tenancy *tenancy, bool is_standby);
