/* What each kind of port is given, and in which steps. */
#include "support/watch.h"

TEST(each_kind_of_port_gets_its_parameters)
{
	struct scenario *scenario = watch_up(
		"fattree2 4",
		"head_of_queue_lifetime 17\nleaf_head_of_queue_lifetime 15\nvl_stall_count 6\n"
		"leaf_vl_stall_count 5\nlocal_phy_errors_threshold 3\noverrun_errors_threshold 4\n"
		"subnet_timeout 16\nsm_sl 2\nsubnet_prefix 0xfec0000000000001\npacket_life_time "
		"14\n"
		"qos TRUE\nqos_high_limit 9",
		NULL);
	const struct port_info *leaf = watch_info(scenario, "S1:1"),
			       *trunk = watch_info(scenario, "S1:3");
	const struct port_info *host = watch_info(scenario, "H2"),
			       *base = watch_info(scenario, "S1");

	assert_true(leaf->hoq_life == 15 && leaf->vl_stall_count == 5);
	assert_true(trunk->hoq_life == 17 && trunk->vl_stall_count == 6);
	assert_true(leaf->enforce_inbound && leaf->enforce_outbound);
	assert_false(trunk->enforce_inbound || trunk->enforce_outbound);
	assert_true(trunk->phy_error_threshold == 3 && host->overrun_threshold == 4);
	assert_true(trunk->vl_high_limit == 9 && host->vl_high_limit == 9);
	assert_true(trunk->link_down_default == PHYS_POLLING);
	assert_true(host->subnet_timeout == 16 && host->sm_sl == 2 && base->sm_sl == 2);
	assert_int_equal(host->gid_prefix, 0xfec0000000000001);
	assert_int_equal(base->subnet_timeout, 16);
	assert_int_equal(watch_node(scenario, "S1")->sw.life_time, 14);
	assert_at_rest(scenario);
	scenario_free(scenario);
}

TEST(both_ends_run_the_lower_mtu_and_lanes)
{
	struct scenario *scenario = scenario_new("fattree2 4");

	watch_info(scenario, "H2")->mtu_cap = 3;
	watch_info(scenario, "H2")->vl_cap = 2;
	watch_info(scenario, "H3")->vl_cap = watch_info(scenario, "S1:2")->vl_cap = 5;
	scenario_start(scenario, NULL, "max_op_vls 3", NULL);
	assert_settles(scenario);
	assert_int_equal(watch_info(scenario, "S1:1")->neighbor_mtu, 3);
	assert_int_equal(watch_info(scenario, "S1:1")->operational_vls, 2);
	assert_int_equal(watch_info(scenario, "H3")->operational_vls, 3);

	const struct graph *graph = sm_routes(watch_manager(scenario)->sm)->graph;

	assert_true(graph->end_vls == 2 && graph->isl_vls == 4);
	scenario_free(scenario);
}

TEST(the_first_routing_counts_the_lanes_that_links_will_run)
{
	struct scenario *scenario = scenario_new("fattree2 4");

	for (uint32_t port = 0; port < sim_port_count(scenario->sim); port++) {
		sim_port(scenario->sim, port)->info.vl_cap = 5;
		sim_port(scenario->sim, port)->info.operational_vls = 1;
	}
	scenario_start(scenario, NULL, NULL, NULL);
	assert_settles(scenario);
	assert_int_equal(sm_status(watch_manager(scenario)->sm).counters.routings, 1);
	assert_int_equal(sm_routes(watch_manager(scenario)->sm)->graph->isl_vls, 15);
	scenario_free(scenario);
}

static uint32_t rate_of(struct scenario *scenario, const char *port)
{
	const struct fabric *fabric = sm_fabric(watch_manager(scenario)->sm);

	return fabric_port_rate_mbps(
		fabric,
		fabric_find_port(fabric,
				 sim_port(scenario->sim, scenario_port(scenario, port))->guid));
}

