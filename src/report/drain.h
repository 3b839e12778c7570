/* Says what a drain would cost, and what it has achieved. Any thread. */
#pragma once

#include "report/snapshot.h"

/* The port that stands for a target: a switch's port 0 for the switch, and any other for its link.
 */
uint32_t drain_subject(const struct snapshot *snapshot, unsigned index);

/* Reads --keep as a share, which it leaves alone if that is not given. */
bool drain_read_keep(const json_t *arguments, double *share, GError **error);

snapshot_report report_drain_cost, report_drained, report_undrained;
