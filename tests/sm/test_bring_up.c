/* Discovery and LIDs, on every kind of fabric. */
#include "state/cache.h"
#include "support/watch.h"

static void assert_comes_up(struct scenario *scenario, const char *where)
{
	scenario_start(scenario, where, NULL, NULL);
	assert_settles(scenario);
	assert_int_equal(sim_stats(scenario->sim)->refused, 0);
	assert_int_equal(watch_lines(scenario, "SUBNET UP"), 1);
	assert_int_equal(watch_lines(scenario, "degraded"), 0);
	assert_at_rest(scenario);
}

TEST(every_shape_comes_up_and_rests)
{
	static const char *const shapes[] = { "fattree2 8",	   "fattree3 6 --cut 8",
					      "torus 4 4 3 1",	   "dragonfly 4 2 2",
					      "dragonflyplus 3 3", "random 20 5 2" };

	for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) {
		struct scenario *scenario = scenario_new(shapes[i]);

		assert_comes_up(scenario, NULL);
		scenario_free(scenario);
	}
}

static const char odd_fabric[] =
	"Ca 2 \"A\" # \"A\"\n[1] \"X\"[1]\n[2] \"Y\"[1]\n\n"
	"Switch 8 \"X\" # \"X\" enhanced port 0\n[1] \"A\"[1]\n[2] \"Y\"[2]\n"
	"[3] \"X\"[4]\n[4] \"X\"[3]\n[5] \"R\"[1]\n[6] \"B\"[1]\n\n"
	"Switch 8 \"Y\" # \"Y\" base port 0\n[1] \"A\"[2]\n[2] \"X\"[2]\n"
	"[6] \"B\"[2]\n\n"
	"Rt 1 \"R\" # \"R\"\n[1] \"X\"[5]\n\n"
	"Ca 2 \"B\" # \"B\"\n[1] \"X\"[6]\n[2] \"Y\"[6]\n";

TEST(routers_two_port_adapters_and_looped_cables_come_up_from_anywhere)
{
	static const char *const homes[] = { "A:1", "A:2", "X", "Y" };

	for (size_t i = 0; i < G_N_ELEMENTS(homes); i++) {
		struct scenario *scenario = scenario_new(odd_fabric);

		assert_comes_up(scenario, homes[i]);
		assert_int_not_equal(watch_info(scenario, "B:1")->lid,
				     watch_info(scenario, "B:2")->lid);
		assert_int_equal(watch_info(scenario, "X:3")->state, LINK_ACTIVE);
		assert_int_equal(watch_info(scenario, "R:1")->hoq_life, 0x10);
		scenario_free(scenario);
	}
}

TEST(adapters_back_to_back_come_up_and_recover_without_traps)
{
	struct scenario *scenario = scenario_new(
		"Ca 1 \"A\" # \"A\"\n[1] \"B\"[1]\n\nCa 1 \"B\" # \"B\"\n[1] \"A\"[1]\n");

	assert_comes_up(scenario, NULL);
	scenario_do(scenario, "reboot B");
	assert_settles_within(scenario, SECONDS(12));
	assert_int_equal(watch_info(scenario, "B")->state, LINK_ACTIVE);
	scenario_free(scenario);
}

TEST(a_mute_peer_stays_in_init_until_it_answers)
{
	struct scenario *scenario = scenario_new("fattree2 4");

	scenario_do(scenario, "mute H3");
	scenario_start(scenario, NULL, NULL, NULL);
	assert_settles(scenario);
	scenario_run_for(scenario, SECONDS(30));
	assert_int_equal(watch_info(scenario, "S1:2")->state, LINK_INIT);
	assert_contains(watch_finding(scenario, "mute_peer"), "\"S1\" port 2");
	assert_int_equal(watch_lines(scenario, "gives no NodeInfo"), 1);
	scenario_do(scenario, "unmute H3");
	assert_settles_within(scenario, SECONDS(12));
	assert_null(watch_finding(scenario, "mute_peer"));
	scenario_free(scenario);
}

TEST(lmc_reaches_an_enhanced_port_0_only_when_asked)
{
	struct scenario *scenario = watch_up(odd_fabric, "lmc 7", NULL);

	assert_int_equal(watch_info(scenario, "B:1")->lmc, 7);
	assert_int_equal(watch_info(scenario, "B:1")->lid % 128, 0);
	assert_int_equal(watch_info(scenario, "X")->lmc, 0);
	scenario_free(scenario);

	scenario = watch_up(odd_fabric, "lmc 2\nlmc_esp0 TRUE", NULL);
	assert_int_equal(watch_info(scenario, "X")->lmc, 2);
	assert_int_equal(watch_info(scenario, "Y")->lmc, 0);
	assert_at_rest(scenario);
	scenario_free(scenario);
}

TEST(found_lids_are_kept_and_clashes_resolved)
{
	struct scenario *scenario = scenario_new("fattree2 4");

	watch_info(scenario, "H1")->lid = watch_info(scenario, "H2")->lid = 700;
	watch_info(scenario, "H3")->lid = 0xc001;
	watch_info(scenario, "S2")->lid = 900;
	assert_comes_up(scenario, NULL);
	assert_int_equal(watch_info(scenario, "H1")->lid, 700);
	assert_int_equal(watch_info(scenario, "S2")->lid, 900);

	struct storage *storage = watch_manager(scenario)->host.storage;
	g_autofree char *stored = storage->read(storage, GUID2LID_FILE, NULL);

	assert_contains(stored, "0x0002c90300000021 0x02bc 0x02bc\n");
	scenario_free(scenario);
}

