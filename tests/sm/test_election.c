/* Who becomes master, and how mastership moves. H0 has the lowest GUID of the hosts. */
#include "state/cache.h"
#include "support/probe.h"
#include "support/rivals.h"

#define FABRIC "fattree2 4"

static struct manager *start_master(const char *where, const char *config)
{
	struct manager *manager = scenario_start(scenario_new(FABRIC), where, config, NULL);

	assert_rules(manager);
	return manager;
}

static struct manager *start_standby(struct scenario *scenario, const char *where,
				     const char *config)
{
	struct manager *manager = scenario_start(scenario, where, config, NULL);

	scenario_run_for(scenario, SECONDS(1));
	assert_int_equal(rival_state(manager), SM_STANDBY);
	return manager;
}

/* A request from H1 to the manager on H0, whose reply replaces `info`. */
static int ask_h0(struct scenario *scenario, enum sm_control control, uint64_t m_key,
		  struct sm_info *info)
{
	uint8_t mad[MAD_SIZE] = { 0 };
	struct probe probe;

	probe_attach(&probe, scenario->sim, "H1");
	probe.m_key = m_key;

	struct smp smp =
		probe_smp(&probe, "\1\1", control ? MAD_SET : MAD_GET, ATTR_SM_INFO, control);

	sm_info_encode(info, smp.data);
	smp_encode(&smp, mad);
	probe_send(&probe, &(struct mad_address){ .lid = LID_PERMISSIVE }, mad, MAD_SIZE, 20, 0);
	scenario_run_for(scenario, MS(50));

	int status = PROBE_TIMED_OUT;

	if (probe.received && !probe.last.timed_out) {
		smp_decode(&smp, probe.last.mad);
		sm_info_decode(info, smp.data);
		status = smp.status & ~MAD_STATUS_RETURNING;
	}
	probe_detach(&probe);
	return status;
}

static int tell_h0(struct scenario *scenario, enum sm_control control)
{
	return ask_h0(scenario, control, 0, &(struct sm_info){ .sm_key = 1, .state = SM_MASTER });
}

static struct sim_fault lose_traps(G_GNUC_UNUSED void *context, const struct sim_transit *transit)
{
	return (struct sim_fault){ .lose = transit->header.method == MAD_TRAP };
}

TEST(priority_wins_and_then_the_lower_guid)
{
	static const char *const configs[] = { NULL, "sm_priority 1" };

	for (unsigned i = 0; i < G_N_ELEMENTS(configs); i++) {
		struct scenario *scenario = scenario_new(FABRIC);
		struct manager *high_guid = scenario_start(scenario, "H5", configs[i], NULL);
		struct manager *low_guid = scenario_start(scenario, "H0", NULL, NULL);
		struct manager *winner = i ? high_guid : low_guid,
			       *loser = i ? low_guid : high_guid;

		assert_rules(winner);
		assert_int_equal(sm_status(loser->sm).counters.sets, 0);
		assert_non_null(strstr(sm_status(loser->sm).role_note,
				       i ? "priority is higher" : "GUID is lower"));
		scenario_free(scenario);
	}
}

TEST(a_standby_names_a_master_that_runs_on_a_switch)
{
	struct manager *master = start_master("S4", "sm_priority 14");
	struct manager *standby = start_standby(master->scenario, "H0", "sm_priority 3");
	struct sm_status status = sm_status(standby->sm);

	assert_int_equal(status.master_guid, rivals_port(master->scenario, "S4")->guid);
	assert_non_null(strstr(status.role_note, "switch \"S4\""));
	assert_non_null(strstr(status.role_note, "priority 14 against our 3"));
	sm_set_priority(master->sm, 9);
	scenario_run_for(master->scenario, SECONDS(1));
	assert_non_null(strstr(sm_status(standby->sm).role_note, "priority 9 against"));
	scenario_free(master->scenario);
}

