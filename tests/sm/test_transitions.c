/*
 * Changes of routes that something interrupts. The stage looks for loops after every Set. Which
 * link must go for a mix of tables to loop depends on the engine, so most stories try every one.
 */
#include "support/stage.h"

/* Each switch has its host on port 1 and its neighbours on ports 2 and 3. */
#define RING "torus 6 1 1 1"

enum { RING_SWITCHES = 6 };

static const char *const switches[] = { "S0", "S1", "S2", "S3", "S4", "S5" };
static const struct sim_fault refused = { .bad_status = MAD_STATUS_BUSY };

/* The port by which a switch of the ring reaches the next. */
static uint32_t link_after(const struct stage *stage, unsigned sw)
{
	uint32_t port = sim_port_of(stage->sim, sw % RING_SWITCHES, 2);
	uint32_t far = sim_port(stage->sim, sim_port(stage->sim, port)->peer)->node;

	return far == (sw + 1) % RING_SWITCHES ? port : port + 1;
}

static void activate_unheard(unsigned sw, unsigned cut)
{
	struct stage *stage = stage_new(RING);

	g_snprintf(stage->story, sizeof(stage->story), "(S%u, cut after S%u)", sw, cut);
	stage_bring_up(stage, "H0", NULL, NULL);

	struct cue *activation = stage_cue(
		stage,
		(struct cue){ .to = switches[sw],
			      .when = stage_activates,
			      .fault = { .bad_status = MAD_STATUS_BUSY, .apply_anyway = true } });

	scenario_do(stage->scenario, "reboot S%u", sw);
	assert_true(stage_await(activation, SECONDS(5)));
	stage_cue(stage,
		  (struct cue){ MAD_GET, ATTR_PORT_INFO, .to = switches[sw], .fault = refused });
	stage_cue(stage, (struct cue){ MAD_SET, ATTR_LFT, .to = switches[sw], .fault = refused });
	scenario_run_for(stage->scenario, MS(1));
	sim_cut(stage->sim, link_after(stage, cut));
	scenario_run_for(stage->scenario, SECONDS(8));
	stage_recover(stage, SECONDS(60));
	stage_free(stage);
}

TEST(a_switch_whose_activation_went_unanswered_counts_as_carrying_traffic)
{
	for (unsigned sw = 1; sw < RING_SWITCHES; sw++)
		for (unsigned cut = 0; cut < RING_SWITCHES; cut++)
			activate_unheard(sw, cut);
}

static bool is_not_a_route(G_GNUC_UNUSED const struct stage *stage,
			   const struct sim_transit *transit)
{
	return transit->header.attribute != ATTR_LFT && transit->header.attribute != ATTR_MFT &&
	       transit->header.attribute != ATTR_SWITCH_INFO;
}

/*
 * Two neighbours leave while routes are computed. They return once the others are on their way,
 * while a new link parameter is being set.
 */
static void leave_and_return(unsigned sw, const char *before, const char *after)
{
	struct stage *stage = stage_new(RING);
	g_autofree char *first = g_strdup_printf("routing_engine %s", before);
	g_autofree char *second =
		g_strdup_printf("routing_engine %s\nhead_of_queue_lifetime 17", after);
	struct manager *manager = stage_bring_up(stage, "H0", first, NULL);

	g_snprintf(stage->story, sizeof(stage->story), "(S%u, %s to %s)", sw, before, after);
	manager->job_us[JOB_COMPUTE] = MS(50);
	manager_configure(manager, &(struct settings_texts){ second });
	scenario_run_for(stage->scenario, MS(25));
	sim_cut(stage->sim, link_after(stage, sw - 1));
	sim_cut(stage->sim, link_after(stage, sw + 1));
	scenario_run_for(stage->scenario, MS(10));

	struct cue *back = stage_cue(
		stage, (struct cue){ MAD_SET, .times = 1, .when = is_not_a_route,
				     .commands = "restore all", .fault.delay_us = MS(20) });

	if (!stage_await(back, MS(200)))
		scenario_do(stage->scenario, "restore all");
	stage_recover(stage, SECONDS(30));
	stage_free(stage);
}

TEST(switches_that_return_in_the_middle_of_a_change_take_no_part_in_it)
{
	static const char *const engines[] = { "updn", "nue", "auto", "dnup" };

	for (unsigned sw = 1; sw + 1 < RING_SWITCHES; sw++)
		for (unsigned before = 0; before < G_N_ELEMENTS(engines); before++)
			for (unsigned after = 0; after < G_N_ELEMENTS(engines); after++)
				if (before != after)
					leave_and_return(sw, engines[before], engines[after]);
}

static void take_over_vls(unsigned seed, const char *before, const char *after)
{
	g_autofree char *fabric = g_strdup_printf("random 14 3 1 --seed %u", seed);
	struct stage *stage = stage_new(fabric);
	struct manager *manager = stage_bring_up(stage, "H0", before, NULL);

	g_snprintf(stage->story, sizeof(stage->story), "(%s, from %s)", fabric, before);
	manager_kill(manager);
	manager_configure(manager, &(struct settings_texts){ after });
	manager_start(manager);
	stage_recover(stage, SECONDS(5));
	stage_free(stage);
}

