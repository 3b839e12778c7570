/* How a standby asks for its copy of the SA's records, and how long the copy is good for. */
#include "support/rivals.h"
#include "support/sa_host.h"
#include "support/stage.h"

#define FABRIC "fattree2 4"
#define GROUP "ff12:401b:ffff::42"

static void assert_copies(struct stage *stage, const struct manager *standby, unsigned copies)
{
	scenario_run_for(stage->scenario, SECONDS(3));
	assert_int_equal(rival_state(standby), SM_STANDBY);
	assert_int_equal(log_capture_count(&standby->log, "holds a copy"), copies);
	scenario_run_for(stage->scenario, SECONDS(25));
	assert_null(rival_finding(standby, "mirror_incomplete"));
}

TEST(a_standby_asks_in_the_default_partition_though_another_has_index_0)
{
	static const char partitions[] = "Default=0x7fff : ALL=full;\nblue=0x10, indx0 : @H7=full;";
	struct stage *stage = stage_new(FABRIC);

	stage_bring_up(stage, "H0", NULL, partitions);
	assert_int_equal(sim_pkey(stage->sim, scenario_port(stage->scenario, "H7"), 0), 0x8010);
	assert_copies(stage, stage_start(stage, "H7", NULL, partitions), 1);
	stage_free(stage);
}

TEST(a_standby_asks_on_the_sl_that_the_master_gave_its_port)
{
	struct stage *stage = stage_new(FABRIC);

	/* Only SL 1 has a VL. */
	stage_start(stage, "H0",
		    "qos TRUE\nsm_sl 1\nqos_sl2vl 15,0,15,15,15,15,15,15,15,15,15,15,15,15,15,15",
		    NULL);
	scenario_run_for(stage->scenario, SECONDS(1));
	assert_int_equal(stage_port(stage, "H7")->info.sm_sl, 1);
	assert_copies(stage, stage_start(stage, "H7", NULL, NULL), 1);
	stage_free(stage);
}

/* Linux drops an RMPP reply whose TID it has seen in the last 10 s. */
TEST(a_manager_that_stands_by_twice_in_ten_seconds_gets_both_copies)
{
	struct stage *stage = stage_new(FABRIC);
	struct manager *first = stage_bring_up(stage, "H0", "sm_priority 5", NULL);
	struct manager *second = stage_start(stage, "H7", "sm_priority 9", NULL);

	assert_rules(second);
	sm_set_priority(first->sm, 12);
	assert_rules(first);
	assert_copies(stage, second, 2);
	stage_free(stage);
}

static struct sim_fault lose_table_queries(G_GNUC_UNUSED void *context,
					   const struct sim_transit *transit)
{
	return (struct sim_fault){ .lose = transit->header.mgmt_class == MAD_CLASS_SA &&
					   transit->header.method == MAD_GET_TABLE };
}

static void assert_receivers_after_outage(unsigned interval_s, unsigned outage_s,
					  const char *expected)
{
	struct site *site = site_new(FABRIC, NULL, NULL);
	g_autofree char *config = g_strdup_printf("sa_mirror_interval_s %u", interval_s);
	uint16_t mlid = host_join(site_host(site, "H1"), GROUP, JOIN_FULL);

	host_join(site_host(site, "H5"), GROUP, JOIN_FULL);

	struct manager *standby = scenario_start(site->scenario, "H7", config, NULL);

	scenario_run_for(site->scenario, SECONDS(1));
	sim_set_fault_hook(site->scenario->sim, lose_table_queries, NULL);
	scenario_run_for(site->scenario, SECONDS(outage_s));
	manager_kill(site->manager);
	assert_rules(standby);
	assert_receivers(site, "H1", mlid, expected);
	site_free(site);
}

TEST(a_copy_is_adopted_only_if_younger_than_three_intervals_and_a_minute)
{
	assert_receivers_after_outage(10, 85, "H5");
	assert_receivers_after_outage(30, 145, "H5");
	assert_receivers_after_outage(10, 91, "");
	assert_receivers_after_outage(30, 151, "");
}

static bool asks_for_second_key_block(G_GNUC_UNUSED const struct stage *stage,
				      const struct sim_transit *transit)
{
	struct pkey_record asked;

	pkey_record_decode(&asked, transit->mad + SA_HEADER_SIZE);
	return asked.block == 1;
}

static bool holds_a_copy(void *standby)
{
	return log_capture_count(&((struct manager *)standby)->log, "holds a copy");
}

TEST(the_first_keys_of_a_port_that_left_during_the_copy_are_not_taken_for_all)
{
	g_autoptr(GString) partitions = g_string_new("Default=0x7fff : ALL=full;\n");
	struct stage *stage = stage_new(FABRIC);

	for (unsigned i = 1; i <= PKEY_BLOCK_KEYS; i++)
		g_string_append_printf(partitions, "p%u=0x%x : @H3=full;\n", i, i);

	struct manager *master = stage_bring_up(stage, "H0", NULL, partitions->str);
	struct cue *cue =
		stage_cue(stage, (struct cue){ MAD_GET_TABLE, SA_PKEY_RECORD, MAD_CLASS_SA,
					       .when = asks_for_second_key_block, .times = 1,
					       .fault.lose = true });
	struct manager *standby = stage_start(stage, "H7", NULL, partitions->str);

	assert_true(stage_await(cue, SECONDS(1)));
	stage_cue(stage, (struct cue){ MAD_SET, ATTR_PORT_INFO, .to = "H3",
				       .fault.bad_status = MAD_STATUS_BAD_VALUE });
	scenario_do(stage->scenario, "reset H3");
	assert_true(scenario_run_until(stage->scenario, holds_a_copy, standby, SECONDS(30)));
	manager_kill(master);
	scenario_run_for(stage->scenario, SECONDS(5));
	stage_recover(stage, SECONDS(30));
	assert_null(rival_finding(standby, "policy_differs"));
	assert_true(sim_has_pkey(stage->sim, scenario_port(stage->scenario, "H3"),
				 PKEY_FULL | PKEY_BLOCK_KEYS));
	stage_free(stage);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			a_standby_asks_in_the_default_partition_though_another_has_index_0),
		cmocka_unit_test(a_standby_asks_on_the_sl_that_the_master_gave_its_port),
		cmocka_unit_test(a_manager_that_stands_by_twice_in_ten_seconds_gets_both_copies),
		cmocka_unit_test(
			a_copy_is_adopted_only_if_younger_than_three_intervals_and_a_minute),
		cmocka_unit_test(
			the_first_keys_of_a_port_that_left_during_the_copy_are_not_taken_for_all),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
