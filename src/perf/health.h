/* Findings about links: errors, discards, congestion, and speed below what both ends can do. */
#pragma once

#include "perf/records.h"

/* Also notes in the interval whether the port erred or was congested in it. */
void health_judge(struct perf *perf, uint32_t port, struct perf_interval *interval,
		  uint64_t now_us);
void health_check_link(struct perf *perf, uint32_t port, uint64_t now_us);
void health_agent_failed(struct perf *perf, uint32_t agent, const char *how, uint64_t now_us);
void health_agent_answered(struct perf *perf, uint32_t agent);

/* Closes what was concluded from the port's counters. */
void health_forget(struct perf *perf, uint32_t port);
