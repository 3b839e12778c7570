/* Changes on a living fabric: only what broke moves, and no step between holds a loop. */
#include "support/watch.h"

static uint64_t smps(struct scenario *scenario)
{
	return sim_stats(scenario->sim)->gets + sim_stats(scenario->sim)->sets;
}

TEST(a_cut_is_repaired_locally_and_the_balance_returns)
{
	struct scenario *scenario = watch_up("fattree3 6", NULL, NULL);
	g_autoptr(GByteArray) before = watch_tables(scenario);

	watch_for_loops(scenario);
	watch_from_now(scenario);
	scenario_do(scenario, "cut S7:5");
	assert_settles_within(scenario, MS(20));
	/* Two switches of six ports, and the ways to them; the fabric has 324 ports. */
	assert_in_range(sim_count(scenario->sim, MAD_GET, ATTR_PORT_INFO), 14, 30);
	assert_int_equal(watch_lines(scenario, "link down: "), 1);
	assert_int_equal(watch_routes_by(scenario, "S7:5"), 0);
	assert_true(smps(scenario) < 120);
	scenario_do(scenario, "restore S7:5");
	assert_settles(scenario);
	assert_int_equal(watch_moved(scenario, before), 0);
	assert_int_equal(watch_lines(scenario, "link up: "), 1);
	assert_at_rest(scenario);
	scenario_free(scenario);
}

TEST(any_cut_is_repaired_without_waiting_for_a_timeout)
{
	struct scenario *scenario = watch_up("fattree3 4", NULL, NULL);

	for (uint32_t port = 0; port < sim_port_count(scenario->sim); port++) {
		const struct sim_port *near = sim_port(scenario->sim, port);

		if (near->peer == NO_INDEX || near->peer < port ||
		    sim_node(scenario->sim, sim_port(scenario->sim, near->peer)->node)->info.type !=
			    NODE_SWITCH)
			continue;
		sim_cut(scenario->sim, port);
		assert_settles_within(scenario, MS(100));
		sim_restore(scenario->sim, port);
		assert_settles_within(scenario, MS(100));
		scenario_run_for(scenario, SECONDS(11));
	}
	scenario_free(scenario);
}

static void assert_moves_onto_active(void *context, const struct sim_write *write)
{
	struct scenario *scenario = context;

	if (write->request->attribute == ATTR_LFT && watch_routes_by(scenario, "S1:3"))
		assert_int_equal(watch_info(scenario, "S1:3")->state, LINK_ACTIVE);
}

TEST(routes_return_to_a_link_only_once_it_is_active)
{
	struct scenario *scenario = watch_up("fattree2 4", NULL, NULL);

	scenario_do(scenario, "cut S1:3");
	assert_settles(scenario);
	sim_set_observer(scenario->sim, assert_moves_onto_active, scenario);
	scenario_do(scenario, "restore S1:3");
	assert_settles(scenario);
	assert_int_not_equal(watch_routes_by(scenario, "S1:3"), 0);
	scenario_free(scenario);
}

TEST(a_host_that_comes_or_goes_moves_only_its_own_route)
{
	struct scenario *scenario = watch_up("fattree2 6 --spare 1", NULL, NULL);
	g_autoptr(GByteArray) before = watch_tables(scenario);

	scenario_do(scenario, "unplug H7");
	assert_settles(scenario);
	assert_int_equal(watch_moved(scenario, before), 9);
	scenario_do(scenario, "add newcomer S3:7");
	assert_settles(scenario);
	assert_int_equal(watch_moved(scenario, before), 18);
	assert_int_equal(watch_lines(scenario, "Removed port with GUID:"), 1);
	assert_int_equal(watch_lines(scenario, "Discovered new port with GUID:"), 1);
	scenario_free(scenario);
}

