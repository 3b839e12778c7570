#include "plan/congestion.h"

static uint16_t delay_of(struct cc_entry entry)
{
	return cc_delay(entry.shift, entry.multiplier);
}

static void plan_switch(const struct config *config, struct cc_write *write)
{
	struct cc_switch_setting setting = {
		.control_map = config->cc_sw_cong_setting_control_map,
		.threshold = config->cc_sw_cong_setting_threshold,
		.packet_size = config->cc_sw_cong_setting_packet_size,
		.starvation_threshold = config->cc_sw_cong_setting_credit_starvation_threshold,
		.starvation_delay =
			delay_of(config->cc_sw_cong_setting_credit_starvation_return_delay),
		.marking_rate = config->cc_sw_cong_setting_marking_rate,
	};

	memcpy(setting.victim_mask, config->cc_sw_cong_setting_victim_mask, CC_PORT_MASK_SIZE);
	memcpy(setting.credit_mask, config->cc_sw_cong_setting_credit_mask, CC_PORT_MASK_SIZE);
	write->attribute = CC_ATTR_SWITCH_SETTING;
	cc_switch_setting_encode(&setting, write->data);
}

static void plan_adapter(const struct config *config, struct cc_write *write)
{
	struct cc_ca_setting setting = {
		.port_control = config->cc_ca_cong_setting_port_control,
		.control_map = config->cc_ca_cong_setting_control_map,
	};

	for (unsigned sl = 0; sl < SL_COUNT; sl++) {
		struct cc_ca_entry entry = {
			.timer = config->cc_ca_cong_setting_ccti_timer[sl],
			.increase = config->cc_ca_cong_setting_ccti_increase[sl],
			.trigger_threshold = config->cc_ca_cong_setting_trigger_threshold[sl],
			.minimum = config->cc_ca_cong_setting_ccti_min[sl],
		};

		cc_ca_entry_encode(&entry, setting.entries + sl * CC_CA_ENTRY_SIZE);
	}
	write->attribute = CC_ATTR_CA_SETTING;
	cc_ca_setting_encode(&setting, write->data);
}

static unsigned table_entries(const struct config *config, const struct cc_device *device)
{
	return MIN(config->cc_cct.count, (unsigned)device->table_cap * CC_BLOCK_ENTRIES);
}

static void plan_block(const struct config *config, unsigned entries, unsigned index,
		       struct cc_write *write)
{
	struct cc_block block = { .limit = entries - 1 };
	unsigned first = index * CC_BLOCK_ENTRIES;

	for (unsigned i = 0; i < CC_BLOCK_ENTRIES && first + i < entries; i++)
		cc_block_set_entry(&block, i, delay_of(config->cc_cct.entries[first + i]));
	write->attribute = CC_ATTR_TABLE;
	write->modifier = index;
	cc_block_encode(&block, write->data);
}

bool cc_plan_write(const struct config *config, const struct cc_device *device, unsigned index,
		   struct cc_write *write)
{
	unsigned entries = device->is_switch ? 0 : table_entries(config, device);
	unsigned blocks = (entries + CC_BLOCK_ENTRIES - 1) / CC_BLOCK_ENTRIES;

	memset(write, 0, sizeof(*write));
	if (!config->congestion_control || index > blocks)
		return false;
	if (index < blocks)
		plan_block(config, entries, index, write);
	else if (device->is_switch)
		plan_switch(config, write);
	else
		plan_adapter(config, write);
	return true;
}

unsigned cc_plan_left_out(const struct config *config, const struct cc_device *device)
{
	return device->is_switch ? 0 : config->cc_cct.count - table_entries(config, device);
}

bool cc_plan_equal(const struct config *a, const struct config *b)
{
	static const struct cc_device devices[] = { { .is_switch = true },
						    { .table_cap = UINT8_MAX } };
	struct cc_write left, right;

	for (unsigned i = 0; i < G_N_ELEMENTS(devices); i++) {
		for (unsigned index = 0, more = true; more; index++) {
			more = cc_plan_write(a, &devices[i], index, &left);
			if (more != cc_plan_write(b, &devices[i], index, &right) ||
			    left.attribute != right.attribute ||
			    memcmp(left.data, right.data, CC_DATA_SIZE) != 0)
				return false;
		}
	}
	return true;
}

static bool switch_kept(const uint8_t *request, const uint8_t *reply)
{
	struct cc_switch_setting sent, held;

	cc_switch_setting_decode(&sent, request);
	cc_switch_setting_decode(&held, reply);

	/* A switch drops the mask bits of ports that it lacks, so the masks prove nothing. */
	uint32_t differing =
		(sent.threshold != held.threshold || sent.packet_size != held.packet_size
			 ? CC_SET_THRESHOLD
			 : 0) |
		(sent.starvation_threshold != held.starvation_threshold ||
				 sent.starvation_delay != held.starvation_delay
			 ? CC_SET_STARVATION
			 : 0) |
		(sent.marking_rate != held.marking_rate ? CC_SET_MARKING_RATE : 0);

	return !(differing & sent.control_map);
}

static bool adapter_kept(const uint8_t *request, const uint8_t *reply)
{
	struct cc_ca_setting sent, held;

	cc_ca_setting_decode(&sent, request);
	cc_ca_setting_decode(&held, reply);
	for (unsigned sl = 0; sl < SL_COUNT; sl++)
		if (sent.control_map & BIT(sl) &&
		    memcmp(sent.entries + sl * CC_CA_ENTRY_SIZE,
			   held.entries + sl * CC_CA_ENTRY_SIZE, CC_CA_ENTRY_SIZE) != 0)
			return false;
	return sent.port_control == held.port_control;
}

bool cc_write_was_kept(const struct cc_write *write, const uint8_t *reply)
{
	struct cc_block sent, held;

	if (write->attribute == CC_ATTR_SWITCH_SETTING)
		return switch_kept(write->data, reply);
	if (write->attribute == CC_ATTR_CA_SETTING)
		return adapter_kept(write->data, reply);
	cc_block_decode(&sent, write->data);
	cc_block_decode(&held, reply);
	return memcmp(sent.entries, held.entries, sizeof(sent.entries)) == 0;
}
