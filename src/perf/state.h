/* What the modules of the performance manager share. */
#pragma once

#include "fabric/findings.h"
#include "mad/requester.h"
#include "perf/status.h"
#include "plan/published.h"

enum { WINDOW_MAX = 64 };

struct perf {
	const struct published *view;
	struct channel *channel;
	struct log *log;
	struct findings *findings;
	struct log_limit error_limit, clear_limit;

	struct perf_status status;
	struct perf_options configured;
	struct record *records; /* by fabric port; none until the first sweep */
	uint32_t record_count;
	GHashTable *redirections; /* from an end port to a struct mad_address */

	GArray *firmware; /* by node; NULL until one is read */
	struct perf_observer observer;

	struct poll *polls; /* WINDOW_MAX of them */
	uint32_t sweep_cursor;
	uint64_t sweep_began_us;   /* NEVER before the first */
	uint64_t current_since_us; /* rates from earlier readings say nothing of the present */
	bool sweep_wanted;
	uint32_t check_cursor; /* of the check of link speeds; NO_INDEX when it is done */
	bool check_wanted;
};
