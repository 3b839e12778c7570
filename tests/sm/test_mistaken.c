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

static struct sim_fault move_at_first_set(void *context, const struct sim_transit *transit)
{
	struct scenario *scenario = context;

	if (transit->header.method == MAD_SET && transit->header.attribute == ATTR_PKEY_TABLE) {
		sim_set_fault_hook(scenario->sim, NULL, NULL);
		scenario_do(scenario, "connect S1:1 S2:5");
	}
	return (struct sim_fault){ 0 };
}

static bool s2_has_tenant_key(void *scenario)
{
	return has_tenant_key(scenario, "S2");
}

TEST(a_set_that_went_astray_is_recognised_and_undone_at_once)
{
	struct scenario *scenario = watch_up("fattree2 4 --spare 2", NULL, NULL);

	silence_traps(scenario);
	scenario_run_for(scenario, SECONDS(3));
	sim_set_fault_hook(scenario->sim, move_at_first_set, scenario);
	manager_configure(watch_manager(scenario), &(struct settings_texts){ NULL, TENANT });
	assert_true(scenario_run_until(scenario, s2_has_tenant_key, scenario, SECONDS(1)));
	scenario_run_for(scenario, MS(100));
	assert_false(s2_has_tenant_key(scenario));
	assert_settles_within(scenario, MS(100));
	assert_at_rest(scenario);
	scenario_free(scenario);
}

static struct sim_fault hold_up_h7(void *context, const struct sim_transit *transit)
{
	struct scenario *scenario = context;

	return (struct sim_fault){ .lose = transit->header.attribute == ATTR_PKEY_TABLE &&
					   transit->to == scenario_port(scenario, "H7") &&
					   sim_now(scenario->sim) < MS(500) };
}

TEST(a_pass_that_was_held_up_checks_the_cables_before_it_writes_keys)
{
	struct scenario *scenario = scenario_new("fattree2 4 --spare 2");

	silence_traps(scenario);
	sim_set_fault_hook(scenario->sim, hold_up_h7, scenario);
	scenario_start(scenario, "H0", NULL, TENANT);
	scenario_run_for(scenario, MS(100));
	scenario_do(scenario, "connect S1:1 S2:5");
	assert_false(scenario_run_until(scenario, s2_has_tenant_key, scenario, SECONDS(3)));
	assert_settles(scenario);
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
