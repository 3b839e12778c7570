/* Port counters as reports show them. Needs a snapshot with readings. */
#pragma once

#include "report/snapshot.h"

/* {"ports": [...]}: the snapshot's ports that were read, or only those that ever counted an error.
 */
json_t *counters_report(const struct snapshot *snapshot, bool only_errors);
snapshot_report report_counters;

/* JSON's integers end at 2^63, which a device that lies can pass. */
json_t *describe_total(uint64_t total);
