/*
 * A port's bit error rates, estimated from the counters of what it receives. Pure arithmetic on one
 * small value for each port; any thread.
 *
 * The raw rate counts the errors that the link's code corrects. It rises long before data is lost,
 * and so tells of a cable that is going bad. The effective rate counts blocks that the code could
 * not correct, and the symbol rate those that then reached the port.
 */
#pragma once

#include "wire/fec.h"
#include "wire/link.h"

/* What one reading of PortExtendedSpeedsCounters comes to, in whichever layout it came. */
struct fec_totals {
	uint64_t corrected, uncorrectable;
	bool stuck;  /* a counter is at its limit, so a rate from these is only a lower bound */
	bool filled; /* a counter has passed a quarter of its range, so it is time to clear them */
};

struct fec_totals fec_totals_of(const struct fec_counters *counters);

/* What arrived between two readings. */
struct ber_interval {
	enum link_speed speed;
	double bits;
	uint64_t corrected, uncorrectable, symbol_errors;
	double seconds;
	bool has_fec; /* whether `corrected` and `uncorrectable` were read */
};

enum ber_verdict { BER_UNKNOWN, BER_GOOD, BER_WORSENING, BER_BAD };

/* Start from all zeros, and again whenever the link has trained anew. */
struct ber {
	/* Sums over past intervals, each of which counts half as much as the next. */
	float bits, corrected, uncorrectable, symbol_errors;
	float usual_raw; /* the best raw rate so far, which may double each week; 0 if unknown */
	uint8_t verdict; /* enum ber_verdict */
	uint8_t good_intervals; /* in a row, since the verdict became bad */
	bool has_fec;
};

/* Returns whether this interval, taken alone, was a bad one. */
bool ber_add(struct ber *ber, const struct ber_interval *interval);

/* Errors for each bit. NAN stands for not measured. */
struct ber_rates {
	double raw, effective, symbol;
};

struct ber_rates ber_rates(const struct ber *ber);

const char *ber_verdict_name(enum ber_verdict verdict);
