/* Writes the archive that topology/bundle.h reads. No key goes into it. */
#pragma once

#include "report/snapshot.h"

enum { BUNDLE_PARTS = SNAPSHOT_READINGS | SNAPSHOT_PKEYS | SNAPSHOT_FIRMWARE };

/*
 * `tables` are what the switches hold, and may be NULL. Hiding names changes the snapshot. With a
 * history in the snapshot, this belongs on the history's thread.
 */
GBytes *bundle_write(struct snapshot *snapshot, const struct lft_set *tables, bool hide_names);

/* The same as {"archive": base64}. */
snapshot_report report_archive;
