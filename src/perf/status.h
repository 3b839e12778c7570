/* What the performance manager says about itself and about one port, as plain values. */
#pragma once

#include "perf/ber.h"
#include "wire/firmware.h"
#include "wire/perf.h"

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
	uint64_t swept_us;	/* when it ended */
	uint64_t reset_us;	/* when the totals were last set to zero; 0 if never */
	uint64_t queries, timeouts, failures, clears, outside_clears, saturations;
};

struct perf_reading {
	uint64_t totals[COUNTER_COUNT]; /* they go on rising across saturation and clears */
	uint32_t counters;		/* a bit for each that the port has */
	uint32_t rising;		/* the error counters that rose in the last interval */
	uint64_t read_us;
	/* For each second of the last interval; NAN where unknown or a counter saturated. */
	double transmit_bytes, receive_bytes, wait_ticks, errors;
	struct ber ber; /* of what the port receives; unknown while the rates are */
};

/* What happened between a port's last two samples. */
struct perf_interval {
	uint64_t deltas[COUNTER_COUNT];
	double seconds;	  /* 0 after the first sample, which has nothing before it */
	uint32_t cleared; /* the counters that fell, because someone else cleared them */
	uint32_t stuck;	  /* those that are at their limit */
	struct ber_interval ber;
	bool congested, erring;
};

struct perf_firmware {
	uint32_t node;
	uint16_t device_id;
	bool odd;		  /* it does not have the usual version */
	struct firmware firmware; /* with the board ID */
	struct firmware usual;	  /* that of most devices of the model; unknown if there is none */
};

/* Is told of every port as it is read, and of the end of each sweep. */
struct perf_observer {
	void (*measured)(void *context, uint32_t port, const struct perf_interval *interval);
	void (*swept)(void *context);
	void *context;
};
