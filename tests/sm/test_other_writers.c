/* Another manager writes, or may have, and this one must neither join in nor trust what it read. */
#include "support/rivals.h"
#include "support/stage.h"

#define FABRIC "fattree2 4"
#define TENANTS "Default=0x7fff : ALL=limited, SELF=full;\nblue=0x20 : @H3=full, @H4=full;\n"
#define OUR_QOS "qos TRUE\nqos_sl2vl 0,1,0,1,0,1,0,1,0,1,0,1,0,1,0,1\n"
#define THEIR_QOS "qos TRUE\nqos_sl2vl 0,2,0,2,0,2,0,2,0,2,0,2,0,2,0,2\n"

enum { FULL_DEFAULT = 0xffff, BLUE = 0x8020, OUR_VL = 1, THEIR_VL = 2 };

static const struct sim_fault refused = { .bad_status = MAD_STATUS_BUSY }, lost = { .lose = true };

static bool is_for_a_device(G_GNUC_UNUSED const struct stage *stage,
			    const struct sim_transit *transit)
{
	return transit->header.attribute != ATTR_SM_INFO;
}

static struct cue *count_writes(struct stage *stage, const char *manager)
{
	return stage_cue(stage, (struct cue){ MAD_SET, .from = manager, .when = is_for_a_device });
}

TEST(a_manager_that_holds_is_sm_but_gives_no_sminfo_is_waited_for)
{
	struct stage *stage = stage_new(FABRIC);

	stage_bring_up(stage, "H0", "sm_priority 9", NULL);
	stage_cue(stage, (struct cue){ MAD_GET, ATTR_SM_INFO, .to = "H0", .fault = refused });

	struct cue *writes = count_writes(stage, "H7");
	struct manager *second = stage_start(stage, "H7", NULL, NULL);

	scenario_run_for(stage->scenario, SECONDS(15));
	assert_int_equal(writes->hits, 0);
	stage_recover(stage, SECONDS(5));
	assert_int_equal(rival_state(second), SM_STANDBY);
	assert_int_equal(writes->hits, 0);
	stage_free(stage);
}

/* The first manager repairs a cut, and so clears the only sign of it that the second could see. */
TEST(what_was_read_before_a_long_wait_for_a_silent_manager_is_read_again)
{
	struct stage *stage = stage_new(FABRIC);
	struct manager *first = stage_bring_up(stage, "H0", "sm_priority 9", NULL);

	stage_cue(stage, (struct cue){ MAD_GET, ATTR_SM_INFO, .to = "H0", .fault = refused });
	stage_start(stage, "H7", NULL, NULL);
	scenario_run_for(stage->scenario, SECONDS(2));
	scenario_do(stage->scenario, "cut S1:4");
	scenario_do(stage->scenario, "unplug H5");
	scenario_run_for(stage->scenario, SECONDS(4));
	manager_kill(first);
	assert_true(scenario_settle(stage->scenario, SECONDS(25)));
	assert_null(scenario_audit(stage->scenario));
	assert_true(sm_status(scenario_master(stage->scenario)->sm).complete);
	assert_int_equal(sim_stats(stage->sim)->timeouts, 0);
	stage_free(stage);
}

/* The VL that SL 1 takes on a link far from both managers. */
static unsigned vl_of_sl1(const struct stage *stage)
{
	return sl2vl_vl(sim_sl2vl(stage->sim, scenario_port(stage->scenario, "S2:3"), 1), 1);
}

/* So that no switch names it as master, which would give it away. */
static struct manager *start_stealthy_standby(struct stage *stage)
{
	struct manager *standby = stage_start(stage, "H7", THEIR_QOS, NULL);

	stage_cue(stage, (struct cue){ MAD_SET, ATTR_PORT_INFO, .from = "H7", .fault = refused });
	scenario_run_for(stage->scenario, SECONDS(2));
	assert_int_equal(rival_state(standby), SM_STANDBY);
	return standby;
}

static bool holds_their_qos(void *stage)
{
	return vl_of_sl1(stage) == THEIR_VL;
}

TEST(a_master_whose_own_link_was_down_unseen_checks_every_table)
{
	struct stage *stage = stage_new(FABRIC);

	stage_bring_up(stage, "H0", OUR_QOS "sm_priority 9", NULL);

	struct manager *standby = start_stealthy_standby(stage);
	struct cue *blind = stage_cue(stage, (struct cue){ .from = "H0", .fault = lost });

	scenario_do(stage->scenario, "cut H0");
	assert_true(scenario_run_until(stage->scenario, holds_their_qos, stage, SECONDS(5)));
	manager_kill(standby);
	scenario_do(stage->scenario, "restore H0");
	blind->off = true;
	stage_recover(stage, SECONDS(15));
	assert_int_equal(vl_of_sl1(stage), OUR_VL);
	stage_free(stage);
}

static bool stands_by(void *manager)
{
	return rival_state(manager) == SM_STANDBY;
}

