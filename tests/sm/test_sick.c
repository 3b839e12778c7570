/* A sick device is named once, and stays its own problem. */
#include "support/watch.h"

static uint64_t routings(struct scenario *scenario)
{
	return sm_status(watch_manager(scenario)->sm).counters.routings;
}

static void assert_twin_is_held(const char *twin, const char *original, const char *held,
				const char *places)
{
	struct scenario *scenario = watch_up("fattree2 6", NULL, NULL);

	scenario_do(scenario, "twin %s %s", twin, original);
	scenario_run_for(scenario, SECONDS(3));
	assert_contains(watch_finding(scenario, "duplicate_guid"), places);
	assert_int_equal(watch_info(scenario, held)->state, LINK_INIT);
	assert_int_equal(watch_info(scenario, "H4")->state, LINK_ACTIVE);

	unsigned lines = watch_lines(scenario, "has GUID");

	scenario_do(scenario, "cut S2:4");
	scenario_run_for(scenario, MS(100));
	assert_int_equal(watch_routes_by(scenario, "S2:4"), 0);
	assert_at_rest(scenario);
	assert_int_equal(watch_lines(scenario, "has GUID"), lines);

	/* The one in use is the original for a new master too. */
	manager_restart(watch_manager(scenario));
	scenario_run_for(scenario, SECONDS(10));
	assert_int_equal(watch_info(scenario, held)->state, LINK_INIT);
	assert_int_equal(watch_info(scenario, "H4")->state, LINK_ACTIVE);
	scenario_do(scenario, "unplug %s", twin);
	assert_settles(scenario);
	assert_null(watch_finding(scenario, "duplicate_guid"));
	scenario_free(scenario);
}

TEST(a_host_with_a_duplicate_guid_is_held_in_init)
{
	assert_twin_is_held("H10", "H4", "S3:2", "\"S3\" port 2 has GUID");
	assert_twin_is_held("H1", "H4", "S0:2", "\"S1\" port 2");
}

TEST(a_switch_with_a_duplicate_guid_is_held_in_init)
{
	assert_twin_is_held("S3", "S1", "S6:4", "as does \"S1\"");
}

TEST(a_flapping_link_is_named_and_held_with_back_off)
{
	struct scenario *scenario = watch_up("fattree2 6", NULL, NULL);
	uint64_t before = routings(scenario);

	for (unsigned flap = 0; flap < 12; flap++) {
		scenario_do(scenario, "cut S1:4");
		scenario_run_for(scenario, MS(500));
		scenario_do(scenario, "restore S1:4");
		scenario_run_for(scenario, MS(500));
	}
	assert_int_equal(routings(scenario) - before, 5);
	assert_contains(watch_finding(scenario, "flapping_link"), "\"S1\" port 4");
	assert_contains(watch_finding(scenario, "flapping_link"), "\"S6\" port 2");
	assert_int_equal(watch_lines(scenario, "is flapping"), 1);
	assert_int_equal(watch_routes_by(scenario, "S1:4"), 0);
	scenario_run_for(scenario, SECONDS(30));
	assert_int_not_equal(watch_routes_by(scenario, "S1:4"), 0);

	scenario_do(scenario, "reset S1:4");
	scenario_run_for(scenario, SECONDS(45));
	assert_contains(watch_finding(scenario, "flapping_link"), "60 s");
	assert_int_equal(watch_routes_by(scenario, "S1:4"), 0);
	sm_release(watch_manager(scenario)->sm, NO_INDEX);
	assert_settles(scenario);
	assert_int_not_equal(watch_routes_by(scenario, "S1:4"), 0);
	scenario_free(scenario);
}

TEST(a_flapping_link_that_is_the_only_way_stays_in_use)
{
	struct scenario *scenario = watch_up("fattree2 4", NULL, NULL);

	scenario_do(scenario, "cut S1:4");
	scenario_do(scenario, "flap S1:3 5 1000");
	scenario_do(scenario, "flap H7 5 1000");
	scenario_run_for(scenario, SECONDS(6));
	assert_int_equal(watch_lines(scenario, "is flapping"), 2);
	assert_settles_within(scenario, MS(100));
	scenario_free(scenario);
}

TEST(a_link_that_flaps_fast_does_not_starve_other_repairs)
{
	struct scenario *scenario = watch_up("fattree2 6", NULL, NULL);

	watch_manager(scenario)->job_us[JOB_COMPUTE] = MS(100);
	scenario_do(scenario, "flap S1:4 2000 5");
	scenario_run_for(scenario, SECONDS(1));
	scenario_do(scenario, "cut S3:5");
	scenario_do(scenario, "reset H4");
	scenario_run_for(scenario, SECONDS(2));
	assert_int_equal(watch_routes_by(scenario, "S3:5"), 0);
	assert_int_equal(watch_info(scenario, "H4")->state, LINK_ACTIVE);
	assert_true(watch_manager(scenario)->log.lines->len < 60);
	scenario_free(scenario);
}

