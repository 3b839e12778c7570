/* GeneralInfo of Mellanox's vendor class, in which a device names its firmware and its board. */
#pragma once

#include "wire/mad.h"

enum {
	MELLANOX_CLASS_VERSION = 1,
	MELLANOX_ATTR_GENERAL_INFO = 0x0017,
	MELLANOX_DATA_OFFSET = 32, /* after the header and the VS_Key */
	BOARD_ID_SIZE = 16,
};

/* Numbers that outgrew the short fields are in the long ones, which older devices leave zero. */
/* clang-format off */
#define FIRMWARE_INFO_FIELDS(N, B) \
	N(hardware_revision, 16,   0, 16, NO_MASK_BIT) \
	N(device_id,         16,  16, 16, NO_MASK_BIT) \
	N(short_major,        8, 264,  8, NO_MASK_BIT) \
	N(short_minor,        8, 272,  8, NO_MASK_BIT) \
	N(short_patch,        8, 280,  8, NO_MASK_BIT) \
	B(board_id,              384, BOARD_ID_SIZE, NO_MASK_BIT) \
	N(long_major,        32, 544, 32, NO_MASK_BIT) \
	N(long_minor,        32, 576, 32, NO_MASK_BIT) \
	N(long_patch,        32, 608, 32, NO_MASK_BIT)
/* clang-format on */

LAYOUT_DECLARE(firmware_info, FIRMWARE_INFO_FIELDS);

/* What the attribute comes to. All zeros stands for unknown. */
struct firmware {
	uint32_t major, minor, patch;
	char board_id[BOARD_ID_SIZE + 1]; /* the PSID: letters, digits and underscores only */
};

#define FIRMWARE_FORMAT "%u.%u.%u"
#define FIRMWARE_NUMBERS(firmware) (firmware)->major, (firmware)->minor, (firmware)->patch

struct firmware firmware_of(const struct firmware_info *info);
struct firmware_info firmware_as_info(const struct firmware *firmware, uint16_t device_id);

static inline bool firmware_is_known(const struct firmware *firmware)
{
	return firmware->major || firmware->minor || firmware->patch;
}

/* Of the versions alone: negative if `a` is the older. */
int firmware_compare(const struct firmware *a, const struct firmware *b);
