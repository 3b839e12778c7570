#include "wire/vendor.h"

LAYOUT_DEFINE(general_info, GENERAL_INFO_FIELDS, SMP_DATA_SIZE);
LAYOUT_DEFINE(ar_info, AR_INFO_FIELDS, SMP_DATA_SIZE);

bool node_may_have_general_info(const struct node_info *node)
{
	/* No real device has ID 0; simulated ones of no particular model do. */
	return node->vendor_id == VENDOR_NVIDIA && node->device_id;
}

bool general_info_has(const struct general_info *info, enum general_capability capability)
{
	const uint32_t words[] = { info->word0, info->word1, info->word2, info->word3 };

	return words[capability / 32] & BIT(capability % 32);
}
