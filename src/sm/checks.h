/*
 * The periodic check, which catches what no trap reported. It asks each switch for its change bit
 * and reads a slice of the other nodes, so a settled fabric costs little and gets no Set.
 */
#pragma once

#include "base/base.h"

struct sm;

struct checks {
	bool disabled;
	uint64_t due_us;
	uint32_t next_node;
};

void checks_start(struct sm *sm, bool everything);

void checks_reread_idle_ports(struct sm *sm, uint32_t node);

/* Brings the next check forward: traps may have been lost while routes were broken. */
void checks_hurry(struct sm *sm, uint64_t within_us);

void checks_schedule(struct sm *sm);
void checks_run(struct sm *sm);
uint64_t checks_deadline(const struct sm *sm);
