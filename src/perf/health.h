/* Findings about links: errors, discards, congestion, and speed below what both ends can do. */
#pragma once

#include "perf/records.h"

void health_judge(struct perf *perf, uint32_t port, const struct interval *interval,
		  uint64_t now_us);
void health_check_link(struct perf *perf, uint32_t port, uint64_t now_us);
void health_agent_failed(struct perf *perf, uint32_t agent, const char *how, uint64_t now_us);
void health_agent_answered(struct perf *perf, uint32_t agent);

/* Closes what was concluded from the port's counters. */
void health_forget(struct perf *perf, uint32_t port);
