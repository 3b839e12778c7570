#include "support/check.h"
#include "support/scenario.h"

/* As on a large fabric, each answer waits in the queue for longer than a probe's retry takes. */
TEST(late_confirmations_do_not_make_a_link_look_like_a_duplicate_guid)
{
	struct scenario *scenario = scenario_new("fattree3 8");

	scenario_do(scenario, "slow all 10000 64");

	struct manager *manager = scenario_start(scenario, NULL, "max_wire_smps 4", NULL);

	assert_settles_within(scenario, SECONDS(120));
	assert_int_equal(log_capture_count(&manager->log, "has GUID"), 0);
	scenario_free(scenario);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(late_confirmations_do_not_make_a_link_look_like_a_duplicate_guid),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
