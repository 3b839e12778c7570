/* Says whether a switch or a link can be unplugged. Any thread. */
#pragma once

#include "report/snapshot.h"

uint32_t drain_subject(const struct snapshot *snapshot);

snapshot_report report_cut_off, report_drained, report_undrained;
