/* Switches that forward by tables which the manager cannot change, or did not write. */
#include "support/stage.h"

/* Each switch has its host on port 1 and its neighbours on ports 2 and 3. */
#define RING "torus 6 1 1 1"

enum { RING_SWITCHES = 6 };

static void change_beside_mute_switch(unsigned mute, unsigned cut, unsigned delay_ms)
{
	struct stage *stage = stage_new(RING);
	struct manager *manager = stage_bring_up(stage, "H0", NULL, NULL);

	g_snprintf(stage->story, sizeof(stage->story), "(S%u mute, S%u:3 cut after %u ms)", mute,
		   cut, delay_ms);
	manager->job_us[JOB_COMPUTE] = MS(900);
	scenario_do(stage->scenario, "mute S%u", mute);
	sm_check(manager->sm, false);
	scenario_run_for(stage->scenario, MS(delay_ms));
	scenario_do(stage->scenario, "cut S%u:3", cut);
	scenario_run_for(stage->scenario, SECONDS(15));
	scenario_do(stage->scenario, "unmute S%u", mute);
	stage_recover(stage, SECONDS(60));
	stage_free(stage);
}

/* The cut falls at every stage of the manager's giving the switch up. */
TEST(a_mute_switch_that_still_forwards_is_not_routed_into_a_loop)
{
	for (unsigned mute = 1; mute < RING_SWITCHES; mute += 2)
		for (unsigned cut = 0; cut < RING_SWITCHES; cut++)
			for (unsigned delay_ms = 0; delay_ms < 6000; delay_ms += 700)
				change_beside_mute_switch(mute, cut, delay_ms);
}

static bool has_no_loop(void *context)
{
	g_autofree char *loop =
		audit_forwarding_loops(&(struct audit){ .sim = ((struct stage *)context)->sim });

	return !loop;
}

/* As a Set that was meant for another switch would: S1 and S2 send H4's packets to each other. */
static void spoil_tables(struct stage *stage)
{
	uint16_t lid = stage_port(stage, "H4")->info.lid;
	const struct sim_port *exit = stage_port(stage, "S1:3");

	stage_node(stage, "S1")->lft[lid] = exit->number;
	stage_node(stage, "S2")->lft[lid] = sim_port(stage->sim, exit->peer)->number;
	assert_false(has_no_loop(stage));
	stage->allows_loops = true;
}

static void assert_start_ends_loop(struct stage *stage, struct manager *manager)
{
	manager_kill(manager);
	spoil_tables(stage);
	manager_start(manager);
	assert_true(scenario_run_until(stage->scenario, has_no_loop, stage, SECONDS(2)));
	stage->allows_loops = false;
	scenario_run_for(stage->scenario, SECONDS(10));
	stage_recover(stage, SECONDS(60));
}

TEST(a_manager_that_starts_on_a_loop_ends_it_at_once)
{
	struct stage *stage = stage_new(RING);

	assert_start_ends_loop(stage, stage_bring_up(stage, "H0", NULL, NULL));
	stage_free(stage);
}

static struct cue *withhold_table(struct stage *stage, const char *name)
{
	return stage_cue(stage, (struct cue){ MAD_GET, ATTR_LFT, .to = name,
					      .fault.bad_status = MAD_STATUS_BUSY });
}

/* Dropping an entry is safe whatever the other tables hold. */
TEST(a_loop_that_has_been_read_does_not_wait_for_a_table_that_cannot_be)
{
	struct stage *stage = stage_new(RING);
	struct manager *manager = stage_bring_up(stage, "H0", NULL, NULL);

	withhold_table(stage, "S5");
	assert_start_ends_loop(stage, manager);
	stage_free(stage);
}

static char *check_no_route_passes_mute_switch(const struct stage *stage,
					       const struct sim_write *write)
{
	const struct sim_port *beside = sim_port(stage->sim, stage_port(stage, "S4:3")->peer);

	return write->request->attribute == ATTR_LFT && beside->info.state == LINK_ACTIVE
		       ? g_strdup("a table was written while the mute switch still forwarded")
		       : NULL;
}

/* Old entries lead in a circle over a cable that was moved, but its link passes no packet yet. */
TEST(a_circle_over_a_link_in_init_is_no_reason_to_route_past_a_mute_switch)
{
	struct stage *stage = stage_new(RING);
	struct manager *manager = stage_bring_up(stage, "H0", NULL, NULL);

	manager_kill(manager);
	spoil_tables(stage);
	scenario_do(stage->scenario, "reset S1:3");
	scenario_do(stage->scenario, "mute S4");
	scenario_run_for(stage->scenario, SECONDS(1));
	stage->allows_loops = false;
	stage->check = check_no_route_passes_mute_switch;
	manager_start(manager);
	scenario_run_for(stage->scenario, SECONDS(15));
	stage->check = NULL;
	scenario_do(stage->scenario, "unmute S4");
	stage_recover(stage, SECONDS(60));
	stage_free(stage);
}

/* S4 and S5 are cut off, and then come back with their old tables. */
TEST(a_wait_that_ran_out_for_one_switch_begins_anew_for_another)
{
	struct stage *stage = stage_new(RING);
	struct manager *manager = stage_bring_up(stage, "H0", NULL, NULL);

	manager_kill(manager);
	scenario_do(stage->scenario, "cut S0:3");
	scenario_do(stage->scenario, "cut S3:3");
	withhold_table(stage, "S0");
	manager_start(manager);
	scenario_run_for(stage->scenario, SECONDS(10));
	assert_int_equal(sm_routes(manager->sm)->graph->switch_count, RING_SWITCHES - 2);

	uint64_t writes = sim_count(stage->sim, MAD_SET, ATTR_LFT);
	const struct cue *cue = withhold_table(stage, "S4");

	scenario_do(stage->scenario, "restore all");
	scenario_run_for(stage->scenario, SECONDS(2));
	assert_true(cue->hits);
	assert_int_equal(sim_count(stage->sim, MAD_SET, ATTR_LFT), writes);
	stage_recover(stage, SECONDS(60));
	stage_free(stage);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_mute_switch_that_still_forwards_is_not_routed_into_a_loop),
		cmocka_unit_test(a_manager_that_starts_on_a_loop_ends_it_at_once),
		cmocka_unit_test(
			a_loop_that_has_been_read_does_not_wait_for_a_table_that_cannot_be),
		cmocka_unit_test(a_wait_that_ran_out_for_one_switch_begins_anew_for_another),
		cmocka_unit_test(
			a_circle_over_a_link_in_init_is_no_reason_to_route_past_a_mute_switch),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
