/*
 * The performance manager: port counters, their rates, and findings about the links' health.
 * It runs on the core's thread and does no I/O but sending. Its queries have their own small
 * window, and each call does a bounded amount of work.
 */
#pragma once

#include "fabric/findings.h"
#include "plan/published.h"
#include "transport/transport.h"
#include "wire/perf.h"

struct perf;

struct perf *perf_new(const struct published *view, struct transport *transport, struct log *log,
		      struct findings *findings);
void perf_free(struct perf *perf);

/* Any packet of the performance class, timeouts of its own sends included. */
void perf_receive(struct perf *perf, const struct packet *packet, uint64_t now_us);

/* Does a slice of what is due; returns when it next has work, which may be `now_us`. */
uint64_t perf_run(struct perf *perf, uint64_t now_us);

/* A pass ended that changed something, or the view's settings or `serving` changed. */
void perf_refresh(struct perf *perf);

/* What the operator may change while running. A reload that changes a key overrides it. */
struct perf_options {
	bool enabled;
	bool query_capabilities;
	bool forget_absent;
	unsigned sweep_time_s;
};

struct perf_status {
	struct perf_options options;
	bool sweeping;
	unsigned outstanding, window;
	uint64_t sweeps;	/* that have ended */
	uint64_t last_sweep_us; /* how long it took */
	uint64_t reset_us;	/* when the totals were last set to zero; 0 if never */
	uint64_t queries, timeouts, failures, clears, outside_clears, saturations;
};

struct perf_status perf_status(const struct perf *perf);
void perf_set_options(struct perf *perf, const struct perf_options *options);

/* Asks for a sweep, even with polling off. It has ended once perf_status.sweeps is the result. */
uint64_t perf_sweep(struct perf *perf);

/* Counts from zero again, without touching the devices. */
void perf_reset_counters(struct perf *perf, uint64_t now_us);
void perf_forget_absent(struct perf *perf);
void perf_forget_redirections(struct perf *perf);

/* How to reach an end port's general services from our own port. */
struct mad_address perf_agent_address(const struct published *view, uint32_t port);

/* Where an end port's agent asked to be addressed, or NULL. */
const struct mad_address *perf_redirection(const struct perf *perf, uint32_t port);

struct perf_reading {
	uint64_t totals[COUNTER_COUNT]; /* they go on rising across saturation and clears */
	uint32_t counters;		/* a bit for each that the port has */
	uint32_t rising;		/* the error counters that rose in the last interval */
	uint64_t read_us;
	/* For each second of the last interval; NAN where unknown or a counter saturated. */
	double transmit_bytes, receive_bytes, wait_ticks, errors;
};

/* False if the port was never read. */
bool perf_reading(const struct perf *perf, uint32_t port, struct perf_reading *reading);
