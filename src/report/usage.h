/* Counts the routes between some hosts that leave by each port. Any thread. */
#pragma once

#include "report/snapshot.h"

/*
 * `hosts` holds end ports (uint32_t), of which those in service count. Adds to `routes`, by port,
 * one for each ordered pair of them. Returns the pairs that the tables do not deliver.
 */
uint64_t usage_count(const struct snapshot *snapshot, const GArray *hosts, uint64_t *routes);