TEST(a_better_manager_takes_over_and_moves_nothing_even_if_traps_are_lost)
{
	for (int deaf = 0; deaf < 2; deaf++) {
		struct manager *old = start_master("H0", NULL);
		struct scenario *scenario = old->scenario;
		g_autofree char *lids = rivals_lids(scenario);

		sim_set_fault_hook(scenario->sim, deaf ? lose_traps : NULL, NULL);
		*sim_stats(scenario->sim) = (struct sim_stats){ 0 };

		struct manager *better = scenario_start(scenario, "H7", "sm_priority 5", NULL);

		assert_true(rival_time_to_rule(better, SECONDS(1)) != NEVER);
		assert_rules(better);
		assert_lids(scenario, lids);
		assert_int_equal(sim_count(scenario->sim, MAD_SET, ATTR_LFT), 0);
		assert_int_equal(sim_count(scenario->sim, MAD_SET, ATTR_PKEY_TABLE), 0);
		assert_true(sim_stats(scenario->sim)->reregistrations >= 8);
		assert_int_equal(sim_stats(scenario->sim)->refused, 0);
		scenario_free(scenario);
	}
}

TEST(a_new_priority_moves_mastership_either_way)
{
	struct manager *first = start_master("H0", "sm_priority 5");
	struct manager *second = start_standby(first->scenario, "H7", "sm_priority 3");

	sm_set_priority(second->sm, 6);
	assert_rules(second);
	manager_configure(second, &(struct settings_texts){ .config = "sm_priority 1" });
	assert_rules(first);
	scenario_free(first->scenario);
}

TEST(managers_with_different_sm_keys_ignore_each_other_and_say_so)
{
	struct manager *first = start_master("H0", "sm_key 0x5ec7e7");
	struct manager *second = scenario_start(first->scenario, "H7", "sm_priority 9", NULL);

	scenario_run_for(first->scenario, SECONDS(2));
	assert_int_equal(rival_state(first), SM_MASTER);
	assert_int_equal(rival_state(second), SM_MASTER);
	assert_non_null(rival_finding(first, "foreign_manager"));
	assert_non_null(rival_finding(second, "foreign_manager"));
	assert_int_equal(log_capture_count(&second->log, "5ec7e7"), 0);
	scenario_free(first->scenario);
}

TEST(sminfo_is_guarded_by_the_ports_m_key)
{
	for (unsigned level = 0; level <= 2; level++) {
		g_autofree char *config =
			g_strdup_printf("m_key 0x77\nm_key_protection_level %u\n", level);
		struct manager *manager = start_master("H0", config);
		struct scenario *scenario = manager->scenario;
		struct sm_info info = { 0 }, sender = { .sm_key = 1, .state = SM_MASTER };

		assert_int_equal(ask_h0(scenario, 0, 0x78, &info),
				 level == 2 ? PROBE_TIMED_OUT : 0);
		assert_int_equal(info.sm_key, level == 0);
		assert_int_equal(ask_h0(scenario, SM_HANDOVER, 0x78, &sender), PROBE_TIMED_OUT);
		assert_int_equal(ask_h0(scenario, 0, 0x77, &info), 0);
		assert_int_equal(info.sm_key, 1);

		struct manager *standby = start_standby(scenario, "H7", config);

		manager_stop(manager);
		assert_rules(standby);
		scenario_free(scenario);
	}
}

TEST(the_activity_count_rises_while_routes_are_computed)
{
	struct scenario *scenario = scenario_new(FABRIC);
	struct manager *master = scenario_start(scenario, "H0", NULL, NULL);
	struct sm_info before = { 0 }, after = { 0 };

	master->job_us[JOB_COMPUTE] = SECONDS(8);
	scenario_run_for(scenario, MS(100));

	struct manager *standby = start_standby(scenario, "H7", NULL);

	assert_int_equal(ask_h0(scenario, 0, 0, &before), 0);
	scenario_run_for(scenario, SECONDS(5));
	assert_int_equal(ask_h0(scenario, 0, 0, &after), 0);
	assert_string_equal(sm_status(master->sm).phase, "routing");
	assert_true(after.activity_count > before.activity_count);
	assert_int_equal(log_capture_count(&standby->log, "MASTER"), 0);
	scenario_free(scenario);
}

