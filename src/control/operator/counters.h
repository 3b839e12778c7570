/* Port counters as reports show them. Needs a snapshot with readings. */
#pragma once

#include "control/operator/snapshot.h"

/* {"ports": [...]}: the snapshot's ports that were read, or only those that ever counted an error.
 */
json_t *counters_report(const struct snapshot *snapshot, bool only_errors);
void counters_show(const json_t *result, struct output *out);