TEST(a_switch_that_keeps_nothing_above_its_top_has_that_raised_first)
{
	struct scenario *scenario = watch_up("fattree2 4 --spare 1", NULL, NULL);

	watch_node(scenario, "S2")->quirks = SIM_DROPS_ABOVE_TOP;
	scenario_do(scenario, "add newcomer S1:5");
	assert_settles(scenario);
	assert_int_equal(watch_node(scenario, "S2")->sw.lft_top,
			 watch_info(scenario, "newcomer")->lid);
	assert_at_rest(scenario);
	scenario_free(scenario);
}

TEST(a_switch_that_names_another_master_has_every_table_checked)
{
	struct scenario *scenario = watch_up("fattree2 4", NULL, NULL);
	g_autoptr(GByteArray) before = watch_tables(scenario);

	watch_info(scenario, "S1")->sm_lid = watch_info(scenario, "H3")->lid;
	watch_node(scenario, "S2")->lft[watch_info(scenario, "H0")->lid] = LFT_DROP;
	scenario_run_for(scenario, SECONDS(25));
	assert_int_equal(watch_lines(scenario, "another manager has written"), 1);
	assert_int_equal(watch_moved(scenario, before), 0);
	assert_settles(scenario);
	scenario_free(scenario);
}

TEST(the_periodic_check_catches_what_no_trap_reported)
{
	struct scenario *scenario = watch_up("torus 3 3 1 1", NULL, NULL);

	for (uint32_t node = 0; node < sim_node_count(scenario->sim); node++)
		sim_node(scenario->sim, node)->quirks = SIM_SENDS_NO_TRAPS;
	watch_for_loops(scenario);
	scenario_do(scenario, "cut S0:2");
	scenario_do(scenario, "reboot S4");
	scenario_do(scenario, "reset H8");
	assert_settles_within(scenario, SECONDS(14));
	assert_at_rest(scenario);
	scenario_free(scenario);
}

TEST(cables_swapped_between_checks_make_no_loop)
{
	struct scenario *scenario = watch_up("fattree2 6", NULL, NULL);

	watch_for_loops(scenario);
	watch_from_now(scenario);
	scenario_do(scenario, "connect S1:4 S2:4");
	scenario_do(scenario, "connect S6:2 S6:3");
	scenario_do(scenario, "connect H4 S3:1");
	scenario_do(scenario, "connect H9 S1:2");
	assert_settles(scenario);
	/* Hosts that kept their link keep their groups. */
	assert_in_range(sim_stats(scenario->sim)->reregistrations, 2, 6);
	assert_null(watch_finding(scenario, "duplicate_guid"));
	assert_at_rest(scenario);
	scenario_free(scenario);
}

TEST(a_change_during_a_long_routing_is_not_lost)
{
	struct scenario *scenario = watch_up("fattree2 6", NULL, NULL);

	watch_manager(scenario)->job_us[JOB_COMPUTE] = SECONDS(1);
	watch_for_loops(scenario);
	scenario_do(scenario, "cut S1:4");
	scenario_run_for(scenario, MS(500));
	scenario_do(scenario, "unplug S7");
	assert_settles(scenario);
	scenario_free(scenario);
}

TEST(a_restart_on_a_damaged_fabric_moves_nothing)
{
	struct scenario *scenario = watch_up("fattree3 6", NULL, NULL);

	scenario_do(scenario, "cut S7:5");
	assert_settles(scenario);
	watch_from_now(scenario);
	manager_restart(watch_manager(scenario));
	assert_settles(scenario);
	assert_int_equal(sim_count(scenario->sim, MAD_SET, ATTR_LFT), 0);
	scenario_free(scenario);
}

TEST(a_restart_repairs_only_the_entry_that_is_wrong)
{
	struct scenario *scenario = watch_up("fattree2 6", NULL, NULL);
	g_autoptr(GByteArray) before = watch_tables(scenario);

	watch_node(scenario, "S7")->lft[watch_info(scenario, "H9")->lid] = LFT_DROP;
	manager_restart(watch_manager(scenario));
	assert_settles(scenario);
	assert_int_equal(watch_moved(scenario, before), 0);
	scenario_free(scenario);
}

