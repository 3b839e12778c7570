/*
 * Attribute layouts. One field table yields a struct in host order and its codec.
 *
 * A table is a macro that calls N(member, bits of its C type, bit offset, width, mask bit) for a
 * number and B(member, bit offset, bytes, mask bit) for a byte string. The mask bit is the field's
 * place in an SA component mask, counted from the attribute's first field. Tables of attributes
 * that are written back also name the reserved bits, so that a Set returns what it does not know.
 */
#pragma once

#include "base/base.h"

#define NO_MASK_BIT 0xff

struct field {
	const char *name;
	uint16_t bit_offset;
	uint16_t bit_width;
	uint8_t mask_bit;
	bool is_bytes;
};

struct layout {
	const char *name;
	const struct field *fields;
	size_t field_count;
	size_t wire_size;
};

/* A big-endian field of 1 to 64 bits that spans at most 8 bytes. */
static inline uint64_t wire_get(const uint8_t *wire, unsigned bit_offset, unsigned width)
{
	unsigned end = bit_offset + width;
	uint64_t value = 0;

#pragma GCC unroll 8
	for (unsigned byte = bit_offset / 8; byte < (end + 7) / 8; byte++)
		value = value << 8 | wire[byte];
	return value >> (-end & 7) & UINT64_MAX >> (64 - width);
}

static inline void wire_put(uint8_t *wire, unsigned bit_offset, unsigned width, uint64_t value)
{
	unsigned end = bit_offset + width;
	uint64_t mask = UINT64_MAX >> (64 - width) << (-end & 7);

	value = value << (-end & 7) & mask;
#pragma GCC unroll 8
	for (unsigned byte = (end + 7) / 8; byte-- > bit_offset / 8; value >>= 8, mask >>= 8)
		wire[byte] = (uint8_t)((wire[byte] & ~mask) | value);
}

/* In a header: `struct NAME`, NAME_layout, NAME_decode and NAME_encode. */
#define LAYOUT_DECLARE(name, FIELDS)                                   \
	struct name {                                                  \
		FIELDS(LAYOUT_NUMBER_MEMBER, LAYOUT_BYTES_MEMBER)      \
	};                                                             \
	extern const struct layout name##_layout;                      \
	void name##_decode(struct name *decoded, const uint8_t *wire); \
	void name##_encode(const struct name *decoded, uint8_t *wire)

/* In one source file. Encoding leaves bits that the table does not name as they are. */
#define LAYOUT_DEFINE(name, FIELDS, wire_bytes)                                                  \
	void name##_decode(struct name *decoded, const uint8_t *wire)                            \
	{                                                                                        \
		FIELDS(LAYOUT_NUMBER_DECODE, LAYOUT_BYTES_DECODE)                                \
	}                                                                                        \
	void name##_encode(const struct name *decoded, uint8_t *wire)                            \
	{                                                                                        \
		FIELDS(LAYOUT_NUMBER_ENCODE, LAYOUT_BYTES_ENCODE)                                \
	}                                                                                        \
	static const struct field name##_fields[] = { FIELDS(LAYOUT_NUMBER_ROW,                  \
							     LAYOUT_BYTES_ROW) };                \
	const struct layout name##_layout = { #name, name##_fields, G_N_ELEMENTS(name##_fields), \
					      wire_bytes }

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are member names and types. */
#define LAYOUT_NUMBER_MEMBER(member, bits, offset, width, mask) uint##bits##_t member;
#define LAYOUT_BYTES_MEMBER(member, offset, bytes, mask) uint8_t member[bytes];
#define LAYOUT_NUMBER_DECODE(member, bits, offset, width, mask) \
	decoded->member = (uint##bits##_t)wire_get(wire, offset, width);
#define LAYOUT_BYTES_DECODE(member, offset, bytes, mask) \
	memcpy(decoded->member, wire + (offset) / 8, bytes);
#define LAYOUT_NUMBER_ENCODE(member, bits, offset, width, mask) \
	wire_put(wire, offset, width, decoded->member);
#define LAYOUT_BYTES_ENCODE(member, offset, bytes, mask) \
	memcpy(wire + (offset) / 8, decoded->member, bytes);
#define LAYOUT_NUMBER_ROW(member, bits, offset, width, mask) \
	{ #member, offset, width, mask, false },
#define LAYOUT_BYTES_ROW(member, offset, bytes, mask) { #member, offset, 8 * (bytes), mask, true },
/* NOLINTEND(bugprone-macro-parentheses) */
