#include "support/oracle.h"

#include "support/check.h"

#include <infiniband/mad.h>

enum { WIRE_BYTES = 256 };

static bool covers(const struct field *field, unsigned bit)
{
	return bit >= field->bit_offset && bit < field->bit_offset + field->bit_width;
}

static bool libibmad_reads(int field, unsigned bit)
{
	static const uint8_t zeros[WIRE_BYTES];
	_Alignas(uint64_t) uint8_t wire[WIRE_BYTES] = { 0 }, value[WIRE_BYTES] = { 0 };

	wire[bit / 8] = 0x80 >> bit % 8;
	mad_decode_field(wire, field, value);
	return memcmp(value, zeros, WIRE_BYTES) != 0;
}

static void check_field(const struct layout *layout, const struct field *field,
			const struct oracle_pair *pair)
{
	while (pair->name && !g_str_equal(pair->name, field->name))
		pair++;
	if (!pair->name && !g_str_has_prefix(field->name, "reserved"))
		fail_msg("%s.%s is not held against libibmad", layout->name, field->name);
	for (unsigned bit = 0; pair->theirs != IB_NO_FIELD && bit < 8 * WIRE_BYTES; bit++)
		if (covers(field, bit) != libibmad_reads(pair->theirs, bit))
			fail_msg("%s.%s and libibmad's %s differ at bit %u", layout->name,
				 field->name, mad_field_name(pair->theirs), bit);
}

void assert_layout_agrees(const struct layout *layout, const struct oracle_pair *pairs)
{
	for (size_t i = 0; i < layout->field_count; i++) {
		const struct field *field = &layout->fields[i];

		check_field(layout, field, pairs);
		assert_true(field->bit_offset + field->bit_width <= 8 * layout->wire_size);
		for (size_t other = 0; other < layout->field_count; other++)
			assert_true(other == i || !covers(field, layout->fields[other].bit_offset));
	}
}