TEST(a_restart_with_another_engine_routes_afresh)
{
	struct scenario *scenario = watch_up("fattree2 6", NULL, NULL);

	watch_for_loops(scenario);
	manager_kill(watch_manager(scenario));
	manager_configure(watch_manager(scenario),
			  &(struct settings_texts){ "routing_engine updn" });
	manager_start(watch_manager(scenario));
	assert_settles(scenario);
	assert_int_equal(watch_lines(scenario, "updn tables configured on all switches"), 1);
	scenario_free(scenario);
}

TEST(a_split_fabric_joins_again)
{
	struct scenario *scenario = watch_up("torus 6 1 1 2", NULL, NULL);
	unsigned lid = watch_info(scenario, "H6")->lid;

	watch_for_loops(scenario);
	scenario_do(scenario, "unplug S1");
	scenario_do(scenario, "unplug S5");
	assert_settles(scenario);
	assert_int_equal(watch_lines(scenario, "SUBNET UP: 1 switches"), 1);
	scenario_do(scenario, "plug S1");
	scenario_do(scenario, "plug S5");
	assert_settles(scenario);
	assert_int_equal(watch_info(scenario, "H6")->lid, lid);
	assert_at_rest(scenario);
	scenario_free(scenario);
}

TEST(the_managers_own_port_goes_down_and_comes_back)
{
	struct scenario *scenario = watch_up("fattree2 4", NULL, NULL);
	g_autoptr(GByteArray) before = watch_tables(scenario);

	scenario_do(scenario, "cut H0");
	scenario_run_for(scenario, SECONDS(30));
	assert_int_equal(sm_status(watch_manager(scenario)->sm).state, SM_DISCOVERING);
	assert_contains(watch_finding(scenario, "own_port_down"), "\"H0\" port 1");
	assert_int_equal(watch_lines(scenario, "SM port is down"), 1);
	scenario_do(scenario, "restore H0");
	assert_settles(scenario);
	assert_null(watch_finding(scenario, "own_port_down"));
	assert_int_equal(watch_moved(scenario, before), 0);
	scenario_free(scenario);
}

struct demolition {
	struct scenario *scenario;
	unsigned events_left;
};

static bool is_time(void *context)
{
	return ((struct demolition *)context)->events_left-- == 0;
}

TEST(switches_vanish_during_discovery_under_a_lane_engine)
{
	for (unsigned events = 10; events < 700; events += 90) {
		struct demolition demolition = { scenario_new("torus 4 3 1 1"), events };

		scenario_start(demolition.scenario, NULL, "qos TRUE\nrouting_engine lash", NULL);
		assert_true(
			scenario_run_until(demolition.scenario, is_time, &demolition, SECONDS(1)));
		scenario_do(demolition.scenario, "unplug S1");
		scenario_do(demolition.scenario, "cut S6:2");
		assert_settles_within(demolition.scenario, SECONDS(15));
		scenario_free(demolition.scenario);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cut_is_repaired_locally_and_the_balance_returns),
		cmocka_unit_test(any_cut_is_repaired_without_waiting_for_a_timeout),
		cmocka_unit_test(routes_return_to_a_link_only_once_it_is_active),
		cmocka_unit_test(a_host_that_comes_or_goes_moves_only_its_own_route),
		cmocka_unit_test(a_switch_that_keeps_nothing_above_its_top_has_that_raised_first),
		cmocka_unit_test(a_switch_that_names_another_master_has_every_table_checked),
		cmocka_unit_test(the_periodic_check_catches_what_no_trap_reported),
		cmocka_unit_test(cables_swapped_between_checks_make_no_loop),
		cmocka_unit_test(a_change_during_a_long_routing_is_not_lost),
		cmocka_unit_test(a_restart_on_a_damaged_fabric_moves_nothing),
		cmocka_unit_test(a_restart_repairs_only_the_entry_that_is_wrong),
		cmocka_unit_test(a_restart_with_another_engine_routes_afresh),
		cmocka_unit_test(a_split_fabric_joins_again),
		cmocka_unit_test(the_managers_own_port_goes_down_and_comes_back),
		cmocka_unit_test(switches_vanish_during_discovery_under_a_lane_engine),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
