/* The congestion planner's corners, which the simulator's devices do not reach. */
#include "support/check.h"

#include "plan/congestion.h"

static struct config *config_with_table(unsigned entries)
{
	struct config *config = config_new();

	config->congestion_control = true;
	config->cc_cct.count = entries;
	return config;
}

TEST(a_table_is_cut_to_the_device_and_precedes_the_setting)
{
	struct config *config = config_with_table(100);
	const struct cc_device small = { .table_cap = 1 };
	struct cc_write write;
	struct cc_block block;

	assert_true(cc_plan_write(config, &small, 0, &write));
	assert_int_equal(write.attribute, CC_ATTR_TABLE);
	cc_block_decode(&block, write.data);
	assert_int_equal(block.limit, 63);
	assert_true(cc_plan_write(config, &small, 1, &write));
	assert_int_equal(write.attribute, CC_ATTR_CA_SETTING);
	assert_false(cc_plan_write(config, &small, 2, &write));
	assert_int_equal(cc_plan_left_out(config, &small), 36);
	config_free(config);
}

TEST(only_fields_that_a_set_applies_must_be_kept)
{
	struct config *config = config_with_table(0);
	const uint8_t zeros[CC_DATA_SIZE] = { 0 };
	struct cc_write write;

	config->cc_sw_cong_setting_marking_rate = 9;
	config->cc_ca_cong_setting_ccti_timer[2] = 9;
	for (unsigned applied = 0; applied < 2; applied++) {
		config->cc_sw_cong_setting_control_map =
			applied ? CC_SET_MARKING_RATE : CC_SET_THRESHOLD;
		config->cc_ca_cong_setting_control_map = applied ? BIT(2) : BIT(1);
		for (unsigned is_switch = 0; is_switch < 2; is_switch++) {
			cc_plan_write(config, &(struct cc_device){ .is_switch = is_switch }, 0,
				      &write);
			assert_true(cc_write_was_kept(&write, write.data));
			assert_int_equal(cc_write_was_kept(&write, zeros), !applied);
		}
	}
	config_free(config);
}

TEST(plans_differ_by_the_last_entry_of_the_table)
{
	struct config *a = config_with_table(CC_TABLE_MAX), *b = config_with_table(CC_TABLE_MAX);

	assert_true(cc_plan_equal(a, b));
	b->cc_cct.entries[CC_TABLE_MAX - 1].multiplier = 1;
	assert_false(cc_plan_equal(a, b));
	config_free(a);
	config_free(b);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_table_is_cut_to_the_device_and_precedes_the_setting),
		cmocka_unit_test(only_fields_that_a_set_applies_must_be_kept),
		cmocka_unit_test(plans_differ_by_the_last_entry_of_the_table),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
