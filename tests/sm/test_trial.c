/* A takeover on trial stays only if the subnet works and the operator confirms. */
#include "support/rivals.h"
#include "support/watch.h"

static struct manager *start_with(struct scenario *scenario, unsigned minutes, const char *config)
{
	struct manager *manager = scenario_add(scenario, "H7", &(struct settings_texts){ config });

	manager->settings->config->trial = minutes;
	manager_start(manager);
	return manager;
}

static struct manager *start_trial(struct scenario *scenario, unsigned minutes)
{
	return start_with(scenario, minutes, "sm_priority 9");
}

static const char *outcome(const struct manager *manager)
{
	return sm_status(manager->sm).failed_trial;
}

TEST(without_another_manager_nothing_is_written)
{
	struct scenario *scenario = scenario_new("fattree2 4");
	struct manager *weft = start_trial(scenario, 5);

	scenario_run_for(scenario, SECONDS(2));
	assert_contains(outcome(weft), "no other manager");
	assert_true(sm_stopped(weft->sm));
	assert_int_equal(sim_stats(scenario->sim)->sets, 0);
	scenario_free(scenario);
}

TEST(unconfirmed_it_hands_back_to_the_former_master)
{
	struct scenario *scenario = watch_up("fattree2 4", "master_sm_priority 8", NULL);
	struct manager *former = watch_manager(scenario);
	struct manager *other = scenario_start(scenario, "H3", "sm_priority 5", NULL);

	assert_rules(former);

	struct manager *weft = start_trial(scenario, 5);

	assert_rules(weft);
	scenario_run_for(scenario, SECONDS(290));
	assert_null(outcome(weft));
	assert_non_null(rival_finding(weft, "on_trial"));
	scenario_run_for(scenario, SECONDS(15));
	assert_contains(outcome(weft), "did not come within 5 min");
	assert_false(sm_confirm(weft->sm, NULL));
	manager_kill(weft);
	assert_rules(former);
	assert_int_equal(log_capture_count(&other->log, "Entering MASTER"), 0);
	scenario_free(scenario);
}

TEST(confirmed_it_stays)
{
	struct scenario *scenario = watch_up("fattree2 4", NULL, NULL);
	struct manager *weft = start_trial(scenario, 5);

	assert_false(sm_confirm(weft->sm, NULL));
	assert_rules(weft);
	assert_true(sm_confirm(weft->sm, NULL));
	scenario_run_for(scenario, SECONDS(600));
	assert_null(outcome(weft));
	assert_null(rival_finding(weft, "on_trial"));
	assert_rules(weft);
	scenario_free(scenario);
}

TEST(it_installs_no_m_key_that_would_lock_the_former_master_out)
{
	static const struct {
		const char *former, *ours;
		bool begins;
	} cases[] = { { "", "m_key 0x22", false },
		      { "m_key 0x11", "m_key 0x22", false },
		      { "m_key 0x11", "m_key 0x11\nm_key_per_port TRUE", false },
		      { "m_key 0x11", "m_key 0x11", true },
		      { "m_key 0x11", "", true } };

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		struct scenario *scenario = watch_up("fattree2 4", cases[i].former, NULL);
		g_autofree char *config = g_strconcat("sm_priority 9\n", cases[i].ours, NULL);
		struct manager *weft = start_with(scenario, 1, config);
		uint64_t key = watch_info(scenario, "H3")->m_key;

		scenario_run_for(scenario, SECONDS(70));
		assert_contains(outcome(weft), cases[i].begins ? "did not come" : "M_Key");
		assert_int_equal(log_capture_count(&weft->log, "Entering MASTER"), cases[i].begins);
		manager_kill(weft);
		assert_rules(watch_manager(scenario));
		assert_int_equal(watch_info(scenario, "H3")->m_key, key);
		scenario_free(scenario);
	}
}

TEST(under_a_higher_master_it_says_that_it_waits)
{
	struct scenario *scenario = watch_up("fattree2 4", "master_sm_priority 14", NULL);
	struct manager *weft = start_trial(scenario, 5);

	scenario_run_for(scenario, SECONDS(5));
	assert_non_null(rival_finding(weft, "trial_waits"));
	assert_contains(rival_finding(weft, "trial_waits")->text, "priority 14");
	manager_configure(weft, &(struct settings_texts){ "sm_priority 15" });
	assert_rules(weft);
	assert_null(rival_finding(weft, "trial_waits"));
	assert_non_null(rival_finding(weft, "on_trial"));
	scenario_free(scenario);
}

/* The host answers the former master, as one would whose M_Key only that manager knows. */
static struct sim_fault ignore_newcomer(void *context, const struct sim_transit *transit)
{
	const struct manager *weft = context;

	return (struct sim_fault){ .lose = transit->client == weft->client &&
					   transit->to == scenario_port(weft->scenario, "H3") };
}

TEST(a_port_that_is_lost_ends_it_early_and_is_named)
{
	struct scenario *scenario = watch_up("fattree2 4", NULL, NULL);
	struct manager *former = watch_manager(scenario);
	struct manager *weft = start_trial(scenario, 60);
	g_autoptr(GError) error = NULL;

	sim_set_fault_hook(scenario->sim, ignore_newcomer, weft);
	scenario_run_for(scenario, SECONDS(60));
	assert_false(sm_confirm(weft->sm, &error));
	assert_contains(error->message, "\"S1\" port 2");
	scenario_run_for(scenario, SECONDS(100));
	assert_contains(outcome(weft), "\"S1\" port 2");
	sim_set_fault_hook(scenario->sim, NULL, NULL);
	manager_kill(weft);
	assert_rules(former);
	scenario_free(scenario);
}

TEST(it_leaves_no_subnet_without_a_master)
{
	struct scenario *scenario = watch_up("fattree2 4", NULL, NULL);
	struct manager *former = watch_manager(scenario);
	struct manager *weft = start_trial(scenario, 1);

	assert_rules(weft);
	manager_kill(former);
	scenario_run_for(scenario, SECONDS(200));
	assert_rules(weft);
	assert_non_null(rival_finding(weft, "trial_stranded"));

	manager_start(former);
	scenario_run_for(scenario, SECONDS(5));
	assert_non_null(outcome(weft));
	manager_kill(weft);
	assert_rules(former);
	scenario_free(scenario);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(without_another_manager_nothing_is_written),
		cmocka_unit_test(unconfirmed_it_hands_back_to_the_former_master),
		cmocka_unit_test(confirmed_it_stays),
		cmocka_unit_test(it_installs_no_m_key_that_would_lock_the_former_master_out),
		cmocka_unit_test(under_a_higher_master_it_says_that_it_waits),
		cmocka_unit_test(a_port_that_is_lost_ends_it_early_and_is_named),
		cmocka_unit_test(it_leaves_no_subnet_without_a_master),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
