/* What the cc_* keys ask of each device. Pure. */
#pragma once

#include "config/config.h"
#include "wire/congestion.h"

struct cc_device {
	bool is_switch;
	uint8_t table_cap; /* in blocks, from its CongestionInfo */
};

struct cc_write {
	uint16_t attribute;
	uint32_t modifier;
	uint8_t data[CC_DATA_SIZE];
};

/*
 * The write at `index` of those that a device needs, in order; false past the last. The table comes
 * before the setting that indexes it, and is cut to what the device holds.
 */
bool cc_plan_write(const struct config *config, const struct cc_device *device, unsigned index,
		   struct cc_write *write);

/* How many entries of cc_cct an adapter has no room for. */
unsigned cc_plan_left_out(const struct config *config, const struct cc_device *device);

/* Whether both would have the same written to every device. */
bool cc_plan_equal(const struct config *a, const struct config *b);

/* Whether the reply to a Set shows every field that the Set applies. */
bool cc_write_was_kept(const struct cc_write *write, const uint8_t *reply);
