/*
 * Looks over the cabling as a whole, for faults that no single device shows: a machine with a dead
 * or misplaced rail, a switch cabled to itself, and drains that cost much. It runs on a worker.
 */
#pragma once

#include "report/snapshot.h"

struct inspection {
	GArray *bad_ports;	/* given: those (uint32_t) whose links should be drained */
	GArray *findings;	/* struct finding, which it appends */
	uint32_t link_to_drain; /* the first of the bad ports that can be spared, or NO_INDEX */
};

/* All that it may find; ends with NULL. */
extern const struct finding_kind *const inspection_kinds[];

void inspect(const struct snapshot *snapshot, struct inspection *inspection);
