/* Jobs and fresh routings in a running manager: they last, and no repair waits for them. */
#include "support/check.h"
#include "support/jobs.h"
#include "support/watch.h"

#define FABRIC "fattree2 8"
/* Each leaf sends to the first hosts of other leaves, which modulo routing sends up one cable. */
#define HOSTS "H0,H4,H1,H8,H2,H12,H3,H16"

static double speed(const struct scenario *scenario)
{
	return job_speed_in_sim(scenario->sim, sm_jobs(scenario_master(scenario)->sm)->traffic, 0);
}

static void start_ring(struct scenario *scenario)
{
	manager_start_job(scenario_master(scenario), "ring", HOSTS, "ring");
	assert_true(speed(scenario) < 0.5);
	assert_settles(scenario);
	assert_float_equal(speed(scenario), 1, 1e-6);
}

static void assert_all_reach_all(const struct scenario *scenario)
{
	g_autofree char *complaint =
		audit_reachability(&(struct audit){ scenario->sim, watch_manager(scenario)->port });

	if (complaint)
		fail_msg("%s", complaint);
}

TEST(a_job_costs_only_its_own_blocks_and_its_end_puts_them_back)
{
	struct scenario *scenario = watch_up(FABRIC, NULL, NULL);
	g_autoptr(GByteArray) before = watch_tables(scenario);

	watch_for_loops(scenario);
	watch_from_now(scenario);
	start_ring(scenario);
	assert_in_range(sim_count(scenario->sim, MAD_SET, ATTR_LFT), 1, 5);
	assert_int_equal(sim_count(scenario->sim, MAD_GET, ATTR_PORT_INFO), 0);
	assert_int_equal(watch_lines(scenario, "SUBNET UP"), 1);
	manager_end_job(watch_manager(scenario), "ring");
	assert_settles(scenario);
	assert_int_equal(watch_moved(scenario, before), 0);
	scenario_free(scenario);
}

TEST(a_job_survives_a_restart_and_a_power_cut_of_the_fabric)
{
	struct scenario *scenario = watch_up(FABRIC, NULL, NULL);

	start_ring(scenario);
	watch_from_now(scenario);
	manager_restart(watch_manager(scenario));
	assert_settles(scenario);
	assert_int_equal(sim_count(scenario->sim, MAD_SET, ATTR_LFT), 0);
	manager_kill(watch_manager(scenario));
	for (unsigned sw = 0; sw < 12; sw++)
		scenario_do(scenario, "reboot S%u", sw);
	scenario_run_for(scenario, SECONDS(5));
	manager_start(watch_manager(scenario));
	assert_settles(scenario);
	assert_float_equal(speed(scenario), 1, 1e-6);
	scenario_free(scenario);
}

TEST(a_standby_carries_the_jobs_on)
{
	struct scenario *scenario = watch_up(FABRIC, "sm_key 0x77", NULL);
	struct manager *standby = scenario_start(scenario, "H31", "sm_key 0x77", NULL);

	assert_settles(scenario);
	manager_start_job(watch_manager(scenario), "gone", "H[20-23]", NULL);
	manager_end_job(watch_manager(scenario), "gone");
	start_ring(scenario);
	scenario_run_for(scenario, SECONDS(2));
	watch_from_now(scenario);
	manager_kill(watch_manager(scenario));
	assert_settles_within(scenario, SECONDS(60));
	assert_int_equal(sm_jobs(standby->sm)->specs->len, 1);
	assert_int_equal(sim_count(scenario->sim, MAD_SET, ATTR_LFT), 0);
	scenario_do(scenario, "reboot S9");
	scenario_run_for(scenario, SECONDS(5));
	assert_settles(scenario);
	assert_float_equal(speed(scenario), 1, 1e-6);
	scenario_free(scenario);
}

