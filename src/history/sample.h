/*
 * What one port counted in a stretch of time, and its packed form. Samples add up, which is all
 * that thinning the history takes. Any thread.
 *
 * Packed, a sample is a varint with a bit for each amount that is not zero, and then those amounts.
 * Nearly every port has the rough ones, which take two bytes each and keep three digits. The rest
 * are rare and exact, as varints.
 */
#pragma once

#include "wire/perf.h"

enum amount {
	AMOUNT_MS, /* for how long the port was measured */
	AMOUNT_TRANSMIT_BYTES,
	AMOUNT_RECEIVE_BYTES,
	AMOUNT_WAIT_TICKS,
	AMOUNT_FEC_MEGABITS, /* what the link carried while its FEC counters were read */
	AMOUNT_FEC_CORRECTED,

	AMOUNTS_ROUGH,
	AMOUNT_FEC_UNCORRECTABLE = AMOUNTS_ROUGH,
	AMOUNT_CONGESTED_MS,
	AMOUNT_ERRING_MS, /* in sweeps whose errors were enough for a finding */
	AMOUNT_UNSURE_MS, /* in sweeps in which a counter stuck or was cleared by others */
	AMOUNT_ERRORS,	  /* the first of the error counters, in the order of enum counter */
	AMOUNTS = AMOUNT_ERRORS + COUNTER_XMIT_DATA,
};

struct sample_amounts {
	uint64_t of[AMOUNTS];
};

/* Sums stick at the largest number that JSON's integers hold. */
void sample_add(struct sample_amounts *sum, const struct sample_amounts *more);

/* Blocks that could not be corrected, if the port erred. A sound fast link loses a few too. */
uint64_t sample_bad_blocks(const struct sample_amounts *sample);

/* The errors that speak against the cable, those blocks included. */
uint64_t sample_cable_errors(const struct sample_amounts *sample);

enum { SAMPLE_PACKED_MAX = 10 * (AMOUNTS + 1) };

/* Returns the end of what it wrote. */
uint8_t *sample_pack(const struct sample_amounts *sample, uint8_t *out);

/* Adds the sample at `in` to `sum`. Returns where the next begins, or NULL if it is damaged. */
const uint8_t *sample_unpack(const uint8_t *in, const uint8_t *end, struct sample_amounts *sum);

/* The same but quicker, since it leaves out the rough amounts but for AMOUNT_MS. */
const uint8_t *sample_unpack_faults(const uint8_t *in, const uint8_t *end,
				    struct sample_amounts *sum);
