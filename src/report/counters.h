/* Port counters as reports show them. Needs a snapshot with readings. */
#pragma once

#include "report/snapshot.h"

/* {"ports": [...]}: the snapshot's ports that were read, or only those that ever counted an error.
 */
json_t *counters_report(const struct snapshot *snapshot, bool only_errors);
snapshot_report report_counters;

/* A page of linked ports, from this index on. It is short, and is made on the core's thread. */
json_t *report_samples(const struct sm *sm, uint64_t port);
