/* What the parts of the performance manager share. */
#pragma once

#include "config/config.h"
#include "perf/perf.h"

enum {
	WINDOW_MAX = 64,
	ERROR_COUNTERS = COUNTER_XMIT_DATA,
	WIDE_COUNTERS = COUNTER_COUNT - ERROR_COUNTERS,
};

/* One port's history. A total is the device's last value plus what was carried over clears. */
struct record {
	uint64_t node_guid; /* tells when the fabric gave the slot to another node */
	uint64_t read_us;
	uint64_t *carried; /* COUNTER_COUNT of them; NULL until a counter is first cleared */
	uint64_t last_wide[WIDE_COUNTERS];
	uint32_t last_errors[ERROR_COUNTERS]; /* of a 64-bit error counter, the low half */
	uint32_t counters;		      /* 0 until the port is read */
	float transmit_bytes, receive_bytes, wait_ticks, errors;
	uint16_t rising;
	uint8_t quiet_sweeps; /* since the last physical error */

	/* End ports only: what their agent can do. */
	bool probed;
	bool extended_errors;
	uint8_t silent_sweeps;
	uint16_t capabilities;
};

/* What a port's counters said in one sweep. */
struct sample {
	uint64_t values[COUNTER_COUNT];
	uint32_t counters;
	uint32_t narrow; /* those that came from PortCounters, and so can saturate */
};

/* What happened between a port's last two samples. */
struct interval {
	uint64_t deltas[COUNTER_COUNT];
	double seconds;
};

enum poll_step { POLL_CAPABILITIES, POLL_NARROW, POLL_EXTENDED, POLL_CLEAR };

/* The walk through one agent's ports. It has one query out at a time, to spare the device. */
struct poll {
	bool active, waiting;
	uint32_t agent; /* the end port that answers */
	uint32_t port;
	uint64_t node_guid;
	enum poll_step step;
	uint8_t redirections;
	uint32_t tid;
	uint32_t to_clear;
	uint64_t deadline_us;
	struct sample sample;
};

struct perf {
	const struct published *view;
	struct transport *transport;
	struct log *log;
	struct findings *findings;
	struct log_limit error_limit, clear_limit;

	struct perf_status status;
	struct perf_options configured;
	struct record *records; /* by fabric port; none until the first sweep */
	uint32_t record_count;
	GHashTable *redirections; /* from an end port to a struct mad_address */

	struct poll polls[WINDOW_MAX];
	uint32_t next_tid;
	uint32_t sweep_cursor;
	uint64_t sweep_began_us;      /* NEVER before the first */
	uint64_t last_whole_sweep_us; /* when the last one that ended began */
	bool sweep_wanted;
	uint32_t check_cursor; /* of the check of link speeds; NO_INDEX when it is done */
	bool check_wanted;
};

/* records.c */

/* The port's record, emptied first if it was another node's. Valid until the next call. */
struct record *record_of(struct perf *perf, uint32_t port);
void record_reset(struct record *record);

/* Takes a sample in and judges the link by it. Returns the counters that are close to sticking. */
uint32_t record_sample(struct perf *perf, uint32_t port, const struct sample *sample,
		       uint64_t now_us);
void record_cleared(struct record *record, uint32_t counters);

/* poll.c */

void poll_start(struct perf *perf, struct poll *poll, uint32_t agent);
void poll_send(struct perf *perf, struct poll *poll, uint64_t now_us);
void poll_answered(struct perf *perf, struct poll *poll, const uint8_t *mad, uint64_t now_us);
void poll_timed_out(struct perf *perf, struct poll *poll, uint64_t now_us);

/* health.c */

void health_judge(struct perf *perf, uint32_t port, const struct interval *interval,
		  uint64_t now_us);
void health_check_link(struct perf *perf, uint32_t port, uint64_t now_us);
void health_agent_failed(struct perf *perf, uint32_t agent, const char *how, uint64_t now_us);
void health_agent_answered(struct perf *perf, uint32_t agent);

/* Closes what was concluded from the port's counters. */
void health_forget(struct perf *perf, uint32_t port);