TEST(extended_speeds_are_read_with_the_modifier_bit)
{
	struct scenario *scenario = scenario_new("fattree2 4");

	sim_upgrade_link(scenario->sim, scenario_port(scenario, "H2"), WIDTH_4X, SPEED_NDR);
	sim_upgrade_link(scenario->sim, scenario_port(scenario, "H3"), WIDTH_4X, SPEED_XDR);
	scenario_start(scenario, NULL, NULL, NULL);
	assert_settles(scenario);
	assert_int_equal(rate_of(scenario, "H2"), 400000);
	assert_int_equal(rate_of(scenario, "H3"), 800000);
	assert_int_equal(watch_info(scenario, "H2")->neighbor_mtu, MTU_4096);
	assert_int_equal(sim_stats(scenario->sim)->refused, 0);
	scenario_free(scenario);
}

TEST(forced_width_and_speeds_are_enabled_once)
{
	struct scenario *scenario = scenario_new("fattree2 4");

	watch_info(scenario, "H3")->capabilities &= ~CAP_EXTENDED_SPEEDS;
	scenario_start(scenario, NULL,
		       "force_link_width 1\nforce_link_speed 3\nforce_link_speed_ext 30", NULL);
	assert_settles(scenario);
	assert_int_equal(watch_info(scenario, "S1:3")->width_enabled, WIDTH_1X);
	assert_int_equal(watch_info(scenario, "H2")->speed_enabled, 3);
	assert_int_equal(watch_info(scenario, "S1:1")->ext_speed_enabled, 0);
	assert_int_not_equal(watch_info(scenario, "S1:2")->ext_speed_enabled, 0);
	assert_at_rest(scenario);
	manager_configure(watch_manager(scenario), &(struct settings_texts){ 0 });
	assert_settles(scenario);
	assert_int_equal(watch_info(scenario, "S1:3")->width_enabled,
			 watch_info(scenario, "S1:3")->width_supported);
	assert_int_equal(watch_info(scenario, "S1:1")->ext_speed_enabled,
			 watch_info(scenario, "S1:1")->ext_speed_supported);
	scenario_free(scenario);
}

TEST(fdr10_follows_its_key_and_goes_only_to_known_devices)
{
	for (unsigned setting = 0; setting <= 2; setting++) {
		struct scenario *scenario = scenario_new("fattree2 4");
		struct sim_port *port = sim_port(scenario->sim, scenario_port(scenario, "S1:3"));
		g_autofree char *config = g_strdup_printf("fdr10 %u", setting);

		watch_node(scenario, "S1")->info.device_id = 0xc738;
		port->fdr10_supported = true;
		port->fdr10_enabled = setting == 2;
		scenario_start(scenario, NULL, config, NULL);
		assert_settles(scenario);
		assert_int_equal(port->fdr10_enabled, setting == 1);
		/* The vendor's attributes are counted together, and one Get is for GeneralInfo. */
		assert_int_equal(sim_count(scenario->sim, MAD_GET, ATTR_VENDOR_PORT_INFO),
				 setting ? 5 : 1);
		assert_at_rest(scenario);
		scenario_free(scenario);
	}
}

static void check_step(void *context, const struct sim_write *write)
{
	GHashTable *last = context;
	struct port_info sent;

	if (write->request->attribute != ATTR_PORT_INFO)
		return;
	port_info_decode(&sent, write->request->data);
	assert_int_equal(sent.phys_state, PHYS_NO_CHANGE);

	const struct port_info *before = g_hash_table_lookup(last, GUINT_TO_POINTER(write->port));

	if (sent.state != LINK_NO_CHANGE) {
		assert_non_null(before);
		assert_true(sent.lid == before->lid && sent.neighbor_mtu == before->neighbor_mtu &&
			    sent.operational_vls == before->operational_vls &&
			    sent.hoq_life == before->hoq_life);
	}
	g_hash_table_insert(last, GUINT_TO_POINTER(write->port), g_memdup2(&sent, sizeof(sent)));
}

