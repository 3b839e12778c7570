#include "perf/ber.h"

#include <math.h>

enum {
	EVIDENCE = 3,	    /* fewer errors than this may be chance, whatever rate they come to */
	GOOD_INTERVALS = 5, /* a bad cable's errors come in bursts */
	WORSE_FACTOR = 10,
	WORRY_MARGIN = 100, /* a raw rate this far below the limit is harmless, however it moves */
	WEEK_S = 7 * 24 * 3600,
};

static uint64_t take(struct fec_totals *totals, uint32_t value, uint32_t limit)
{
	totals->stuck |= value == limit;
	totals->filled |= value > limit / 4;
	return value;
}

struct fec_totals fec_totals_of(const struct fec_counters *counters)
{
	struct fec_totals totals = { 0 };
	uint64_t by_lane = 0;

	for (unsigned lane = 0; lane < FEC_LANES; lane++) {
		by_lane += take(&totals, counters->lane_corrected[lane], UINT32_MAX);
		totals.uncorrectable +=
			take(&totals, counters->lane_uncorrectable[lane], UINT32_MAX) +
			take(&totals, counters->lane_detected[lane], UINT16_MAX);
	}

	/* A device may count by lane, by port or both, and the port's count sticks sooner. */
	uint64_t by_port = take(&totals, counters->corrected_symbols, UINT32_MAX);
	uint64_t blocks = take(&totals, counters->corrected_blocks, UINT32_MAX);

	totals.corrected = MAX(by_lane, MAX(by_port, blocks));
	totals.uncorrectable += take(&totals, counters->uncorrectable_blocks, UINT32_MAX);
	return totals;
}

/*
 * The rates above which a link of this speed is bad.
 *
 * InfiniBand promises its users a rate of 1e-12. The raw limits lie somewhat below where the codes
 * stop keeping that promise: near 5e-5 for RS(528,514), and 2e-4 for RS(544,514). From HDR on, a
 * link may be built to lose some blocks and send them again, which is no fault until it is common.
 */
static struct ber_rates ber_limits(enum link_speed speed)
{
	if (speed >= SPEED_HDR)
		return (struct ber_rates){ 1e-4, 1e-8, 1e-12 };
	return (struct ber_rates){ 1e-5, 1e-12, 1e-12 };
}

static bool exceeds(double errors, double bits, double limit)
{
	return errors >= EVIDENCE && errors > limit * bits;
}

static bool is_bad(const struct ber *ber, struct ber_rates limits)
{
	return exceeds(ber->corrected + ber->uncorrectable, ber->bits, limits.raw) ||
	       exceeds(ber->uncorrectable, ber->bits, limits.effective) ||
	       exceeds(ber->symbol_errors, ber->bits, limits.symbol);
}

/* Once worsening, it is so until the rate is well below the line, so that it does not flicker. */
static bool is_worsening(const struct ber *ber, struct ber_rates limits)
{
	double line = fmax(WORSE_FACTOR * ber->usual_raw, limits.raw / WORRY_MARGIN);

	return ber->usual_raw > 0 &&
	       exceeds(ber->corrected, ber->bits, ber->verdict == BER_WORSENING ? line / 2 : line);
}

static void forget_sums(struct ber *ber)
{
	ber->bits = ber->corrected = ber->uncorrectable = ber->symbol_errors = 0;
}

bool ber_add(struct ber *ber, const struct ber_interval *interval)
{
	struct ber_rates limits = ber_limits(interval->speed);
	struct ber alone = { (float)interval->bits, (float)interval->corrected,
			     (float)interval->uncorrectable, (float)interval->symbol_errors };

	if (alone.bits < 1)
		return false;
	ber->good_intervals =
		ber->verdict == BER_BAD && !is_bad(&alone, limits) ? ber->good_intervals + 1 : 0;

	bool stays_bad = ber->verdict == BER_BAD && ber->good_intervals < GOOD_INTERVALS;

	/* Bits whose corrections nobody counted would thin out those that were counted. */
	if (interval->has_fec != ber->has_fec || ber->good_intervals == GOOD_INTERVALS)
		forget_sums(ber);
	ber->has_fec = interval->has_fec;
	ber->bits = ber->bits / 2 + alone.bits;
	ber->corrected = ber->corrected / 2 + alone.corrected;
	ber->uncorrectable = ber->uncorrectable / 2 + alone.uncorrectable;
	ber->symbol_errors = ber->symbol_errors / 2 + alone.symbol_errors;
	if (stays_bad || is_bad(ber, limits))
		ber->verdict = BER_BAD;
	else
		ber->verdict = is_worsening(ber, limits) ? BER_WORSENING : BER_GOOD;
	if (ber->has_fec) {
		double raw = (ber->corrected + 1) / ber->bits;
		double relaxed = ber->usual_raw * exp2(interval->seconds / WEEK_S);

		ber->usual_raw = (float)(ber->usual_raw > 0 ? fmin(raw, relaxed) : raw);
	}
	return is_bad(&alone, limits);
}

struct ber_rates ber_rates(const struct ber *ber)
{
	if (ber->verdict == BER_UNKNOWN)
		return (struct ber_rates){ NAN, NAN, NAN };
	return (struct ber_rates){
		.raw = ber->has_fec ? (ber->corrected + ber->uncorrectable) / ber->bits : NAN,
		.effective = ber->has_fec ? ber->uncorrectable / ber->bits : NAN,
		.symbol = ber->symbol_errors / ber->bits,
	};
}

const char *ber_verdict_name(enum ber_verdict verdict)
{
	static const char *const names[] = { "unknown", "good", "worsening", "bad" };

	return names[verdict];
}
