/* The attributes of congestion control (Annex A10). */
#pragma once

#include "wire/mad.h"

enum { CC_CLASS_VERSION = 2, CC_DATA_SIZE = 192 };

enum cc_attribute {
	CC_ATTR_INFO = 0x0011,
	CC_ATTR_SWITCH_SETTING = 0x0014,
	CC_ATTR_CA_SETTING = 0x0016,
	CC_ATTR_TABLE = 0x0017, /* the modifier is the block */
};

enum { CC_BLOCK_ENTRIES = 64, CC_CA_ENTRY_SIZE = 8, CC_PORT_MASK_SIZE = 32 };

/* The parts of a switch's setting that a Set applies. */
enum cc_switch_control {
	CC_SET_VICTIM_MASK = 0x01,
	CC_SET_CREDIT_MASK = 0x02,
	CC_SET_THRESHOLD = 0x04,  /* and the packet size */
	CC_SET_STARVATION = 0x08, /* its threshold and return delay */
	CC_SET_MARKING_RATE = 0x10,
};

/* clang-format off */
#define CC_MAD_FIELDS(N, B) \
	MAD_HEADER_FIELDS(N, B) \
	N(cc_key, 64, 192,  64, NO_MASK_BIT) \
	B(data,       512, 192, NO_MASK_BIT)

/* The capacity is in blocks. */
#define CC_INFO_FIELDS(N, B) \
	N(flags,     16,  0, 16, NO_MASK_BIT) \
	N(table_cap,  8, 16,  8, NO_MASK_BIT)

/* Port 0 is the lowest bit of a mask's last byte. */
#define CC_SWITCH_SETTING_FIELDS(N, B) \
	N(control_map,          32,   0, 32, NO_MASK_BIT) \
	B(victim_mask,               32, 32, NO_MASK_BIT) \
	B(credit_mask,              288, 32, NO_MASK_BIT) \
	N(threshold,             8, 544,  4, NO_MASK_BIT) \
	N(packet_size,           8, 552,  8, NO_MASK_BIT) \
	N(starvation_threshold,  8, 560,  4, NO_MASK_BIT) \
	N(starvation_delay,     16, 576, 16, NO_MASK_BIT) \
	N(marking_rate,         16, 592, 16, NO_MASK_BIT)

/* A cc_ca_entry for each SL; a Set applies those whose bit is in the control map. */
#define CC_CA_SETTING_FIELDS(N, B) \
	N(port_control, 16,  0,  16, NO_MASK_BIT) \
	N(control_map,  16, 16,  16, NO_MASK_BIT) \
	B(entries,          32, 128, NO_MASK_BIT)

#define CC_CA_ENTRY_FIELDS(N, B) \
	N(timer,             16,  0, 16, NO_MASK_BIT) \
	N(increase,           8, 16,  8, NO_MASK_BIT) \
	N(trigger_threshold,  8, 24,  8, NO_MASK_BIT) \
	N(minimum,            8, 32,  8, NO_MASK_BIT)

/* The limit is the highest valid index. The entries are 64 delays of 16 bits. */
#define CC_BLOCK_FIELDS(N, B) \
	N(limit, 16,  0,  16, NO_MASK_BIT) \
	B(entries,   32, 128, NO_MASK_BIT)
/* clang-format on */

LAYOUT_DECLARE(cc_mad, CC_MAD_FIELDS);
LAYOUT_DECLARE(cc_info, CC_INFO_FIELDS);
LAYOUT_DECLARE(cc_switch_setting, CC_SWITCH_SETTING_FIELDS);
LAYOUT_DECLARE(cc_ca_setting, CC_CA_SETTING_FIELDS);
LAYOUT_DECLARE(cc_ca_entry, CC_CA_ENTRY_FIELDS);
LAYOUT_DECLARE(cc_block, CC_BLOCK_FIELDS);

/* A delay: a shift of 2 bits above a multiplier of 14. */
static inline uint16_t cc_delay(unsigned shift, unsigned multiplier)
{
	return (uint16_t)(shift << 14 | (multiplier & 0x3fff));
}

static inline uint16_t cc_block_entry(const struct cc_block *block, unsigned index)
{
	return (uint16_t)wire_get(block->entries, 16 * index, 16);
}

static inline void cc_block_set_entry(struct cc_block *block, unsigned index, uint16_t delay)
{
	wire_put(block->entries, 16 * index, 16, delay);
}
