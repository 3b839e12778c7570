/*
 * Writes the bundle of `weftd --dry-run --bundle`. By its end a dry run sees the fabric as Weft
 * would leave it, so this keeps what the devices said before the first withheld write.
 */
#pragma once

#include "report/snapshot.h"
#include "sm/sm.h"

struct dry_run_bundle {
	struct sm *sm;
	struct snapshot *snapshot;
	struct lft_set tables;
};

void dry_run_bundle_init(struct dry_run_bundle *bundle, struct sm *sm);
void dry_run_bundle_clear(struct dry_run_bundle *bundle);

/* Once the dry run has settled. */
bool dry_run_bundle_write(struct dry_run_bundle *bundle, GError **error);
