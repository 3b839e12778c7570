/* The engines that use lanes, run by a manager on the simulator. */
#include "support/scenario.h"
#include "support/texts.h"

static const char torus_conf[] = "torus 5 5 1\n"
				 "xp_link 0x0002c90200000010 0x0002c90200000060\n"
				 "yp_link 0x0002c90200000010 0x0002c90200000020\n";

/* Returns the SLs that ports were told to use towards the manager, a bit for each. */
static unsigned assert_installed(const struct scenario *scenario, const char *engine)
{
	const struct sim *sim = scenario->sim;
	const struct manager *manager = scenario_master(scenario);
	const struct routes *routes = sm_routes(manager->sm);
	const struct graph *graph = routes->graph;
	const struct lane_plan *lanes = routes->lanes;
	unsigned sls = 0;

	assert_string_equal(routes->engine, engine);
	assert_true(lanes && lanes->lanes > 1);
	for (uint32_t i = 0; i < graph->endpoint_count; i++) {
		const struct graph_endpoint *endpoint = &graph->endpoints[i];
		uint32_t port = scenario_port(scenario, endpoint->name);
		unsigned sl = routes_path_sl(routes, i, sim_port(sim, manager->port)->info.lid, 0);

		assert_int_equal(sim_port(sim, port)->info.sm_sl, sl);
		sls |= BIT(sl);
		if (endpoint->kind != ENDPOINT_SWITCH) {
			assert_int_equal(sim_sl2vl(sim, port, 0),
					 lanes->sl2vl(lanes, graph, NO_INDEX, 0, 0));
			continue;
		}
		for (unsigned out = 1; out <= graph->switches[endpoint->sw].port_count; out++) {
			uint32_t exit =
				sim_port_of(sim, scenario_node(scenario, endpoint->name), out);

			for (unsigned in = 0;
			     graph_port(graph, endpoint->sw, out)->peer != NO_INDEX &&
			     in <= graph->switches[endpoint->sw].port_count;
			     in++)
				assert_int_equal(sim_sl2vl(sim, exit, in),
						 lanes->sl2vl(lanes, graph, endpoint->sw, in, out));
		}
	}
	return sls;
}

static void run_engine(const char *engine, const char *options, unsigned lowest_sl)
{
	struct scenario *scenario = scenario_new("torus 5 5 1 1");
	char *folder = scratch_new();
	g_autofree char *config = g_strdup_printf(
		"routing_engine %s,no_fallback\nqos TRUE\ntorus_config %s/torus\n%s", engine,
		folder, options);
	g_autofree char *line = g_strdup_printf("%s tables configured on all switches", engine);

	scratch_write(folder, "torus", torus_conf);
	for (uint32_t port = 0; port < sim_port_count(scenario->sim); port++)
		sim_port(scenario->sim, port)->info.operational_vls = 1;

	struct manager *manager = scenario_start(scenario, "H0", config, NULL);

	assert_settles(scenario);
	assert_int_equal(log_capture_count(&manager->log, line), 1);

	unsigned sls = assert_installed(scenario, engine);

	assert_int_equal(sls & -sls, BIT(lowest_sl));
	assert_int_not_equal(sls, BIT(lowest_sl));

	scenario_do(scenario, "cut S18:2");
	assert_settles(scenario);
	assert_installed(scenario, engine);
	scenario_do(scenario, "unplug S12");
	assert_settles(scenario);
	assert_installed(scenario, engine);
	scenario_free(scenario);
	scratch_remove(folder);
}

TEST(lash_comes_up_and_bears_failures)
{
	run_engine("lash", "lash_start_vl 1", 1);
}

TEST(dfsssp_comes_up_and_bears_failures)
{
	run_engine("dfsssp", "", 0);
}

TEST(nue_comes_up_and_bears_failures)
{
	run_engine("nue", "nue_max_num_vls 4", 0);
}

TEST(torus_2qos_comes_up_and_bears_failures)
{
	run_engine("torus-2QoS", "", 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lash_comes_up_and_bears_failures),
		cmocka_unit_test(dfsssp_comes_up_and_bears_failures),
		cmocka_unit_test(nue_comes_up_and_bears_failures),
		cmocka_unit_test(torus_2qos_comes_up_and_bears_failures),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
