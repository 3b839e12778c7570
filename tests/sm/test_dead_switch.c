/* A switch that dies is routed around as soon as its neighbours show it, with no timeout awaited.
 */
#include "support/check.h"
#include "support/watch.h"

static bool all_reach_all(const struct scenario *scenario)
{
	struct audit audit = { scenario->sim, watch_manager(scenario)->port };
	g_autofree char *complaint = audit_reachability(&audit);

	return !complaint;
}

static void unplug_each(const char *shape, unsigned switches)
{
	for (unsigned sw = 1; sw < switches; sw++) {
		struct scenario *scenario = watch_up(shape, NULL, NULL);
		unsigned ms = 0;

		scenario_run_for(scenario, SECONDS(3));
		watch_for_loops(scenario);
		scenario_do(scenario, "unplug S%u", sw);
		for (; !all_reach_all(scenario) && ms < 3000; ms += 5)
			scenario_run_for(scenario, MS(5));
		assert_in_range(ms, 0, 20);
		assert_settles(scenario);
		scenario_free(scenario);
	}
}

TEST(no_pair_is_cut_off_for_as_long_as_one_timeout)
{
	unplug_each("fattree3 4", 20);
	unplug_each("fattree2 8", 12);
	unplug_each("torus 4 4 1 1", 16);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_pair_is_cut_off_for_as_long_as_one_timeout),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