TEST(a_host_that_was_off_during_a_restart_gets_its_lid_back)
{
	struct scenario *scenario = watch_up("fattree2 4 --spare 1", NULL, NULL);
	unsigned lid = watch_info(scenario, "H3")->lid;

	scenario_do(scenario, "unplug H3");
	manager_restart(watch_manager(scenario));
	scenario_do(scenario, "add newcomer S1:5");
	assert_settles(scenario);
	scenario_do(scenario, "plug H3");
	assert_settles(scenario);
	assert_int_equal(watch_info(scenario, "H3")->lid, lid);
	scenario_free(scenario);
}

TEST(a_port_beyond_the_last_lid_is_named_and_harms_nothing)
{
	struct scenario *scenario = scenario_new("fattree2 4 --spare 1");

	/* Six switches and eight hosts fill LIDs 1 to 14. */
	watch_node(scenario, "S4")->sw.lft_cap = 15;
	assert_comes_up(scenario, NULL);

	g_autoptr(GByteArray) before = watch_tables(scenario);

	scenario_do(scenario, "add extra S1:5");
	scenario_run_for(scenario, SECONDS(1));
	assert_contains(watch_finding(scenario, "no_lid"), "all 14 LIDs");
	assert_int_equal(watch_info(scenario, "extra")->state, LINK_INIT);
	assert_int_equal(watch_moved(scenario, before), 0);
	assert_at_rest(scenario);
	scenario_do(scenario, "unplug H7");
	assert_settles(scenario);
	assert_int_equal(watch_info(scenario, "extra")->state, LINK_ACTIVE);
	scenario_free(scenario);
}

static uint64_t slow_bring_up_us(const char *config, uint64_t *drops)
{
	struct scenario *scenario = scenario_new("fattree2 16");

	scenario_do(scenario, "slow all 200 4");
	scenario_start(scenario, NULL, config, NULL);
	assert_true(scenario_settle(scenario, SECONDS(300)));

	uint64_t took_us = sim_now(scenario->sim);

	*drops = sim_stats(scenario->sim)->vl15_drops;
	scenario_free(scenario);
	return took_us;
}

TEST(the_default_window_keeps_many_slow_devices_busy_and_overruns_none)
{
	uint64_t drops, fixed_us = slow_bring_up_us("max_wire_smps 4", &drops);

	assert_true(2 * slow_bring_up_us(NULL, &drops) < fixed_us);
	assert_int_equal(drops, 0);
}

TEST(a_switch_that_is_too_small_renumbers_no_host_even_at_a_restart)
{
	struct scenario *scenario = scenario_new("fattree2 4");

	watch_info(scenario, "H3")->lid = 700;
	watch_node(scenario, "S5")->sw.lft_cap = 64;
	scenario_do(scenario, "unplug S5");
	assert_comes_up(scenario, NULL);
	scenario_do(scenario, "plug S5");
	for (int restarts = 0; restarts < 2; restarts++) {
		scenario_run_for(scenario, SECONDS(2));
		assert_int_equal(watch_info(scenario, "H3")->lid, 700);
		assert_contains(watch_finding(scenario, "small_switch"), "only 64 LIDs");
		assert_int_equal(watch_info(scenario, "S5:1")->state, LINK_INIT);
		manager_restart(watch_manager(scenario));
	}

	/* The finding's remedy. */
	manager_kill(watch_manager(scenario));
	scenario_start(scenario, NULL, "reassign_lids TRUE", NULL);
	assert_settles(scenario);
	assert_in_range(watch_info(scenario, "H3")->lid, 1, 63);
	assert_int_equal(watch_info(scenario, "S5:1")->state, LINK_ACTIVE);
	scenario_free(scenario);
}

TEST(a_lid_that_the_working_switches_cannot_forward_is_replaced)
{
	struct scenario *scenario = watch_up("fattree2 4", NULL, NULL);

	manager_kill(watch_manager(scenario));
	watch_info(scenario, "H3")->lid = 700;
	watch_node(scenario, "S4")->sw.lft_cap = watch_node(scenario, "S5")->sw.lft_cap = 64;
	scenario_do(scenario, "reboot S5");
	manager_start(watch_manager(scenario));
	assert_settles(scenario);
	assert_in_range(watch_info(scenario, "H3")->lid, 1, 63);
	assert_int_equal(watch_info(scenario, "S5:1")->state, LINK_ACTIVE);
	scenario_free(scenario);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_shape_comes_up_and_rests),
		cmocka_unit_test(routers_two_port_adapters_and_looped_cables_come_up_from_anywhere),
		cmocka_unit_test(adapters_back_to_back_come_up_and_recover_without_traps),
		cmocka_unit_test(a_mute_peer_stays_in_init_until_it_answers),
		cmocka_unit_test(lmc_reaches_an_enhanced_port_0_only_when_asked),
		cmocka_unit_test(found_lids_are_kept_and_clashes_resolved),
		cmocka_unit_test(a_host_that_was_off_during_a_restart_gets_its_lid_back),
		cmocka_unit_test(a_port_beyond_the_last_lid_is_named_and_harms_nothing),
		cmocka_unit_test(the_default_window_keeps_many_slow_devices_busy_and_overruns_none),
		cmocka_unit_test(a_switch_that_is_too_small_renumbers_no_host_even_at_a_restart),
		cmocka_unit_test(a_lid_that_the_working_switches_cannot_forward_is_replaced),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