TEST(an_inactive_manager_waits_to_be_told_and_obeys_the_controls)
{
	struct manager *master = start_master("H7", "sm_priority 5");
	struct scenario *scenario = master->scenario;
	struct manager *other = scenario_start(scenario, "H0", "sm_inactive TRUE", NULL);

	scenario_run_for(scenario, SECONDS(1));
	assert_int_equal(sm_status(other->sm).counters.gets, 0);
	assert_int_not_equal(tell_h0(scenario, SM_HANDOVER), 0);
	assert_int_not_equal(tell_h0(scenario, SM_DISCOVER), 0);
	assert_int_equal(rival_state(other), SM_NOT_ACTIVE);

	assert_int_equal(tell_h0(scenario, SM_GO_STANDBY), 0);
	assert_int_equal(rival_state(other), SM_STANDBY);
	assert_int_equal(tell_h0(scenario, SM_DISCOVER), 0);
	assert_int_equal(log_capture_count(&other->log, "Entering STANDBY"), 2);

	assert_int_equal(tell_h0(scenario, SM_DISABLE), 0);
	manager_stop(master);
	scenario_run_for(scenario, SECONDS(60));
	assert_int_equal(rival_state(other), SM_NOT_ACTIVE);
	assert_int_equal(tell_h0(scenario, SM_GO_STANDBY), 0);
	assert_rules(other);
	assert_int_not_equal(tell_h0(scenario, SM_DISABLE), 0);
	assert_int_equal(rival_state(other), SM_MASTER);
	scenario_free(scenario);
}

TEST(a_control_with_a_wrong_key_sender_or_modifier_is_refused)
{
	struct manager *master = start_master("H7", "sm_priority 5");
	struct scenario *scenario = master->scenario;
	struct manager *standby = start_standby(scenario, "H0", NULL);
	struct sm_info senders[] = { { .sm_key = 2, .state = SM_MASTER },
				     { .sm_key = 1, .state = SM_STANDBY } };

	for (unsigned i = 0; i < G_N_ELEMENTS(senders); i++)
		assert_int_equal(ask_h0(scenario, SM_DISABLE, 0, &senders[i]),
				 MAD_STATUS_BAD_VALUE);
	assert_int_equal(tell_h0(scenario, SM_DISCOVER + 1), MAD_STATUS_BAD_VALUE);
	assert_int_equal(rival_state(standby), SM_STANDBY);
	scenario_free(scenario);
}

TEST(ignore_other_sm_makes_a_master_of_the_worse)
{
	struct manager *better = start_master("H0", "sm_priority 9");
	struct manager *worse =
		scenario_start(better->scenario, "H7", "ignore_other_sm TRUE", NULL);

	scenario_run_for(better->scenario, SECONDS(20));
	assert_true(sm_status(worse->sm).subnet_up);
	assert_non_null(rival_finding(better, "rival_master"));
	manager_kill(worse);
	assert_settles_within(better->scenario, SECONDS(15));
	assert_null(rival_finding(better, "rival_master"));
	scenario_free(better->scenario);
}

TEST(honor_guid2lid_file_reads_the_file_on_leaving_standby)
{
	for (int honor = 0; honor < 2; honor++) {
		struct manager *master = start_master("H0", NULL);
		struct scenario *scenario = master->scenario;
		struct manager *standby =
			start_standby(scenario, "H7", honor ? "honor_guid2lid_file TRUE" : NULL);
		const struct sim_port *host = rivals_port(scenario, "H3");
		uint16_t live = host->info.lid;
		g_autofree char *text = g_strdup_printf(GUID_FORMAT " 0x0063 0x0063\n", host->guid);

		standby->host.storage->write(standby->host.storage, GUID2LID_FILE, text, false,
					     NULL);
		manager_stop(master);
		assert_rules(standby);
		assert_int_equal(host->info.lid, honor ? 0x63 : live);
		scenario_free(scenario);
	}
}

