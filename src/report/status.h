/*
 * Sums up the manager's role, what the fabric holds, and what is wrong. This report reads the core
 * itself, on its thread, so that it never waits behind a slow one.
 */
#pragma once

#include "rpc/json.h"
#include "sm/sm.h"

struct status_input {
	const struct sm *sm;
	uint64_t now_us, started_us;
	int64_t wall_offset_us;
	bool simulated;
	unsigned findings_max;
};

json_t *report_status(const struct status_input *input, bool *bad_news);
