/*
 * The periodic check catches what no trap reported. It asks each switch for its PortStateChange and
 * reads a slice of the other nodes, so a settled fabric costs little and gets no Set. Besides, a
 * master looks at its own port twice a second: a switch that has restarted knows no master to send
 * a trap to, and that port is where the restart of our own switch shows.
 */
#pragma once

#include "discovery/survey.h"

struct checks {
	struct survey *survey;
	bool disabled;
	bool watching; /* a look at our own port is under way */
	uint64_t due_us, watch_us;
	uint32_t next_node;
};

/* Starts a check of the switches now, or of every port. */
void checks_start(struct checks *checks, bool everything);

/* Brings the next check forward: traps may have been lost while routes were broken. */
void checks_hurry(struct checks *checks, uint64_t within_us);

void checks_schedule(struct checks *checks);
void checks_run(struct checks *checks);
uint64_t checks_deadline(const struct checks *checks);
