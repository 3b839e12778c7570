/* Congestion control reaches devices, and stays there through resets and failed writes. */
#include "support/check.h"

#include "support/scenario.h"

#define SETTINGS                                                                        \
	"congestion_control TRUE\ncc_key 0x1234\ncc_sw_cong_setting_control_map 0x1f\n" \
	"cc_sw_cong_setting_victim_mask 0x106\ncc_sw_cong_setting_threshold 0xf\n"      \
	"cc_sw_cong_setting_credit_starvation_return_delay 2:5\n"                       \
	"cc_ca_cong_setting_port_control 1\ncc_ca_cong_setting_control_map 0x9\n"       \
	"cc_ca_cong_setting_ccti_timer 3 150\ncc_ca_cong_setting_ccti_increase 3 2\n"

enum { TABLE_ENTRIES = 70 };

static char *config_with(unsigned marking_rate)
{
	GString *text = g_string_new(SETTINGS);

	g_string_append_printf(text, "cc_sw_cong_setting_marking_rate %u\ncc_cct ", marking_rate);
	for (unsigned i = 0; i < TABLE_ENTRIES; i++)
		g_string_append_printf(text, "%s1:%u", i ? "," : "", i);
	return g_string_free(text, FALSE);
}

static struct manager *start(struct scenario *scenario)
{
	g_autofree char *config = config_with(10);
	struct manager *manager = scenario_start(scenario, NULL, config, NULL);

	scenario_run_for(scenario, SECONDS(2));
	return manager;
}

static bool switch_holds(const struct cc_switch_setting *held, unsigned marking_rate)
{
	return held->marking_rate == marking_rate && held->threshold == 15 &&
	       held->starvation_delay == 0x8005 && held->victim_mask[30] == 1 &&
	       held->victim_mask[31] == 6;
}

static bool adapter_holds(const struct sim_congestion *held)
{
	struct cc_ca_entry entry;

	cc_ca_entry_decode(&entry, held->adapter.entries + 3 * CC_CA_ENTRY_SIZE);
	for (unsigned i = 0; i < TABLE_ENTRIES; i++)
		if (cc_block_entry(&held->table[i / CC_BLOCK_ENTRIES], i % CC_BLOCK_ENTRIES) !=
		    0x4000 + i)
			return false;
	return held->table[0].limit == TABLE_ENTRIES - 1 && held->adapter.port_control == 1 &&
	       entry.timer == 150 && entry.increase == 2;
}

/* How many devices lack the settings, as the simulator has it. */
static unsigned count_wrong(const struct scenario *scenario, unsigned marking_rate)
{
	unsigned wrong = 0;

	for (uint32_t index = 0; index < sim_node_count(scenario->sim); index++) {
		const struct sim_node *node = sim_node(scenario->sim, index);
		bool is_switch = node->info.type == NODE_SWITCH;
		const struct sim_congestion *held =
			sim_port(scenario->sim, node->first_port + !is_switch)->congestion;

		wrong += !held ||
			 !(is_switch ? switch_holds(&held->sw, marking_rate) : adapter_holds(held));
	}
	return wrong;
}

TEST(settings_reach_every_device_once_and_follow_a_reload)
{
	struct scenario *scenario = scenario_new("fattree2 4");
	struct manager *manager = start(scenario);
	g_autofree char *changed = config_with(20);

	assert_int_equal(count_wrong(scenario, 10), 0);
	assert_int_equal(sim_stats(scenario->sim)->refused, 0);

	sim_stats(scenario->sim)->general_mads = 0;
	scenario_do(scenario, "cut S1:3");
	scenario_run_for(scenario, SECONDS(60));
	assert_int_equal(sim_stats(scenario->sim)->general_mads, 0);

	manager_configure(manager, &(struct settings_texts){ .config = changed });
	assert_settles(scenario);
	assert_int_equal(count_wrong(scenario, 20), 0);
	assert_int_equal(log_capture_count(&manager->log, "1234"), 0);
	scenario_free(scenario);
}

TEST(a_device_that_was_reset_is_programmed_again)
{
	struct scenario *scenario = scenario_new("fattree2 4");

	start(scenario);
	scenario_do(scenario, "reboot H3");
	scenario_do(scenario, "reboot S4");
	assert_true(count_wrong(scenario, 10) >= 2);
	scenario_run_for(scenario, SECONDS(30));
	assert_int_equal(count_wrong(scenario, 10), 0);
	scenario_free(scenario);
}

