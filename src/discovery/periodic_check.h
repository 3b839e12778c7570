/*
 * The periodic check catches what no trap reported. It asks each switch for its PortStateChange and
 * reads a slice of the other nodes, so a settled fabric costs little and gets no Set. Besides, a
 * master looks at its own port twice a second: a switch that has restarted knows no master to send
 * a trap to, and that port is where the restart of our own switch shows.
 */
#pragma once

#include "discovery/survey.h"

struct periodic_check {
	struct survey *survey;
	bool disabled;
	bool watching; /* a look at our own port is under way */
	uint64_t due_us, watch_us;
	uint32_t next_node;
};

/* Starts a check of the switches now, or of every port. */
void periodic_check_start(struct periodic_check *periodic, bool everything);

/* Brings the next check forward: traps may have been lost while routes were broken. */
void periodic_check_hurry(struct periodic_check *periodic, uint64_t within_us);

void periodic_check_schedule(struct periodic_check *periodic);
void periodic_check_run(struct periodic_check *periodic);
uint64_t periodic_check_deadline(const struct periodic_check *periodic);