TEST(a_master_that_yields_repeats_its_handover_until_it_is_heard)
{
	struct stage *stage = stage_new(FABRIC);

	stage_bring_up(stage, "H0", OUR_QOS "sm_priority 9\nsweep_interval 0", NULL);

	struct manager *standby = start_stealthy_standby(stage);
	struct cue *polls =
		stage_cue(stage, (struct cue){ MAD_GET, ATTR_SM_INFO, .to = "H0", .fault = lost });
	struct cue *handover =
		stage_cue(stage, (struct cue){ MAD_SET, ATTR_SM_INFO, .to = "H0", .fault = lost });
	struct cue *deaf =
		stage_cue(stage, (struct cue){ MAD_GET, ATTR_SM_INFO, .to = "H7", .fault = lost });

	assert_true(scenario_run_until(stage->scenario, holds_their_qos, stage, SECONDS(40)));
	polls->off = true;
	assert_true(scenario_run_until(stage->scenario, stands_by, standby, SECONDS(15)));
	scenario_run_for(stage->scenario, MS(1500));
	assert_int_not_equal(handover->hits, 0);
	handover->off = deaf->off = true;
	scenario_run_for(stage->scenario, SECONDS(5));
	assert_int_equal(vl_of_sl1(stage), OUR_VL);
	stage_recover(stage, SECONDS(5));
	stage_free(stage);
}

TEST(routes_that_were_computed_before_a_rival_appeared_are_not_written_beside_it)
{
	struct stage *stage = stage_new("torus 6 1 1 1");
	struct manager *master =
		stage_bring_up(stage, "H0", "sm_priority 9\nrouting_engine nue", NULL);

	master->job_us[JOB_COMPUTE] = SECONDS(2);
	manager_configure(master, &(struct settings_texts){ "sm_priority 9\nrouting_engine updn" });
	scenario_run_for(stage->scenario, MS(100));

	struct cue *routes = stage_cue(stage, (struct cue){ MAD_SET, ATTR_LFT, .from = "H0" });

	stage_cue(stage, (struct cue){ MAD_SET, .from = "H3", .fault = lost });

	struct manager *rival = stage_start(stage, "H3", "ignore_other_sm TRUE", NULL);

	scenario_run_for(stage->scenario, SECONDS(5));
	assert_non_null(rival_finding(master, "rival_master"));
	assert_int_equal(routes->hits, 0);
	manager_kill(rival);
	scenario_run_for(stage->scenario, SECONDS(10));
	stage_recover(stage, SECONDS(5));
	assert_int_not_equal(routes->hits, 0);
	stage_free(stage);
}

static char *check_h3_is_limited(const struct stage *stage,
				 G_GNUC_UNUSED const struct sim_write *write)
{
	uint32_t port = scenario_port(stage->scenario, "H3");

	if (sim_port(stage->sim, port)->info.state == LINK_ACTIVE &&
	    sim_has_pkey(stage->sim, port, FULL_DEFAULT))
		return audit_complain(stage->sim, port,
				      "is Active with the key that it woke up with");
	return NULL;
}

static struct manager *bring_up_tenants(struct stage *stage)
{
	struct manager *master = stage_bring_up(stage, "H0", "sm_priority 9", TENANTS);

	stage_start(stage, "H7", NULL, TENANTS);
	scenario_run_for(stage->scenario, SECONDS(2));
	stage->check = check_h3_is_limited;
	return master;
}

static void assert_policy_holds(struct stage *stage)
{
	stage_recover(stage, SECONDS(40));
	assert_true(sim_has_pkey(stage->sim, scenario_port(stage->scenario, "H3"), BLUE));
	assert_null(rival_finding(scenario_master(stage->scenario), "policy_differs"));
}

TEST(a_standby_does_not_inherit_the_key_of_a_port_that_was_never_let_in)
{
	struct stage *stage = stage_new(FABRIC);
	struct manager *master = bring_up_tenants(stage);
	struct cue *keys = stage_cue(
		stage, (struct cue){ MAD_SET, ATTR_PKEY_TABLE, .to = "H3", .fault = lost });

	scenario_do(stage->scenario, "reboot H3");
	scenario_run_for(stage->scenario, SECONDS(25));
	assert_int_not_equal(keys->hits, 0);
	manager_kill(master);
	assert_policy_holds(stage);
	stage_free(stage);
}

/* As if a rival had cleared PortStateChange, and taken the trap. */
static void reboot_h3_unseen(struct stage *stage)
{
	struct sim_node *leaf = stage_node(stage, "S1");

	leaf->quirks |= SIM_SENDS_NO_TRAPS;
	scenario_do(stage->scenario, "reboot H3");
	leaf->sw.port_state_change = 0;
}

TEST(a_new_master_does_not_inherit_the_key_of_a_port_that_rebooted_unseen)
{
	struct stage *stage = stage_new(FABRIC);
	struct manager *master = bring_up_tenants(stage);
	struct cue *read = stage_cue(stage, (struct cue){ MAD_GET, ATTR_PKEY_TABLE, .to = "H3",
							  .times = 1, .action = reboot_h3_unseen });

	manager_kill(master);
	assert_true(stage_await(read, SECONDS(5)));
	assert_policy_holds(stage);
	stage_free(stage);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_manager_that_holds_is_sm_but_gives_no_sminfo_is_waited_for),
		cmocka_unit_test(
			what_was_read_before_a_long_wait_for_a_silent_manager_is_read_again),
		cmocka_unit_test(a_master_whose_own_link_was_down_unseen_checks_every_table),
		cmocka_unit_test(a_master_that_yields_repeats_its_handover_until_it_is_heard),
		cmocka_unit_test(
			routes_that_were_computed_before_a_rival_appeared_are_not_written_beside_it),
		cmocka_unit_test(
			a_standby_does_not_inherit_the_key_of_a_port_that_was_never_let_in),
		cmocka_unit_test(
			a_new_master_does_not_inherit_the_key_of_a_port_that_rebooted_unseen),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