TEST(a_job_gives_way_when_one_of_its_hosts_joins_another)
{
	struct scenario *scenario = watch_up(FABRIC, NULL, NULL);
	g_autoptr(GByteArray) before = watch_tables(scenario);

	start_ring(scenario);
	manager_start_job(watch_manager(scenario), "next", "H[16-17]", NULL);
	assert_settles(scenario);
	assert_int_equal(watch_moved(scenario, before), 0);
	manager_restart(watch_manager(scenario));
	assert_int_equal(sm_jobs(watch_manager(scenario)->sm)->specs->len, 1);
	assert_int_equal(job_set_find(sm_jobs(watch_manager(scenario)->sm), "next"), 0);
	scenario_free(scenario);
}

TEST(a_repair_overtakes_a_job)
{
	struct scenario *scenario = watch_up(FABRIC, NULL, NULL);

	watch_for_loops(scenario);
	watch_manager(scenario)->job_us[JOB_BACKGROUND] = SECONDS(1);
	manager_start_job(watch_manager(scenario), "ring", HOSTS, "ring");
	scenario_run_for(scenario, MS(100));
	scenario_do(scenario, "cut S6:5");
	scenario_run_for(scenario, MS(20));
	assert_all_reach_all(scenario);
	assert_true(speed(scenario) < 0.5);
	assert_settles(scenario);
	assert_float_equal(speed(scenario), 1, 1e-6);
	scenario_free(scenario);
}

TEST(a_repair_overtakes_a_fresh_routing_which_is_then_repaired_too)
{
	struct scenario *scenario = watch_up(FABRIC, NULL, NULL);
	struct manager *manager = watch_manager(scenario);

	watch_for_loops(scenario);
	manager->job_us[JOB_BACKGROUND] = SECONDS(2);

	uint64_t ticket =
		manager_configure(manager, &(struct settings_texts){ "routing_engine minhop" });

	scenario_run_for(scenario, MS(500));
	scenario_do(scenario, "cut S6:5");
	scenario_run_for(scenario, MS(20));
	assert_all_reach_all(scenario);
	assert_string_equal(sm_routes(manager->sm)->engine, "auto");
	assert_true(sm_status(manager->sm).served < ticket);
	scenario_run_for(scenario, MS(1600));
	assert_string_equal(sm_routes(manager->sm)->engine, "minhop");
	assert_settles(scenario);
	assert_true(sm_status(manager->sm).served >= ticket);
	scenario_free(scenario);
}

TEST(a_repair_overtakes_the_balancing_after_a_change_of_speed)
{
	struct scenario *scenario = watch_up("random 24 4 4", NULL, NULL);

	watch_for_loops(scenario);
	watch_manager(scenario)->job_us[JOB_BACKGROUND] = SECONDS(2);
	scenario_do(scenario, "degrade S3:5 2xEDR");
	scenario_run_for(scenario, MS(1500));
	assert_false(sm_status(watch_manager(scenario)->sm).settled);
	scenario_do(scenario, "cut S9:6");
	scenario_run_for(scenario, MS(20));
	assert_all_reach_all(scenario);
	assert_settles_within(scenario, SECONDS(30));
	scenario_free(scenario);
}

TEST(routes_that_need_path_sls_say_so)
{
	struct scenario *scenario = watch_up("dragonfly 4 2 2", "qos TRUE", NULL);

	assert_null(watch_finding(scenario, "path_sls"));
	manager_configure(watch_manager(scenario),
			  &(struct settings_texts){ "qos TRUE\nauto_max_vls 8" });
	assert_settles(scenario);
	assert_non_null(strstr(watch_finding(scenario, "path_sls"), "one fixed SL"));
	scenario_free(scenario);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_job_costs_only_its_own_blocks_and_its_end_puts_them_back),
		cmocka_unit_test(a_job_survives_a_restart_and_a_power_cut_of_the_fabric),
		cmocka_unit_test(a_standby_carries_the_jobs_on),
		cmocka_unit_test(a_job_gives_way_when_one_of_its_hosts_joins_another),
		cmocka_unit_test(a_repair_overtakes_a_job),
		cmocka_unit_test(a_repair_overtakes_a_fresh_routing_which_is_then_repaired_too),
		cmocka_unit_test(a_repair_overtakes_the_balancing_after_a_change_of_speed),
		cmocka_unit_test(routes_that_need_path_sls_say_so),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
