/*
 * The devices' firmware versions, and which of them are the odd ones out. Devices are compared
 * within a model, which is a device ID with a board ID. The core's thread.
 */
#pragma once

#include "perf/state.h"

/* Notes what a node said. */
void firmware_record(struct perf *perf, uint32_t node, const struct firmware *firmware);

/* A struct perf_firmware for each node that is present and was read, by model, version and name. */
GArray *firmware_list(const struct perf *perf);

/* Brings the finding up to date. */
void firmware_judge(struct perf *perf, uint64_t now_us);
