/*
 * NVIDIA's devices and the attributes by which they say what they can do. The layouts come from
 * openly licensed headers and have not been tried on hardware.
 */
#pragma once

#include "wire/attributes.h"

enum { VENDOR_NVIDIA = 0x0002c9 };

enum nvidia_device {
	DEVICE_CONNECTX7 = 0x1021,
	DEVICE_CONNECTX8 = 0x1023,
	DEVICE_AGGREGATION_NODE = 0xcf09,
	DEVICE_QUANTUM2 = 0xd2f2,
};

/* The GeneralInfo modifier that selects the capability words. */
enum { GENERAL_INFO_CAPABILITIES = 4 };

/* Bit numbers, for general_info_has. */
enum general_capability {
	GENERAL_CAP_AR_INFO =
		2, /* bit 1 is named for adaptive routing, but Quantum-2 leaves it 0 */
	GENERAL_CAP_VENDOR_PORT_INFO = 9,
	GENERAL_CAP_VIRTUALIZATION = 15,
	GENERAL_CAP_SHARP = 18,
	GENERAL_CAP_PLANE_FILTER = 64,
};

/* What ExtendedPortInfo of a switch's port says is behind it, if is_special is set. */
enum special_port { SPECIAL_AGGREGATION_NODE = 1, SPECIAL_ROUTER, SPECIAL_ETHERNET_GATEWAY };

/* clang-format off */
#define GENERAL_INFO_FIELDS(N, B) \
	N(word0, 32,  0, 32, NO_MASK_BIT) \
	N(word1, 32, 32, 32, NO_MASK_BIT) \
	N(word2, 32, 64, 32, NO_MASK_BIT) \
	N(word3, 32, 96, 32, NO_MASK_BIT)

/* Weft only reads this attribute, so only the fields that tell what is switched on are named. */
#define AR_INFO_FIELDS(N, B) \
	N(fast_recovery_enabled,    8, 27,  1, NO_MASK_BIT) \
	N(fast_recovery_supported,  8, 28,  1, NO_MASK_BIT) \
	N(enabled,                  8, 31,  1, NO_MASK_BIT) \
	N(group_top,               16, 40, 12, NO_MASK_BIT) \
	N(group_cap,               16, 52, 12, NO_MASK_BIT) \
	N(sl_mask,                 16, 64, 16, NO_MASK_BIT)
/* clang-format on */

LAYOUT_DECLARE(general_info, GENERAL_INFO_FIELDS);
LAYOUT_DECLARE(ar_info, AR_INFO_FIELDS);

/* Whether a node is worth asking for GeneralInfo. An error or silence means no capabilities. */
bool node_may_have_general_info(const struct node_info *node);

bool general_info_has(const struct general_info *info, enum general_capability capability);