struct spoiler {
	struct sim_fault fault;
	unsigned sets_left;
};

static struct sim_fault spoil(void *context, const struct sim_transit *transit)
{
	struct spoiler *spoiler = context;

	if (transit->header.mgmt_class != MAD_CLASS_CONGESTION ||
	    transit->header.method != MAD_SET || !spoiler->sets_left)
		return (struct sim_fault){ 0 };
	spoiler->sets_left--;
	return spoiler->fault;
}

TEST(failed_writes_are_made_again)
{
	static const struct sim_fault faults[] = { { .send_error = 5 },
						   { .bad_status = MAD_STATUS_BAD_VALUE },
						   { .lose = true } };

	for (unsigned i = 0; i < G_N_ELEMENTS(faults); i++) {
		struct scenario *scenario = scenario_new("fattree2 4");
		struct spoiler spoiler = { faults[i], 50 };

		sim_set_fault_hook(scenario->sim, spoil, &spoiler);
		start(scenario);
		scenario_run_for(scenario, SECONDS(10));
		assert_int_equal(spoiler.sets_left, 0);
		assert_int_equal(count_wrong(scenario, 10), 0);
		scenario_free(scenario);
	}
}

TEST(a_device_that_keeps_failing_is_named_and_tried_ever_less)
{
	struct scenario *scenario = scenario_new("fattree2 4");
	struct spoiler spoiler = { { .bad_status = MAD_STATUS_BAD_VALUE }, 0 };
	struct manager *manager = start(scenario);

	sim_set_fault_hook(scenario->sim, spoil, &spoiler);
	spoiler.sets_left = 1000;
	scenario_do(scenario, "reboot H3");
	scenario_run_for(scenario, SECONDS(300));
	assert_in_range(1000 - spoiler.sets_left, 10, 20);
	assert_int_equal(log_capture_count(&manager->log,
					   "congestion control of \"H3\" port 1 cannot be set"),
			 1);
	assert_false(sm_status(manager->sm).complete);

	spoiler.sets_left = 0;
	scenario_run_for(scenario, SECONDS(65));
	assert_int_equal(count_wrong(scenario, 10), 0);
	assert_true(sm_status(manager->sm).complete);
	scenario_free(scenario);
}

TEST(a_silent_device_is_given_up_until_a_reload)
{
	struct scenario *scenario = scenario_new("fattree2 4");
	struct spoiler spoiler = { { .lose = true }, 0 };
	struct manager *manager = start(scenario);

	sim_set_fault_hook(scenario->sim, spoil, &spoiler);
	spoiler.sets_left = 1000;
	scenario_do(scenario, "reboot H3");
	scenario_run_for(scenario, SECONDS(600));
	sim_stats(scenario->sim)->general_mads = spoiler.sets_left = 0;
	scenario_run_for(scenario, SECONDS(600));
	assert_int_equal(sim_stats(scenario->sim)->general_mads, 0);
	assert_true(sm_status(manager->sm).complete);
	assert_int_not_equal(count_wrong(scenario, 10), 0);

	sm_reload(manager->sm, manager->settings);
	scenario_run_for(scenario, SECONDS(1));
	assert_int_equal(count_wrong(scenario, 10), 0);
	scenario_free(scenario);
}

TEST(a_device_without_congestion_control_is_left_alone)
{
	struct scenario *scenario = scenario_new("fattree2 4");

	sim_node(scenario->sim, scenario_node(scenario, "H2"))->quirks |= SIM_NO_CONGESTION_AGENT;

	struct manager *manager = start(scenario);

	sim_stats(scenario->sim)->general_mads = 0;
	scenario_run_for(scenario, SECONDS(120));
	assert_int_equal(sim_stats(scenario->sim)->general_mads, 0);
	assert_int_equal(count_wrong(scenario, 10), 1);
	assert_int_equal(
		log_capture_count(&manager->log, "\"H2\" port 1 has no congestion control"), 1);
	assert_true(sm_status(manager->sm).complete);
	scenario_free(scenario);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(settings_reach_every_device_once_and_follow_a_reload),
		cmocka_unit_test(a_device_that_was_reset_is_programmed_again),
		cmocka_unit_test(failed_writes_are_made_again),
		cmocka_unit_test(a_device_that_keeps_failing_is_named_and_tried_ever_less),
		cmocka_unit_test(a_silent_device_is_given_up_until_a_reload),
		cmocka_unit_test(a_device_without_congestion_control_is_left_alone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
