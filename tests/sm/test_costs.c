/* A change costs what it touches. */
#include "support/probe.h"
#include "support/rivals.h"
#include "support/stage.h"

/* Leaves S0 to S7 with four hosts each, and spines S8 to S11. */
#define FABRIC "fattree2 8"
#define CONFIG "qos TRUE"

enum { SWITCHES = 12 };

static struct stage *at_rest(void)
{
	struct stage *stage = stage_new(FABRIC);

	stage_bring_up(stage, "H0", CONFIG, NULL);
	*sim_stats(stage->sim) = (struct sim_stats){ 0 };
	return stage;
}

TEST(renaming_a_host_routes_nothing_and_writes_nothing)
{
	struct stage *stage = at_rest();
	const struct manager *manager = scenario_master(stage->scenario);
	uint64_t routings = sm_status(manager->sm).counters.routings;

	scenario_do(stage->scenario, "rename H9 renamed");
	scenario_run_for(stage->scenario, SECONDS(1));
	assert_int_equal(sim_count(stage->sim, MAD_GET, ATTR_NODE_DESCRIPTION), 1);
	assert_int_equal(sm_status(manager->sm).counters.routings, routings);
	assert_int_equal(sim_stats(stage->sim)->sets, 0);
	stage_free(stage);
}

static bool is_about_a_port_table(G_GNUC_UNUSED const struct stage *stage,
				  const struct sim_transit *transit)
{
	uint16_t attribute = transit->header.attribute;

	return attribute == ATTR_PKEY_TABLE || attribute == ATTR_SL2VL ||
	       attribute == ATTR_VL_ARBITRATION;
}

/* Both links are back in Init before the manager looks, so it never sees them Down. */
TEST(two_swapped_cables_cost_no_other_device_its_tables)
{
	struct stage *stage = at_rest();
	struct cue *bystanders[] = {
		stage_cue(stage, (struct cue){ .to = "S5", .when = is_about_a_port_table }),
		stage_cue(stage, (struct cue){ .to = "H21", .when = is_about_a_port_table }),
		stage_cue(stage, (struct cue){ MAD_GET, ATTR_LFT, .to = "S5" }),
	};

	scenario_do(stage->scenario, "connect H4 S2:1");
	scenario_do(stage->scenario, "connect H8 S1:1");
	scenario_run_for(stage->scenario, SECONDS(1));
	for (size_t i = 0; i < G_N_ELEMENTS(bystanders); i++)
		assert_int_equal(bystanders[i]->hits, 0);
	stage_recover(stage, SECONDS(1));
	stage_free(stage);
}

static void send_handover(struct probe *probe, const struct stage *stage)
{
	struct smp smp = probe_smp(probe, "\1\1", MAD_SET, ATTR_SM_INFO, SM_HANDOVER);
	uint8_t mad[MAD_SIZE] = { 0 };

	sm_info_encode(&(struct sm_info){ stage_port(stage, "H1")->guid, 1, .state = SM_MASTER },
		       smp.data);
	smp_encode(&smp, mad);
	assert_int_equal(
		probe_send(probe, &(struct mad_address){ LID_PERMISSIVE }, mad, MAD_SIZE, 20, 0),
		0);
}

/* The sender may have written anything, so the tables are checked, but not each time. */
TEST(fifty_handovers_in_five_seconds_cost_a_few_checks_of_the_fabric)
{
	struct stage *stage = at_rest();
	struct probe probe;

	probe_attach(&probe, stage->sim, "H1");
	for (unsigned i = 0; i < 50; i++) {
		send_handover(&probe, stage);
		scenario_run_for(stage->scenario, MS(100));
	}
	assert_in_range(sim_count(stage->sim, MAD_GET, ATTR_LFT), 0, 6 * SWITCHES);
	probe_detach(&probe);
	stage_recover(stage, SECONDS(15));
	stage_free(stage);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(renaming_a_host_routes_nothing_and_writes_nothing),
		cmocka_unit_test(two_swapped_cables_cost_no_other_device_its_tables),
		cmocka_unit_test(fifty_handovers_in_five_seconds_cost_a_few_checks_of_the_fabric),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
