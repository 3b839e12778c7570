/*
 * Each port's totals, which only rise, and its rates. They are made from counters that stick at
 * their maximum and that anyone may clear.
 */
#pragma once

#include "perf/state.h"

enum {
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
	struct fec_totals fec; /* as last read, if `has_fec` */
	struct ber ber;
	uint16_t rising;
	bool has_fec;
	uint8_t quiet_sweeps; /* since the last physical error */

	/* End ports only: what their agent can do. */
	bool probed;
	bool extended_errors;
	uint8_t silent_sweeps;
	uint8_t fec_failures, firmware_tries; /* since the device may last have booted */
	uint16_t capabilities;
};

/* What a port's counters said in one sweep. */
struct sample {
	uint64_t values[COUNTER_COUNT];
	uint32_t counters;
	uint32_t narrow; /* those that came from PortCounters, and so can saturate */
	bool has_fec;
	struct fec_totals fec;
};

/* The port's record, emptied first if it was another node's. Valid until the next call. */
struct record *record_of(struct perf *perf, uint32_t port);
void record_reset(struct record *record);

/*
 * Takes a sample in and fills `interval`. False if that says nothing of the link's health, as when
 * it has trained since; otherwise sets the rates.
 */
bool record_sample(struct perf *perf, uint32_t port, const struct sample *sample,
		   struct perf_interval *interval, uint64_t now_us);
void record_cleared(struct record *record, uint32_t counters);

/* The narrow counters that have reached so many quarters of their range. */
uint32_t sample_filled(const struct sample *sample, unsigned quarters);

/* `current` is false if the rates are too old to show. */
struct perf_reading record_reading(const struct record *record, bool current);
void record_zero_totals(struct record *record);
