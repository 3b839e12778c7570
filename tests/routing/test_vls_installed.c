/* The engines that use VLs, run by a manager on the simulator. */
#include "support/sa_host.h"
#include "support/watch.h"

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
	const struct vl_plan *vls = routes->vls;
	unsigned sls = 0;

	assert_string_equal(routes->engine, engine);
	assert_true(vls && vls->count > 1);
	for (uint32_t i = 0; i < graph->endpoint_count; i++) {
		const struct graph_endpoint *endpoint = &graph->endpoints[i];
		uint32_t port = scenario_port(scenario, endpoint->name);
		unsigned sl = routes_path_sl(routes, i, sim_port(sim, manager->port)->info.lid, 0);

		assert_int_equal(sim_port(sim, port)->info.sm_sl, sl);
		sls |= BIT(sl);
		if (endpoint->kind != ENDPOINT_SWITCH) {
			assert_int_equal(sim_sl2vl(sim, port, 0),
					 vls->sl2vl(vls, graph, NO_INDEX, 0, 0));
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
						 vls->sl2vl(vls, graph, endpoint->sw, in, out));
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

static unsigned path_sl(void *context, uint32_t source, uint16_t lid)
{
	const struct scenario *scenario = context;

	return scenario_path_sl(scenario->sim, sm_routes(watch_manager(scenario)->sm), source, lid);
}

TEST(a_switch_that_cannot_map_sls_is_not_trusted_with_vls)
{
	struct scenario *scenario = scenario_new("torus 5 5 1 1");

	watch_info(scenario, "S7")->capabilities &= ~CAP_SL_MAPPING;
	scenario_start(scenario, "H0", "routing_engine lash\nqos TRUE", NULL);
	assert_settles(scenario);
	assert_null(sm_routes(watch_manager(scenario)->sm)->vls);
	assert_int_equal(watch_lines(scenario, "lash gave way"), 1);
	scenario_free(scenario);
}

TEST(routes_that_outlive_their_vls_do_not_deadlock)
{
	struct scenario *scenario = scenario_new("torus 5 5 1 1");

	/* Hosts that run one VL already stay Active through the change. */
	for (uint32_t port = 0; port < sim_port_count(scenario->sim); port++)
		if (sim_node(scenario->sim, sim_port(scenario->sim, port)->node)->info.type !=
		    NODE_SWITCH)
			sim_port(scenario->sim, port)->info.vl_cap =
				sim_port(scenario->sim, port)->info.operational_vls = 1;

	struct manager *manager =
		scenario_start(scenario, "H0", "routing_engine lash,no_fallback\nqos TRUE", NULL);

	assert_settles(scenario);
	manager_configure(manager,
			  &(struct settings_texts){
				  "routing_engine lash,no_fallback\nqos TRUE\nmax_op_vls 1" });
	scenario_run_for(scenario, SECONDS(5));
	assert_non_null(watch_finding(scenario, "no_routes"));
	assert_null(audit_credit_loops(
		&(struct audit){ scenario->sim, manager->port, scenario, path_sl }));
	scenario_free(scenario);
}

static unsigned join_broadcast(struct site *site, const char *name)
{
	struct host *host = site_host(site, name);
	struct member_record member = ipoib_member(host, BROADCAST_MGID, JOIN_FULL);

	assert_int_equal(host_ask_member(host, MAD_SET, IPOIB_BROADCAST_JOIN, &member), 0);
	return member.sl;
}

TEST(a_group_leaves_an_sl_that_new_routes_take_for_a_vl)
{
	static const char partitions[] = "Default=0x7fff,ipoib,sl=1 : ALL=full;";
	struct site *site = site_new("torus 5 5 1 1", "qos TRUE\nrouting_engine updn", partitions);

	assert_int_equal(join_broadcast(site, "H7"), 1);
	watch_from_now(site->scenario);
	site_reload(site, (struct settings_texts){ "qos TRUE\nrouting_engine lash", partitions });
	assert_int_equal(watch_lines(site->scenario, "could deadlock on SL 1"), 1);
	assert_int_equal(site_counters(site)->members, 0);
	assert_int_equal(sim_stats(site->scenario->sim)->reregistrations, 1);
	assert_int_equal(join_broadcast(site, "H7"), 0);
	assert_int_equal(join_broadcast(site, "H18"), 0);
	assert_settles(site->scenario);
	assert_receivers(site, "H7", LID_MULTICAST_MIN, "H18");
	site_free(site);
}

static struct scenario *torus_up(const char *engine, const char *folder)
{
	g_autofree char *config = g_strdup_printf("routing_engine %s\nqos TRUE\nauto_max_vls "
						  "8\nnue_max_num_vls 4\ntorus_config %s/torus",
						  engine, folder);

	scratch_write(folder, "torus", torus_conf);
	return watch_up("torus 5 5 1 1", config, NULL);
}

static GByteArray *path_sls(struct scenario *scenario)
{
	const struct graph *graph = sm_routes(watch_manager(scenario)->sm)->graph;
	GByteArray *sls = g_byte_array_new();

	for (uint32_t port = 0; port < sim_port_count(scenario->sim); port++)
		for (unsigned lid = 1; lid <= graph->lid_top; lid++)
			g_byte_array_append(sls, &(uint8_t){ path_sl(scenario, port, lid) }, 1);
	return sls;
}

TEST(a_restart_changes_no_route_and_no_sl)
{
	static const char *const engines[] = { "auto", "lash", "dfsssp", "nue", "torus-2QoS" };
	char *folder = scratch_new();

	for (unsigned i = 0; i < G_N_ELEMENTS(engines); i++) {
		struct scenario *scenario = torus_up(engines[i], folder);
		g_autoptr(GByteArray) before = path_sls(scenario);

		assert_installed(scenario, engines[i]);
		watch_from_now(scenario);
		manager_restart(watch_manager(scenario));
		assert_settles(scenario);
		assert_int_equal(sim_count(scenario->sim, MAD_SET, ATTR_LFT), 0);

		g_autoptr(GByteArray) after = path_sls(scenario);

		assert_memory_equal(before->data, after->data, before->len);
		scenario_free(scenario);
	}
	scratch_remove(folder);
}

static uint32_t managers_port(const struct scenario *scenario, const char *name, unsigned number)
{
	const struct fabric *fabric = sm_fabric(watch_manager(scenario)->sm);

	for (uint32_t node = 0; node < fabric->node_count; node++)
		if (fabric->nodes[node].info.node_guid ==
		    watch_node(scenario, name)->info.node_guid)
			return fabric->nodes[node].first_port + number;
	return NO_INDEX;
}

static void drain_link(struct scenario *scenario, const char *engine)
{
	struct sm *sm = watch_manager(scenario)->sm;
	g_autoptr(GByteArray) before = watch_tables(scenario);

	assert_int_not_equal(watch_routes_by(scenario, "S18:2"), 0);
	sm_drain(sm, managers_port(scenario, "S18", 2), true);
	assert_settles(scenario);
	assert_string_equal(sm_routes(sm)->engine, engine);
	assert_int_equal(watch_routes_by(scenario, "S18:2"), 0);
	sm_drain(sm, managers_port(scenario, "S18", 2), false);
	assert_settles(scenario);
	assert_string_equal(sm_routes(sm)->engine, engine);
	assert_int_not_equal(watch_routes_by(scenario, "S18:2"), 0);
	/* A pair that got another SL stays where that SL is safe. There are 1,250 entries. */
	assert_in_range(watch_moved(scenario, before), 0, 25);
}

TEST(a_link_is_drained_and_put_back_under_any_vls)
{
	static const char *const engines[] = { "auto", "lash", "dfsssp", "nue", "torus-2QoS" };
	char *folder = scratch_new();

	for (unsigned i = 0; i < G_N_ELEMENTS(engines); i++) {
		struct scenario *scenario = torus_up(engines[i], folder);

		drain_link(scenario, engines[i]);
		scenario_free(scenario);
	}
	scratch_remove(folder);
}

/* Its hosts keep one link until it is unplugged, which is no longer a torus. */
TEST(torus_2qos_gives_way_to_a_drained_switch_until_it_is_unplugged)
{
	char *folder = scratch_new();
	struct scenario *scenario = torus_up("torus-2QoS", folder);
	struct sm *sm = watch_manager(scenario)->sm;

	sm_drain(sm, managers_port(scenario, "S12", 0), true);
	assert_settles(scenario);
	assert_string_equal(sm_routes(sm)->engine, "auto");
	scenario_do(scenario, "unplug S12");
	assert_settles(scenario);
	assert_string_equal(sm_routes(sm)->engine, "torus-2QoS");
	scenario_free(scenario);
	scratch_remove(folder);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lash_comes_up_and_bears_failures),
		cmocka_unit_test(dfsssp_comes_up_and_bears_failures),
		cmocka_unit_test(nue_comes_up_and_bears_failures),
		cmocka_unit_test(torus_2qos_comes_up_and_bears_failures),
		cmocka_unit_test(a_switch_that_cannot_map_sls_is_not_trusted_with_vls),
		cmocka_unit_test(routes_that_outlive_their_vls_do_not_deadlock),
		cmocka_unit_test(a_group_leaves_an_sl_that_new_routes_take_for_a_vl),
		cmocka_unit_test(a_restart_changes_no_route_and_no_sl),
		cmocka_unit_test(a_link_is_drained_and_put_back_under_any_vls),
		cmocka_unit_test(torus_2qos_gives_way_to_a_drained_switch_until_it_is_unplugged),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
