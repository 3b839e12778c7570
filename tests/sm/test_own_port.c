/* Things that happen to the manager's own adapter, its driver and its link. */
#include "state/keyring.h"
#include "support/rivals.h"
#include "support/stage.h"

#define FABRIC "fattree2 4"

static void take_over_after_key_change(unsigned quirks)
{
	struct stage *stage = stage_new(FABRIC);
	struct settings_texts changed = { "m_key 0x22\nm_key_protection_level 2" };
	const char *config = "m_key 0x11\nm_key_protection_level 2";

	stage_node(stage, "H0")->quirks = stage_node(stage, "H7")->quirks = quirks;

	struct manager *master = stage_bring_up(stage, "H0", config, NULL);
	struct manager *standby = stage_bring_up(stage, "H7", config, NULL);

	manager_configure(standby, &changed);
	manager_configure(master, &changed);
	scenario_run_for(stage->scenario, SECONDS(5));
	assert_int_equal(stage_port(stage, "H7")->info.m_key, 0x22);
	assert_int_equal(rival_state(standby), SM_STANDBY);
	manager_kill(master);
	assert_true(rival_time_to_rule(standby, SECONDS(10)) != NEVER);
	stage_recover(stage, SECONDS(10));
	stage_free(stage);
}

TEST(a_standby_takes_over_after_a_key_change)
{
	take_over_after_key_change(0);
}

TEST(a_standby_takes_over_after_a_key_change_though_its_driver_refuses_the_old_key)
{
	take_over_after_key_change(SIM_DRIVER_CHECKS_KEY);
}

/* The manager's own port and one other hold the oldest key of a long ring. */
static void start_with_ring(unsigned keys, unsigned quirks)
{
	struct stage *stage = stage_new(FABRIC);
	struct manager *manager =
		scenario_add(stage->scenario, "H0",
			     &(struct settings_texts){ "m_key 0x1\nm_key_protection_level 2" });
	g_autoptr(GString) ring = g_string_new(KEYRING_FILE " 1\n");

	for (unsigned key = 1; key <= keys; key++)
		g_string_append_printf(ring, "0x%x\n", key);
	manager->host.storage->write(manager->host.storage, KEYRING_FILE, ring->str, true, NULL);
	stage_node(stage, "H0")->quirks = quirks;
	for (unsigned i = 0; i < 2; i++) {
		stage_port(stage, i ? "H5" : "H0")->info.m_key = keys;
		stage_port(stage, i ? "H5" : "H0")->info.m_key_protection = 2;
	}
	manager_start(manager);
	stage_recover(stage, SECONDS(5 * keys));
	assert_int_equal(stage_port(stage, "H5")->info.m_key, 1);
	stage_free(stage);
}

TEST(every_key_of_the_ring_is_tried)
{
	start_with_ring(256, 0);
}

TEST(the_next_key_is_tried_when_the_driver_refuses_one)
{
	start_with_ring(3, SIM_DRIVER_CHECKS_KEY);
}

static void remove_adapter(struct stage *stage)
{
	sim_remove_clients(stage->sim, scenario_port(stage->scenario, "H0"));
}

static void count_errors(void *context, enum log_level level, const char *line)
{
	g_string_append_printf(context, "%s%s\n", level == LOG_LEVEL_ERROR ? "ERROR " : "", line);
}

static void assert_removal_is_one_error(uint8_t method, uint16_t attribute)
{
	struct stage *stage = stage_new(FABRIC);
	struct cue *removal =
		stage_cue(stage, (struct cue){ method, attribute, .skip = 3, .times = 1,
					       .action = remove_adapter });
	struct manager *manager = stage_start(stage, "H0", NULL, NULL);
	g_autoptr(GString) log = g_string_new(NULL);

	manager->log.log.write = count_errors;
	manager->log.log.context = log;
	scenario_run_for(stage->scenario, SECONDS(60));
	assert_int_equal(removal->hits, 1);

	const char *error = strstr(log->str, "ERROR ");

	if (!error || strstr(error + 1, "ERROR ") || strstr(error, "\"S") ||
	    strstr(log->str, "SUBNET UP"))
		fail_msg("expected one error, about the adapter, and no SUBNET UP in:\n%.900s",
			 log->str);
	assert_false(sm_status(manager->sm).subnet_up);
	stage_free(stage);
}

TEST(an_adapter_that_is_removed_during_bring_up_is_one_error_and_no_subnet)
{
	assert_removal_is_one_error(MAD_GET, ATTR_NODE_INFO);
	assert_removal_is_one_error(MAD_SET, ATTR_PORT_INFO);
	assert_removal_is_one_error(MAD_SET, ATTR_LFT);
}

/* A switch that has rebooted knows no master to send a trap to. */
TEST(a_reboot_of_the_managers_own_switch_is_noticed_within_a_second)
{
	for (unsigned i = 0; i < 8; i++) {
		struct stage *stage = stage_new(FABRIC);

		stage_bring_up(stage, "H0", i % 2 ? "sweep_interval 0" : NULL, NULL);
		scenario_run_for(stage->scenario, MS(310 * (i / 2)));
		scenario_do(stage->scenario, "reboot S0");
		stage_recover(stage, SECONDS(1));
		stage_free(stage);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_standby_takes_over_after_a_key_change),
		cmocka_unit_test(
			a_standby_takes_over_after_a_key_change_though_its_driver_refuses_the_old_key),
		cmocka_unit_test(every_key_of_the_ring_is_tried),
		cmocka_unit_test(the_next_key_is_tried_when_the_driver_refuses_one),
		cmocka_unit_test(
			an_adapter_that_is_removed_during_bring_up_is_one_error_and_no_subnet),
		cmocka_unit_test(a_reboot_of_the_managers_own_switch_is_noticed_within_a_second),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
