#include "wire/firmware.h"

LAYOUT_DEFINE(firmware_info, FIRMWARE_INFO_FIELDS, MAD_SIZE - MELLANOX_DATA_OFFSET);

struct firmware firmware_of(const struct firmware_info *info)
{
	struct firmware firmware = { info->long_major, info->long_minor, info->long_patch };

	if (!firmware_is_known(&firmware))
		firmware = (struct firmware){ info->short_major, info->short_minor,
					      info->short_patch };
	for (unsigned i = 0; i < BOARD_ID_SIZE && info->board_id[i]; i++)
		firmware.board_id[i] = g_ascii_isalnum(info->board_id[i]) ? info->board_id[i] : '_';
	return firmware;
}

struct firmware_info firmware_as_info(const struct firmware *firmware, uint16_t device_id)
{
	struct firmware_info info = { .device_id = device_id,
				      .long_major = firmware->major,
				      .long_minor = firmware->minor,
				      .long_patch = firmware->patch };

	if ((firmware->major | firmware->minor | firmware->patch) <= UINT8_MAX) {
		info.short_major = firmware->major;
		info.short_minor = firmware->minor;
		info.short_patch = firmware->patch;
	}
	memcpy(info.board_id, firmware->board_id, BOARD_ID_SIZE);
	return info;
}

int firmware_compare(const struct firmware *a, const struct firmware *b)
{
	if (a->major != b->major)
		return a->major < b->major ? -1 : 1;
	if (a->minor != b->minor)
		return a->minor < b->minor ? -1 : 1;
	return (a->patch > b->patch) - (a->patch < b->patch);
}