/* With no traps, the master whose periodic check comes first clears the other's change bit. */
static void merge(const char *left_config, const char *right_config, bool left_wins, bool deaf)
{
	struct scenario *scenario = scenario_new(FABRIC);
	g_autofree bool *side = g_new0(bool, sim_node_count(scenario->sim));
	static const char *const left_nodes[] = { "H0", "H1", "H2", "H3", "S0", "S1", "S4" };

	for (unsigned i = 0; i < G_N_ELEMENTS(left_nodes); i++)
		side[scenario_node(scenario, left_nodes[i])] = true;
	sim_split(scenario->sim, side);

	struct manager *left = scenario_start(scenario, "H0", left_config, NULL);

	scenario_run_for(scenario, SECONDS(1));

	struct manager *right = scenario_start(scenario, "H4", right_config, NULL);
	const struct sim_port *kept = rivals_port(scenario, left_wins ? "H1" : "H5");

	scenario_run_for(scenario, SECONDS(4));
	assert_true(sm_status(left->sm).subnet_up && sm_status(right->sm).subnet_up);
	assert_int_equal(rivals_port(scenario, "H1")->info.lid,
			 rivals_port(scenario, "H5")->info.lid);

	uint16_t lid = kept->info.lid;

	sim_set_fault_hook(scenario->sim, deaf ? lose_traps : NULL, NULL);
	sim_restore_all(scenario->sim);
	assert_settles_within(scenario, SECONDS(deaf ? 12 : 2));
	assert_ptr_equal(scenario_master(scenario), left_wins ? left : right);
	assert_int_equal(kept->info.lid, lid);
	scenario_free(scenario);
}

TEST(subnets_with_clashing_lids_merge_under_the_better_master)
{
	for (int deaf = 0; deaf < 2; deaf++) {
		merge("sm_priority 2", "sm_priority 1", true, deaf);
		merge("sm_priority 1", "sm_priority 2", false, deaf);
	}
}

struct countdown {
	const struct manager *manager;
	uint64_t gets;
};

static bool has_sent(void *context)
{
	const struct countdown *countdown = context;
	struct sm_status status = sm_status(countdown->manager->sm);

	return status.counters.gets >= countdown->gets || status.state != SM_DISCOVERING;
}

/* The old master hands over by stopping, or a third party sends HANDOVER while it goes on. */
TEST(a_handover_may_land_at_any_point_of_the_others_discovery)
{
	for (int stops = 0; stops < 2; stops++) {
		struct manager *old = start_master("H7", NULL);
		struct scenario *scenario = old->scenario;
		struct manager *preferred = scenario_add(
			scenario, "H0", &(struct settings_texts){ .config = "sm_priority 9" });
		g_autofree char *lids = rivals_lids(scenario);
		struct countdown countdown = { preferred };

		for (bool early = true; early; countdown.gets++) {
			manager_start(preferred);
			scenario_run_until(scenario, has_sent, &countdown, SECONDS(1));
			early = rival_state(preferred) == SM_DISCOVERING;
			if (stops)
				manager_stop(old);
			else
				assert_int_equal(tell_h0(scenario, SM_HANDOVER), 0);
			assert_true(rival_time_to_rule(preferred, MS(1900)) != NEVER);
			assert_lids(scenario, lids);
			manager_kill(preferred);
			manager_restart(old);
			assert_true(rival_time_to_rule(old, SECONDS(1)) != NEVER);
		}
		assert_true(countdown.gets > 50);
		scenario_free(scenario);
	}
}

TEST(managers_that_start_at_any_distance_end_with_the_better_as_master)
{
	for (uint64_t gap_us = 1; gap_us < MS(20); gap_us += gap_us / 2 + 1) {
		struct scenario *scenario = scenario_new(FABRIC);

		scenario_start(scenario, "H0", NULL, NULL);
		scenario_run_for(scenario, gap_us);

		struct manager *better = scenario_start(scenario, "H7", "sm_priority 1", NULL);

		assert_true(rival_time_to_rule(better, SECONDS(2)) != NEVER);
		assert_rules(better);
		scenario_free(scenario);
	}
}