TEST(parameters_and_states_change_in_separate_steps)
{
	struct scenario *scenario = scenario_new("fattree2 4");
	g_autoptr(GHashTable) last = g_hash_table_new_full(NULL, NULL, NULL, g_free);

	sim_set_observer(scenario->sim, check_step, last);
	scenario_start(scenario, NULL, NULL, NULL);
	assert_settles(scenario);
	/* Parameters, Armed and Active for 32 ends of links; an address for 6 switches. */
	assert_int_equal(sim_count(scenario->sim, MAD_SET, ATTR_PORT_INFO), 3 * 32 + 6);
	scenario_free(scenario);
}

TEST(a_new_master_sets_each_switch_port_once_and_asks_hosts_to_register)
{
	struct scenario *scenario = watch_up("fattree2 4", NULL, NULL);

	watch_from_now(scenario);
	manager_restart(watch_manager(scenario));
	assert_settles(scenario);
	assert_int_equal(sim_stats(scenario->sim)->reregistrations, 8);
	assert_int_equal(sim_count(scenario->sim, MAD_SET, ATTR_PORT_INFO), 24 + 8);
	scenario_free(scenario);
}

TEST(fewer_lanes_on_a_live_host_link_retrain_it)
{
	struct scenario *scenario = watch_up("fattree2 4", NULL, NULL);
	const struct sim_port *host = sim_port(scenario->sim, scenario_port(scenario, "H3"));

	manager_configure(watch_manager(scenario), &(struct settings_texts){ "max_op_vls 2" });
	assert_settles(scenario);
	assert_int_equal(host->info.operational_vls, 2);
	assert_int_equal(watch_lines(scenario, "link up: "), 7);
	assert_at_rest(scenario);
	scenario_free(scenario);
}

TEST(devices_with_quirks_are_not_written_for_ever)
{
	static const unsigned quirks[] = { SIM_FORGETS_FIELDS, SIM_REFUSES_MFT_TOP,
					   SIM_SELF_ACTIVATES, SIM_KEEPS_SETTINGS,
					   SIM_DROPS_ABOVE_TOP };

	for (size_t i = 0; i < G_N_ELEMENTS(quirks); i++) {
		struct scenario *scenario = scenario_new("fattree2 4");

		for (uint32_t node = 0; node < sim_node_count(scenario->sim); node++)
			sim_node(scenario->sim, node)->quirks = quirks[i];
		scenario_start(scenario, NULL, "m_key 0x77", NULL);
		assert_true(scenario_settle(scenario, SECONDS(5)));
		scenario_run_for(scenario, SECONDS(1));
		assert_int_equal(watch_info(scenario, "H7")->state, LINK_ACTIVE);
		assert_int_equal(watch_finding(scenario, "fields_not_kept") != NULL,
				 quirks[i] == SIM_FORGETS_FIELDS);
		assert_at_rest(scenario);
		scenario_free(scenario);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_kind_of_port_gets_its_parameters),
		cmocka_unit_test(both_ends_run_the_lower_mtu_and_lanes),
		cmocka_unit_test(the_first_routing_counts_the_lanes_that_links_will_run),
		cmocka_unit_test(extended_speeds_are_read_with_the_modifier_bit),
		cmocka_unit_test(forced_width_and_speeds_are_enabled_once),
		cmocka_unit_test(fdr10_follows_its_key_and_goes_only_to_known_devices),
		cmocka_unit_test(parameters_and_states_change_in_separate_steps),
		cmocka_unit_test(
			a_new_master_sets_each_switch_port_once_and_asks_hosts_to_register),
		cmocka_unit_test(fewer_lanes_on_a_live_host_link_retrain_it),
		cmocka_unit_test(devices_with_quirks_are_not_written_for_ever),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
