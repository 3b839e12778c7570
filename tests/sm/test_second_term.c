/* What a manager concluded in one term as master does not outlast that term. */
#include "support/rivals.h"
#include "support/stage.h"

enum { RED = 0x8010 };

TEST(a_second_takeover_waits_as_long_as_the_first_for_a_hosts_keys)
{
	struct stage *stage = stage_new("fattree2 4");
	struct scenario *scenario = stage->scenario;

	manager_kill(stage_bring_up(stage, "H0", NULL,
				    "Default=0x7fff : ALL=limited, SELF=full;\n"
				    "red=0x10 : @H3=full, @H4=full;\n"));

	struct cue *refusal =
		stage_cue(stage, (struct cue){ MAD_GET, ATTR_PKEY_TABLE, .to = "H3",
					       .fault.bad_status = MAD_STATUS_BAD_ATTRIBUTE });

	/* The first term ends while the manager waits for the table. */
	stage_start(stage, "H7", NULL, NULL);
	assert_true(stage_await(refusal, SECONDS(5)));
	scenario_run_for(scenario, SECONDS(1));
	scenario_do(scenario, "cut H7:1");
	scenario_run_for(scenario, SECONDS(10));
	refusal->hits = 0;
	scenario_do(scenario, "restore all");
	assert_true(stage_await(refusal, SECONDS(20)));
	scenario_run_for(scenario, MS(600));
	refusal->off = true;
	assert_true(scenario_settle(scenario, SECONDS(20)));
	scenario_run_for(scenario, SECONDS(20));
	assert_true(sim_has_pkey(stage->sim, scenario_port(scenario, "H4"), RED));
	assert_true(sim_has_pkey(stage->sim, scenario_port(scenario, "H3"), RED));
	stage_free(stage);
}

TEST(a_standby_no_longer_reports_the_routes_that_it_made_as_master)
{
	struct scenario *scenario = scenario_new("torus 6 1 1 1");
	struct manager *first = scenario_start(
		scenario, "H0", "routing_engine minhop,no_fallback\nallow_credit_loops TRUE", NULL);

	assert_true(scenario_settle(scenario, SECONDS(5)));
	assert_non_null(rival_finding(first, "credit_loop"));
	scenario_start(scenario, "H3", "sm_priority 9", NULL);
	scenario_run_for(scenario, SECONDS(30));
	assert_settles(scenario);
	assert_int_equal(rival_state(first), SM_STANDBY);
	assert_null(rival_finding(first, "credit_loop"));
	scenario_free(scenario);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_second_takeover_waits_as_long_as_the_first_for_a_hosts_keys),
		cmocka_unit_test(a_standby_no_longer_reports_the_routes_that_it_made_as_master),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