TEST(of_three_managers_the_best_that_is_left_rules)
{
	struct manager *best = start_master("H7", "sm_priority 9");
	struct scenario *scenario = best->scenario;
	struct manager *worst = start_standby(scenario, "H0", "sm_priority 1");
	struct manager *middle = start_standby(scenario, "H4", "sm_priority 5");

	for (unsigned round = 0; round < 12; round++) {
		scenario_run_for(scenario, MS(700 + 45 * round));
		if (round % 4)
			manager_kill(best);
		else
			manager_stop(best);
		assert_true(rival_time_to_rule(middle, SECONDS(round % 4 ? 3 : 1)) != NEVER);
		assert_rules(middle);
		manager_start(best);
		assert_rules(best);
	}
	assert_int_equal(log_capture_count(&worst->log, "SUBNET UP"), 0);
	scenario_free(scenario);
}

static struct sim_fault lose_sminfo_sets(void *context, const struct sim_transit *transit)
{
	return (struct sim_fault){ .lose = transit->header.attribute == ATTR_SM_INFO &&
					   transit->header.method == MAD_SET &&
					   transit->to == ((struct manager *)context)->port };
}

#define SLOW_POLLS "sminfo_polling_timeout 60000\n"

TEST(a_clean_stop_hands_over_within_a_second_and_skips_a_dead_heir)
{
	struct manager *master = start_master("H0", "sm_priority 9");
	struct scenario *scenario = master->scenario;
	struct manager *dead = start_standby(scenario, "H4", SLOW_POLLS "sm_priority 5");
	struct manager *heir = start_standby(scenario, "H7", SLOW_POLLS);

	sim_set_fault_hook(scenario->sim, lose_traps, NULL);
	manager_kill(dead);
	sm_stop(master->sm);
	assert_true(rival_time_to_rule(heir, SECONDS(1)) != NEVER);
	assert_true(sm_stopped(master->sm));
	manager_kill(master);
	assert_rules(heir);
	scenario_free(scenario);
}

TEST(a_better_standby_that_never_takes_over_does_not_keep_the_subnet_down)
{
	struct manager *master = start_master("H0", "sm_priority 9");
	struct scenario *scenario = master->scenario;
	struct manager *better = start_standby(scenario, "H4", SLOW_POLLS "sm_priority 5");
	struct manager *worse = start_standby(scenario, "H7", NULL);

	sim_set_fault_hook(scenario->sim, lose_sminfo_sets, better);
	manager_kill(master);
	assert_rules(worse);
	sim_set_fault_hook(scenario->sim, NULL, NULL);
	assert_true(rival_time_to_rule(better, SECONDS(12)) != NEVER);
	scenario_free(scenario);
}

TEST(a_handover_that_failed_a_few_times_is_soon_tried_again)
{
	struct manager *master = start_master("H0", "sm_priority 5");
	struct scenario *scenario = master->scenario;
	struct manager *heir = start_standby(scenario, "H7", NULL);

	sim_set_fault_hook(scenario->sim, lose_sminfo_sets, heir);
	sm_set_priority(heir->sm, 9);
	scenario_run_for(scenario, SECONDS(4));
	assert_int_equal(rival_state(heir), SM_STANDBY);
	sim_set_fault_hook(scenario->sim, NULL, NULL);
	assert_true(rival_time_to_rule(heir, SECONDS(4)) != NEVER);
	scenario_free(scenario);
}

static bool is_master(void *context)
{
	return rival_state(context) == SM_MASTER;
}

enum ending { CRASH, HANG, POWER_LOSS, ENDINGS };

static void end_master(struct manager *master, enum ending ending)
{
	if (ending == HANG)
		rivals_gag(master->scenario, master);
	else
		manager_kill(master);
	if (ending == POWER_LOSS)
		sim_unplug(master->scenario->sim,
			   sim_port(master->scenario->sim, master->port)->node);
}

TEST(a_standby_is_master_within_three_seconds_however_and_whenever_weft_dies)
{
	for (unsigned i = 0; i < 4 * ENDINGS; i++) {
		struct manager *master = start_master("H0", NULL);
		struct scenario *scenario = master->scenario;
		struct manager *standby = start_standby(scenario, "H7", NULL);

		scenario_run_for(scenario, MS(130 * (i / ENDINGS)));
		end_master(master, i % ENDINGS);
		assert_true(scenario_run_until(scenario, is_master, standby, SECONDS(3)));
		manager_kill(master);
		assert_rules(standby);
		scenario_free(scenario);
	}
}