/* The two engines agree on most paths, which so stay open, but not on their SLs or on how many. */
TEST(a_new_master_keeps_the_old_vls_apart_until_hosts_have_its_sls)
{
	static const char lash[] = "routing_engine lash\nqos TRUE",
			  dfsssp[] = "routing_engine dfsssp\nqos TRUE";

	for (unsigned seed = 1; seed <= 10; seed++) {
		take_over_vls(seed, lash, dfsssp);
		take_over_vls(seed, dfsssp, lash);
	}
}

TEST(a_switch_without_sl2vl_tables_gets_routes_that_need_one_vl)
{
	struct stage *stage = stage_new(RING);

	for (unsigned sw = 0; sw < RING_SWITCHES; sw++)
		stage_port(stage, switches[sw])->info.capabilities &= ~CAP_SL_MAPPING;
	stage_bring_up(stage, "H0", "qos TRUE\nrouting_engine lash", NULL);
	stage_free(stage);
}

TEST(vls_that_links_lose_while_routes_are_computed_are_not_folded_onto_the_rest)
{
	struct stage *stage = stage_new(RING);
	struct manager *manager =
		stage_bring_up(stage, "H0", "qos TRUE\nrouting_engine lash", NULL);

	manager->job_us[JOB_COMPUTE] = MS(50);
	sm_reroute(manager->sm);
	scenario_run_for(stage->scenario, MS(25));
	manager_configure(
		manager, &(struct settings_texts){ "qos TRUE\nrouting_engine lash\nmax_op_vls 1" });
	stage_recover(stage, SECONDS(30));
	stage_free(stage);
}

/* torus-2QoS reads an SL as a set of datelines, and the other engines as a VL. */
static void change_engines(bool by_restart)
{
	char *folder = scratch_new();
	g_autofree char *torus = g_strdup_printf(
		"qos TRUE\nrouting_engine torus-2QoS\ntorus_config %s/torus", folder);
	const char *const configs[] = { torus, "qos TRUE\nrouting_engine lash",
					torus, "qos TRUE\nrouting_engine dfsssp",
					torus, "qos TRUE\nrouting_engine nue\nnue_max_num_vls 4",
					torus };
	struct stage *stage = stage_new("torus 7 1 1 2");

	scratch_write(folder, "torus",
		      "torus 7 1 1\nxp_link 0x0002c90200000010 0x0002c90200000020\n");

	struct manager *manager = stage_bring_up(stage, "H0", configs[0], NULL);

	for (size_t i = 1; i < G_N_ELEMENTS(configs); i++) {
		if (by_restart)
			manager_kill(manager);
		manager_configure(manager, &(struct settings_texts){ configs[i] });
		if (by_restart)
			manager_start(manager);
		stage_recover(stage, SECONDS(5));
		assert_contains(configs[i], sm_routes(manager->sm)->engine);
	}
	stage_free(stage);
	scratch_remove(folder);
}

TEST(engines_that_map_sls_differently_follow_each_other_safely)
{
	change_engines(false);
	change_engines(true);
}

TEST(a_standby_that_was_reloaded_with_the_same_engine_takes_over_without_a_pause)
{
	static const char reloaded[] = "qos TRUE\nrouting_engine lash\nport_shifting TRUE";
	struct stage *stage = stage_new("torus 7 1 1 2");
	struct manager *master = stage_bring_up(stage, "H0", reloaded, NULL);
	struct manager *standby = stage_start(stage, "H7", "qos TRUE\nrouting_engine lash", NULL);

	scenario_run_for(stage->scenario, SECONDS(2));
	manager_configure(standby, &(struct settings_texts){ reloaded });
	*sim_stats(stage->sim) = (struct sim_stats){ 0 };
	manager_stop(master);
	scenario_run_for(stage->scenario, SECONDS(5));
	assert_non_null(sm_routes(standby->sm)->vls);
	assert_int_equal(sim_count(stage->sim, MAD_SET, ATTR_LFT), 0);
	stage_free(stage);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			a_switch_whose_activation_went_unanswered_counts_as_carrying_traffic),
		cmocka_unit_test(switches_that_return_in_the_middle_of_a_change_take_no_part_in_it),
		cmocka_unit_test(a_new_master_keeps_the_old_vls_apart_until_hosts_have_its_sls),
		cmocka_unit_test(a_switch_without_sl2vl_tables_gets_routes_that_need_one_vl),
		cmocka_unit_test(
			vls_that_links_lose_while_routes_are_computed_are_not_folded_onto_the_rest),
		cmocka_unit_test(engines_that_map_sls_differently_follow_each_other_safely),
		cmocka_unit_test(
			a_standby_that_was_reloaded_with_the_same_engine_takes_over_without_a_pause),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
