/* The common MAD header, and the subnet management packet around an attribute. */
#pragma once

#include "wire/layout.h"

enum { MAD_SIZE = 256, MAD_HEADER_SIZE = 24, MAD_BASE_VERSION = 1 };

enum mad_class {
	MAD_CLASS_SM = 0x01,
	MAD_CLASS_SA = 0x03,
	MAD_CLASS_PERF = 0x04,
	MAD_CLASS_MELLANOX = 0x0a,
	MAD_CLASS_CONGESTION = 0x21,
	MAD_CLASS_SM_DIRECTED = 0x81,
};

enum mad_method {
	MAD_GET = 0x01,
	MAD_SET = 0x02,
	MAD_TRAP = 0x05,
	MAD_REPORT = 0x06,
	MAD_TRAP_REPRESS = 0x07,
	MAD_GET_TABLE = 0x12,
	MAD_GET_MULTI = 0x14,
	MAD_DELETE = 0x15,
	MAD_RESPONSE = 0x80, /* a flag */
	MAD_GET_RESPONSE = 0x81,
};

enum mad_status {
	MAD_STATUS_BUSY = 0x0001,
	MAD_STATUS_REDIRECT = 0x0002,
	MAD_STATUS_BAD_VERSION = 0x0004,
	MAD_STATUS_BAD_METHOD = 0x0008,
	MAD_STATUS_BAD_ATTRIBUTE = 0x000c,
	MAD_STATUS_BAD_VALUE = 0x001c,
	MAD_STATUS_RETURNING = 0x8000, /* the direction bit of a directed SMP */
};

enum {
	LID_UNICAST_MAX = 0xbfff,
	LID_MULTICAST_MIN = 0xc000,
	LID_MULTICAST_MAX = 0xfffe,
	LID_PERMISSIVE = 0xffff,
};

#define GSI_Q_KEY 0x80010000U

/* clang-format off */
#define MAD_HEADER_FIELDS(N, B) \
	N(base_version,   8,   0,  8, NO_MASK_BIT) \
	N(mgmt_class,     8,   8,  8, NO_MASK_BIT) \
	N(class_version,  8,  16,  8, NO_MASK_BIT) \
	N(method,         8,  24,  8, NO_MASK_BIT) \
	N(status,        16,  32, 16, NO_MASK_BIT) \
	N(hop_pointer,    8,  48,  8, NO_MASK_BIT) \
	N(hop_count,      8,  56,  8, NO_MASK_BIT) \
	N(tid,           64,  64, 64, NO_MASK_BIT) \
	N(attribute,     16, 128, 16, NO_MASK_BIT) \
	N(modifier,      32, 160, 32, NO_MASK_BIT)

/* The route fields mean something in a directed SMP only. Paths start at index 1. */
#define SMP_FIELDS(N, B) \
	MAD_HEADER_FIELDS(N, B) \
	N(m_key,         64, 192, 64, NO_MASK_BIT) \
	N(dr_slid,       16, 256, 16, NO_MASK_BIT) \
	N(dr_dlid,       16, 272, 16, NO_MASK_BIT) \
	B(data,              512, 64, NO_MASK_BIT) \
	B(initial_path,     1024, 64, NO_MASK_BIT) \
	B(return_path,      1536, 64, NO_MASK_BIT)
/* clang-format on */

enum { SMP_CLASS_VERSION = 1, SMP_DATA_SIZE = 64, SMP_HOPS_MAX = 63 };

LAYOUT_DECLARE(mad_header, MAD_HEADER_FIELDS);
LAYOUT_DECLARE(smp, SMP_FIELDS);

static inline bool lid_is_unicast(unsigned lid)
{
	return lid >= 1 && lid <= LID_UNICAST_MAX;
}