TEST(a_master_that_hung_takes_the_subnet_back)
{
	struct manager *master = start_master("H0", NULL);
	struct scenario *scenario = master->scenario;
	struct manager *standby = start_standby(scenario, "H7", NULL);

	rivals_gag(scenario, master);
	scenario_run_for(scenario, SECONDS(4));
	assert_true(sm_status(standby->sm).subnet_up);
	rivals_gag(scenario, NULL);
	assert_settles_within(scenario, SECONDS(12));
	assert_ptr_equal(scenario_master(scenario), master);
	scenario_free(scenario);
}

TEST(the_polling_keys_set_the_pace)
{
	for (enum ending ending = CRASH; ending <= HANG; ending++) {
		struct manager *master = start_master("H0", NULL);
		struct scenario *scenario = master->scenario;
		struct manager *standby = start_standby(
			scenario, "H7", "sminfo_polling_timeout 2000\npolling_retry_number 5");

		end_master(master, ending);
		assert_false(scenario_run_until(scenario, is_master, standby, SECONDS(8)));
		assert_true(scenario_run_until(scenario, is_master, standby, SECONDS(4)));
		scenario_free(scenario);
	}
}

TEST(a_standby_that_loses_its_route_or_its_link_does_not_take_over)
{
	struct manager *master = start_master("H0", NULL);
	struct scenario *scenario = master->scenario;
	struct manager *standby = start_standby(scenario, "H7", NULL);
	static const char *const cables[] = { "S3:3", "S3:4", "S0:3", "S0:4", "H7" };

	for (unsigned i = 0; i < G_N_ELEMENTS(cables); i++) {
		scenario_do(scenario, "cut %s", cables[i]);
		scenario_run_for(scenario, SECONDS(4));
		scenario_do(scenario, "restore all");
		scenario_run_for(scenario, SECONDS(2));
		assert_int_equal(rival_state(standby), SM_STANDBY);
	}
	assert_int_equal(log_capture_count(&standby->log, "MASTER"), 0);
	scenario_free(scenario);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(priority_wins_and_then_the_lower_guid),
		cmocka_unit_test(a_standby_names_a_master_that_runs_on_a_switch),
		cmocka_unit_test(
			a_better_manager_takes_over_and_moves_nothing_even_if_traps_are_lost),
		cmocka_unit_test(a_new_priority_moves_mastership_either_way),
		cmocka_unit_test(managers_with_different_sm_keys_ignore_each_other_and_say_so),
		cmocka_unit_test(sminfo_is_guarded_by_the_ports_m_key),
		cmocka_unit_test(the_activity_count_rises_while_routes_are_computed),
		cmocka_unit_test(an_inactive_manager_waits_to_be_told_and_obeys_the_controls),
		cmocka_unit_test(a_control_with_a_wrong_key_sender_or_modifier_is_refused),
		cmocka_unit_test(ignore_other_sm_makes_a_master_of_the_worse),
		cmocka_unit_test(honor_guid2lid_file_reads_the_file_on_leaving_standby),
		cmocka_unit_test(subnets_with_clashing_lids_merge_under_the_better_master),
		cmocka_unit_test(a_handover_may_land_at_any_point_of_the_others_discovery),
		cmocka_unit_test(managers_that_start_at_any_distance_end_with_the_better_as_master),
		cmocka_unit_test(of_three_managers_the_best_that_is_left_rules),
		cmocka_unit_test(a_clean_stop_hands_over_within_a_second_and_skips_a_dead_heir),
		cmocka_unit_test(
			a_better_standby_that_never_takes_over_does_not_keep_the_subnet_down),
		cmocka_unit_test(
			a_standby_is_master_within_three_seconds_however_and_whenever_weft_dies),
		cmocka_unit_test(a_handover_that_failed_a_few_times_is_soon_tried_again),
		cmocka_unit_test(a_master_that_hung_takes_the_subnet_back),
		cmocka_unit_test(the_polling_keys_set_the_pace),
		cmocka_unit_test(a_standby_that_loses_its_route_or_its_link_does_not_take_over),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
