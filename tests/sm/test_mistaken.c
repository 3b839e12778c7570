/* The device at the end of a route is not the one that the manager takes it for. */
#include "support/rivals.h"
#include "support/watch.h"

#define TENANT "Default=0x7fff : ALL=full;\ntenant=0x101 : ALL_CAS=full;\n"

static void silence_traps(struct scenario *scenario)
{
	for (uint32_t node = 0; node < sim_node_count(scenario->sim); node++)
		sim_node(scenario->sim, node)->quirks = SIM_SENDS_NO_TRAPS;
}

static bool has_tenant_key(struct scenario *scenario, const char *port)
{
	return sim_has_pkey(scenario->sim, scenario_port(scenario, port), 0x8101);
}

TEST(a_set_that_went_astray_is_recognised_and_undone_at_once)
{
	struct scenario *scenario = watch_up("fattree2 4 --spare 2", NULL, NULL);

	silence_traps(scenario);
	scenario_run_for(scenario, SECONDS(3));
	scenario_do(scenario, "connect S1:1 S2:5");
	manager_configure(watch_manager(scenario), &(struct settings_texts){ NULL, TENANT });
	scenario_run_for(scenario, MS(100));
	assert_false(has_tenant_key(scenario, "S2"));
	assert_true(has_tenant_key(scenario, "H3"));
	assert_settles_within(scenario, MS(100));
	assert_at_rest(scenario);
	scenario_free(scenario);
}

static void forbid_tenant_key_on_s2(void *context, G_GNUC_UNUSED const struct sim_write *write)
{
	assert_false(has_tenant_key(context, "S2"));
}

TEST(a_pass_that_was_held_up_checks_the_cables_before_it_writes_keys)
{
	struct scenario *scenario = scenario_new("fattree2 4 --spare 2");
	struct manager *manager =
		scenario_add(scenario, "H0", &(struct settings_texts){ "m_key 0x1234\n", TENANT });

	silence_traps(scenario);
	manager->job_us[JOB_DISK] = SECONDS(1);
	sim_set_observer(scenario->sim, forbid_tenant_key_on_s2, scenario);
	manager_start(manager);
	scenario_run_for(scenario, MS(500));
	scenario_do(scenario, "connect S1:1 S2:5");
	assert_settles_within(scenario, SECONDS(20));
	scenario_free(scenario);
}

TEST(a_master_is_seen_though_a_nearer_host_has_its_guid)
{
	struct scenario *scenario = scenario_new("fattree2 4");
	struct manager *master =
		scenario_add(scenario, "H5", &(struct settings_texts){ "sm_priority 9\n" });

	scenario_do(scenario, "twin H1 H5");
	master->job_us[JOB_COMPUTE] = SECONDS(10);
	manager_start(master);
	scenario_run_for(scenario, SECONDS(2));

	struct manager *second = scenario_start(scenario, "H0", NULL, NULL);

	scenario_run_for(scenario, SECONDS(3));
	assert_int_equal(rival_state(master), SM_MASTER);
	assert_int_equal(rival_state(second), SM_STANDBY);
	scenario_free(scenario);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_set_that_went_astray_is_recognised_and_undone_at_once),
		cmocka_unit_test(a_pass_that_was_held_up_checks_the_cables_before_it_writes_keys),
		cmocka_unit_test(a_master_is_seen_though_a_nearer_host_has_its_guid),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