TEST(a_switch_that_falls_mute_is_routed_around)
{
	struct scenario *scenario = watch_up("fattree2 6", NULL, NULL);

	watch_for_loops(scenario);
	scenario_do(scenario, "mute S6");
	scenario_run_for(scenario, SECONDS(30));
	assert_int_equal(watch_routes_by(scenario, "S3:4"), 0);
	assert_int_equal(watch_info(scenario, "S3:4")->state, LINK_INIT);
	assert_settles(scenario);
	assert_int_equal(watch_lines(scenario, "Removed port with GUID:"), 1);

	scenario_do(scenario, "cut S2:5");
	assert_settles_within(scenario, MS(50));
	scenario_do(scenario, "unmute S6");
	assert_settles_within(scenario, SECONDS(12));
	assert_null(watch_finding(scenario, "mute_peer"));
	scenario_free(scenario);
}

TEST(a_short_silence_takes_no_link_down)
{
	struct scenario *scenario = watch_up("fattree2 4", NULL, NULL);

	watch_from_now(scenario);
	scenario_do(scenario, "mute S4");
	sm_check(watch_manager(scenario)->sm, true);
	scenario_run_for(scenario, SECONDS(2));
	scenario_do(scenario, "unmute S4");
	scenario_run_for(scenario, SECONDS(10));
	assert_int_equal(sim_stats(scenario->sim)->sets, 0);
	assert_true(sm_status(watch_manager(scenario)->sm).complete);
	scenario_free(scenario);
}

TEST(a_slow_switch_is_configured_in_its_own_time)
{
	struct scenario *scenario = scenario_new("fattree2 4");

	scenario_do(scenario, "slow S5 60000");
	scenario_start(scenario, NULL, NULL, NULL);
	assert_settles_within(scenario, SECONDS(120));
	scenario_free(scenario);
}

TEST(a_trap_storm_is_repressed_and_summed_up)
{
	struct scenario *scenario = watch_up("fattree2 4", NULL, NULL);

	scenario_run_for(scenario, SECONDS(3));

	unsigned lines = watch_manager(scenario)->log.lines->len;

	watch_from_now(scenario);
	scenario_do(scenario, "trap S1:2 129 1000");
	scenario_run_for(scenario, SECONDS(5));
	assert_int_equal(sim_stats(scenario->sim)->represses, 1000);
	/* The manager's looks at its own port, and nothing else. */
	assert_int_equal(sim_stats(scenario->sim)->gets + sim_stats(scenario->sim)->sets, 10);
	assert_contains(watch_finding(scenario, "trap_storm"), "\"S1\" port 2 to \"H3\" port 1");
	scenario_run_for(scenario, SECONDS(20));
	assert_null(watch_finding(scenario, "trap_storm"));
	assert_int_equal(watch_lines(scenario, "1000 times in all"), 1);
	assert_true(watch_manager(scenario)->log.lines->len <= lines + 4);
	assert_int_equal(watch_info(scenario, "H3")->state, LINK_ACTIVE);
	scenario_free(scenario);
}

TEST(the_babbling_policy_disables_the_near_end_but_never_our_own_link)
{
	struct scenario *scenario = watch_up("fattree2 4", "babbling_port_policy TRUE", NULL);

	scenario_do(scenario, "trap H3 129 300");
	scenario_do(scenario, "trap S0:1 129 300");
	scenario_run_for(scenario, SECONDS(5));
	assert_int_equal(watch_info(scenario, "S1:2")->phys_state, PHYS_DISABLED);
	assert_contains(watch_finding(scenario, "port_disabled"), "\"S1\" port 2");
	assert_int_equal(watch_info(scenario, "H0")->state, LINK_ACTIVE);
	assert_at_rest(scenario);
	scenario_free(scenario);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_host_with_a_duplicate_guid_is_held_in_init),
		cmocka_unit_test(a_switch_with_a_duplicate_guid_is_held_in_init),
		cmocka_unit_test(a_flapping_link_is_named_and_held_with_back_off),
		cmocka_unit_test(a_flapping_link_that_is_the_only_way_stays_in_use),
		cmocka_unit_test(a_link_that_flaps_fast_does_not_starve_other_repairs),
		cmocka_unit_test(a_switch_that_falls_mute_is_routed_around),
		cmocka_unit_test(a_short_silence_takes_no_link_down),
		cmocka_unit_test(a_slow_switch_is_configured_in_its_own_time),
		cmocka_unit_test(a_trap_storm_is_repressed_and_summed_up),
		cmocka_unit_test(the_babbling_policy_disables_the_near_end_but_never_our_own_link),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
