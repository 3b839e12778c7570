/* ClassPortInfo, which every general services class shares, up to its redirection fields. */
#pragma once

#include "wire/mad.h"

/* clang-format off */
#define CLASS_INFO_FIELDS(N, B) \
	N(base_version,            8,   0,  8, NO_MASK_BIT) \
	N(class_version,           8,   8,  8, NO_MASK_BIT) \
	N(capabilities,           16,  16, 16, NO_MASK_BIT) \
	N(capabilities2,          32,  32, 27, NO_MASK_BIT) \
	N(response_time,           8,  59,  5, NO_MASK_BIT) \
	B(redirect_gid,                64, 16, NO_MASK_BIT) \
	N(redirect_traffic_class,  8, 192,  8, NO_MASK_BIT) \
	N(redirect_sl,             8, 200,  4, NO_MASK_BIT) \
	N(redirect_flow_label,    32, 204, 20, NO_MASK_BIT) \
	N(redirect_lid,           16, 224, 16, NO_MASK_BIT) \
	N(redirect_pkey,          16, 240, 16, NO_MASK_BIT) \
	N(redirect_qp,            32, 264, 24, NO_MASK_BIT) \
	N(redirect_q_key,         32, 288, 32, NO_MASK_BIT)
/* clang-format on */

LAYOUT_DECLARE(class_info, CLASS_INFO_FIELDS);
