/* Each trap is repressed and counted against storms. At most it says what to read again. */
#pragma once

#include "discovery/periodic_check.h"
#include "discovery/vports.h"

struct traps {
	struct context *context;
	struct survey *survey;
	struct periodic_check *periodic;
	struct vports *vports;
	GTree *tallies;
	uint64_t deadline_us, next_echo_us;
	struct log_limit log_limit;
};

void traps_init(struct traps *traps, struct periodic_check *periodic, struct vports *vports);
void traps_clear(struct traps *traps);

void traps_receive(struct traps *traps, const struct smp *smp, const struct mad_address *source);
void traps_run(struct traps *traps);
