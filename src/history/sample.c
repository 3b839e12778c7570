#include "history/sample.h"

enum { MANTISSA_BITS = 10, EXPONENT_MAX = 53 };

static uint64_t add(uint64_t a, uint64_t b)
{
	return MIN(MIN(a, INT64_MAX) + MIN(b, INT64_MAX), INT64_MAX);
}

void sample_add(struct sample_amounts *sum, const struct sample_amounts *more)
{
	for (unsigned i = 0; i < AMOUNTS; i++)
		sum->of[i] = add(sum->of[i], more->of[i]);
}

uint64_t sample_bad_blocks(const struct sample_amounts *sample)
{
	return sample->of[AMOUNT_ERRING_MS] ? sample->of[AMOUNT_FEC_UNCORRECTABLE] : 0;
}

uint64_t sample_cable_errors(const struct sample_amounts *sample)
{
	const uint64_t *errors = sample->of + AMOUNT_ERRORS;
	uint64_t sum = add(errors[COUNTER_SYMBOL_ERRORS], errors[COUNTER_RCV_ERRORS]);

	sum = add(sum, add(errors[COUNTER_LINK_RECOVERIES], errors[COUNTER_LINK_INTEGRITY_ERRORS]));
	return add(sum, sample_bad_blocks(sample));
}

/* A floating-point number with no sign and no fraction, rounded to the nearest. */
static uint16_t to_rough(uint64_t value)
{
	value = MIN(value, BIT(62));

	unsigned shift = MAX(g_bit_storage(value), MANTISSA_BITS + 1U) - (MANTISSA_BITS + 1);

	return (uint16_t)((shift << MANTISSA_BITS) + ((value + (BIT(shift) >> 1)) >> shift));
}

/* Below 2^63. */
static uint64_t from_rough(unsigned rough)
{
	unsigned shift = CLAMP(rough >> MANTISSA_BITS, 1U, (unsigned)EXPONENT_MAX) - 1;

	return (uint64_t)((rough - (shift << MANTISSA_BITS)) & (2 * BIT(MANTISSA_BITS) - 1))
	       << shift;
}

static uint8_t *put_varint(uint64_t value, uint8_t *out)
{
	for (; value >= 0x80; value >>= 7)
		*out++ = (uint8_t)(value | 0x80);
	*out++ = (uint8_t)value;
	return out;
}

static inline const uint8_t *take_varint(const uint8_t *in, const uint8_t *end, uint64_t *value)
{
	*value = 0;
	for (unsigned shift = 0; in < end && shift < 64; shift += 7) {
		*value |= (uint64_t)(*in & 0x7f) << shift;
		if (!(*in++ & 0x80))
			return in;
	}
	return NULL;
}

uint8_t *sample_pack(const struct sample_amounts *sample, uint8_t *out)
{
	uint64_t present = 0;

	for (unsigned i = 0; i < AMOUNTS; i++)
		present |= sample->of[i] ? BIT(i) : 0;
	out = put_varint(present, out);
	for (; present; present &= present - 1) {
		unsigned i = __builtin_ctzll(present);

		if (i < AMOUNTS_ROUGH) {
			uint16_t rough = to_rough(sample->of[i]);

			*out++ = rough >> 8;
			*out++ = (uint8_t)rough;
		} else {
			out = put_varint(sample->of[i], out);
		}
	}
	return out;
}

static inline __attribute__((always_inline)) const uint8_t *
unpack(const uint8_t *in, const uint8_t *end, unsigned rough_wanted, struct sample_amounts *sum)
{
	uint64_t present, value;

	in = take_varint(in, end, &present);
	if (!in || present >> AMOUNTS)
		return NULL;
		/* A query over a month runs this loop a hundred million times. */
#pragma GCC unroll 8
	for (unsigned i = 0; i < AMOUNTS_ROUGH; i++) {
		if (!(present & BIT(i)))
			continue;
		if (end - in < 2)
			return NULL;
		if (i < rough_wanted) {
			value = sum->of[i] + from_rough(in[0] << 8 | in[1]);
			sum->of[i] = MIN(value, INT64_MAX);
		}
		in += 2;
	}
	for (present &= ~(BIT(AMOUNTS_ROUGH) - 1); present; present &= present - 1) {
		unsigned i = __builtin_ctzll(present);

		if (!(in = take_varint(in, end, &value)))
			return NULL;
		sum->of[i] = add(sum->of[i], value);
	}
	return in;
}

const uint8_t *sample_unpack(const uint8_t *in, const uint8_t *end, struct sample_amounts *sum)
{
	return unpack(in, end, AMOUNTS_ROUGH, sum);
}

const uint8_t *sample_unpack_faults(const uint8_t *in, const uint8_t *end,
				    struct sample_amounts *sum)
{
	return unpack(in, end, AMOUNT_MS + 1, sum);
}
