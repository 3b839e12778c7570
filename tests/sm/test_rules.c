/* The three rules that keep devices true: resets, failed sends and bad statuses. */
#include "support/sa_host.h"
#include "support/watch.h"

#include <errno.h>

static const char config[] = "qos TRUE\nqos_sl2vl 1,0,1,0,1,0,1,0,1,0,1,0,1,0,1,0\n"
			     "qos_vlarb_low 0:7,1:9\nqos_vlarb_high 1:3";
static const char partitions[] = "Default=0x7fff,ipoib : ALL=full;\nblue=0x12 : ALL_CAS=full;";

static void assert_tables_true(struct scenario *scenario)
{
	const struct sim *sim = scenario->sim;

	for (uint32_t index = 0; index < sim_port_count(sim); index++) {
		const struct sim_port *port = sim_port(sim, index);
		const struct sim_node *node = sim_node(sim, port->node);

		if (port->peer == NO_INDEX)
			continue;
		if (node->info.type != NODE_SWITCH ||
		    sim_node(sim, sim_port(sim, port->peer)->node)->info.type != NODE_SWITCH)
			assert_true(sim_has_pkey(sim, index, 0x8012));
		for (unsigned input = 0; input <= node->info.port_count; input++)
			assert_int_equal(sim_sl2vl(sim, index, input), 0x1010101010101010);
		assert_int_equal(sim_vlarb(sim, index, 1).entries[1].weight, 9);
		assert_int_equal(sim_vlarb(sim, index, 3).entries[0].weight, 3);
	}
}

TEST(a_reset_port_is_reprogrammed_and_no_other)
{
	struct scenario *scenario = watch_up("fattree2 4", config, partitions);

	watch_from_now(scenario);
	scenario_do(scenario, "reset H3");
	assert_settles(scenario);
	assert_tables_true(scenario);
	/* The host's table, and five inputs of its switch port. */
	assert_int_equal(sim_count(scenario->sim, MAD_SET, ATTR_SL2VL), 1 + 5);
	assert_int_equal(sim_count(scenario->sim, MAD_SET, ATTR_VL_ARBITRATION), 2 * 2);
	assert_int_equal(sim_count(scenario->sim, MAD_SET, ATTR_PKEY_TABLE), 2);
	assert_int_equal(sim_count(scenario->sim, MAD_SET, ATTR_LFT), 0);
	scenario_free(scenario);
}

TEST(tables_are_rewritten_after_a_reset_even_if_they_look_equal)
{
	struct scenario *scenario = watch_up("fattree2 4", config, partitions);

	watch_node(scenario, "H3")->quirks = watch_node(scenario, "S1")->quirks =
		SIM_KEEPS_SETTINGS;
	watch_from_now(scenario);
	scenario_do(scenario, "reset H3");
	assert_settles(scenario);
	assert_int_equal(sim_count(scenario->sim, MAD_SET, ATTR_SL2VL), 1 + 5);
	assert_int_not_equal(sim_count(scenario->sim, MAD_GET, ATTR_PKEY_TABLE), 0);
	assert_int_equal(sim_count(scenario->sim, MAD_SET, ATTR_PKEY_TABLE), 0);
	scenario_free(scenario);
}

TEST(the_optimized_form_sets_all_inputs_at_once)
{
	struct scenario *scenario = scenario_new("fattree2 4");
	g_autofree char *optimized = g_strconcat(config, "\nuse_optimized_slvl TRUE", NULL);

	for (uint32_t node = 0; node < sim_node_count(scenario->sim); node++)
		sim_node(scenario->sim, node)->sw.optimized_sl2vl = 1;
	scenario_start(scenario, NULL, optimized, partitions);
	assert_settles(scenario);
	assert_tables_true(scenario);
	assert_int_equal(sim_count(scenario->sim, MAD_SET, ATTR_SL2VL), 32);
	scenario_free(scenario);
}

TEST(a_rebooted_switch_gets_every_table_again)
{
	struct site *site = site_new("fattree2 4", config, partitions);
	uint16_t mlid = host_join(site_host(site, "H1"), BROADCAST_MGID, 1);

	host_join(site_host(site, "H6"), BROADCAST_MGID, 1);
	scenario_do(site->scenario, "reboot S4");
	scenario_do(site->scenario, "reboot S5");
	assert_settles_within(site->scenario, SECONDS(12));
	assert_tables_true(site->scenario);
	host_join(site_host(site, "H6"), BROADCAST_MGID, 1);
	assert_settles(site->scenario);
	assert_receivers(site, "H1", mlid, "H6");
	site_free(site);
}

struct ambush {
	struct scenario *scenario;
	unsigned sets_left;
};

static void reset_on_cue(void *context, G_GNUC_UNUSED const struct sim_write *write)
{
	struct ambush *ambush = context;

	if (ambush->sets_left-- == 0)
		scenario_do(ambush->scenario, "reset H3");
}

static void assert_keyed_when_active(void *context, const struct sim_write *write)
{
	struct ambush *ambush = context;
	uint32_t host = scenario_port(ambush->scenario, "H3");

	if (sim_port(ambush->scenario->sim, host)->info.state == LINK_ACTIVE)
		assert_true(sim_has_pkey(ambush->scenario->sim, host, 0x8012));
	reset_on_cue(context, write);
}

TEST(a_reset_after_any_set_of_a_repair_is_caught)
{
	for (unsigned cue = 0; cue < 22; cue++) {
		struct ambush ambush = { watch_up("fattree2 4", config, partitions), cue };

		watch_node(ambush.scenario, "S1")->quirks = SIM_SENDS_NO_TRAPS;
		sim_set_observer(ambush.scenario->sim, assert_keyed_when_active, &ambush);
		scenario_do(ambush.scenario, "reset H3");
		assert_settles_within(ambush.scenario, SECONDS(25));
		assert_tables_true(ambush.scenario);
		scenario_free(ambush.scenario);
	}
}

struct spoiler {
	struct sim_fault fault;
	uint8_t method;
	uint16_t attribute;
	unsigned skip, left, spoilt;
	uint32_t only_node;
	struct sim *sim;
};

static struct sim_fault spoil(void *context, const struct sim_transit *transit)
{
	struct spoiler *spoiler = context;

	if (transit->header.mgmt_class != MAD_CLASS_SM_DIRECTED ||
	    transit->header.method != spoiler->method ||
	    transit->header.attribute != spoiler->attribute || !spoiler->left ||
	    (spoiler->sim && (transit->to == NO_INDEX ||
			      sim_port(spoiler->sim, transit->to)->node != spoiler->only_node)))
		return (struct sim_fault){ 0 };
	if (spoiler->skip) {
		spoiler->skip--;
		return (struct sim_fault){ 0 };
	}
	spoiler->left--;
	spoiler->spoilt++;
	return spoiler->fault;
}

/* Bring-up, a join, an alias, and a restart beside a standby use every request there is. */
static void assert_survives(struct sim_fault fault, unsigned count, uint8_t method,
			    uint16_t attribute)
{
	struct site *site = site_prepare("fattree2 4");
	struct scenario *scenario = site->scenario;
	struct spoiler spoiler = { fault, method, attribute, attribute != ATTR_GUID_INFO, count };
	g_autofree char *first = g_strconcat(config, "\nsm_priority 9", NULL);

	sim_set_fault_hook(scenario->sim, spoil, &spoiler);
	site_start(site, (struct settings_texts){ first, partitions });
	assert_settles(scenario);

	uint16_t mlid = host_join(site_host(site, "H1"), BROADCAST_MGID, 1);
	uint64_t alias = host_alias(site_host(site, "H6"), MAD_SET, 1, 0x5500);

	host_join(site_host(site, "H6"), BROADCAST_MGID, 1);
	scenario_run_for(scenario, SECONDS(4));
	assert_receivers(site, "H1", mlid, "H6");
	assert_int_equal(sim_alias_guid(scenario->sim, scenario_port(scenario, "H6"), 1), alias);
	assert_tables_true(scenario);
	if (!spoiler.spoilt) {
		manager_restart(site->manager);
		scenario_start(scenario, "H7", config, partitions);
		scenario_run_for(scenario, SECONDS(4));
	}
	assert_settles(scenario);
	assert_int_not_equal(spoiler.spoilt, 0);
	assert_null(watch_finding(scenario, "failing_device"));
	if (fault.send_error && attribute != ATTR_SM_INFO) {
		g_autofree char *line = g_strdup_printf("%s(%s)", method == MAD_SET ? "Set" : "Get",
							smp_attribute_name(attribute));

		assert_int_not_equal(watch_lines(scenario, line), 0);
	}
	site_free(site);
}

static void assert_each_request_survives(struct sim_fault fault, unsigned count)
{
	static const uint16_t gets[] = { ATTR_NODE_INFO, ATTR_NODE_DESCRIPTION, ATTR_SWITCH_INFO,
					 ATTR_PORT_INFO, ATTR_PKEY_TABLE,	ATTR_LFT,
					 ATTR_SM_INFO };
	static const uint16_t sets[] = { ATTR_SWITCH_INFO, ATTR_PORT_INFO, ATTR_GUID_INFO,
					 ATTR_PKEY_TABLE,  ATTR_SL2VL,	   ATTR_VL_ARBITRATION,
					 ATTR_LFT,	   ATTR_MFT };

	for (size_t i = 0; i < G_N_ELEMENTS(gets); i++)
		assert_survives(fault, count, MAD_GET, gets[i]);
	for (size_t i = 0; i < G_N_ELEMENTS(sets); i++)
		assert_survives(fault, count, MAD_SET, sets[i]);
}

TEST(a_failed_send_is_logged_and_made_good)
{
	assert_each_request_survives((struct sim_fault){ .send_error = EIO }, 3);
}

TEST(a_bad_status_changes_nothing_and_is_tried_again)
{
	assert_each_request_survives((struct sim_fault){ .bad_status = MAD_STATUS_BAD_VALUE }, 3);
}

TEST(a_lost_reply_is_made_good)
{
	assert_each_request_survives((struct sim_fault){ .lose_reply = true }, 8);
}

static struct scenario *refusing(struct spoiler *spoiler, const char *node, uint16_t attribute,
				 const char *options)
{
	struct scenario *scenario = scenario_new("fattree2 4");

	*spoiler = (struct spoiler){ { .bad_status = MAD_STATUS_BAD_VALUE },
				     MAD_SET,
				     attribute,
				     .left = UINT_MAX,
				     .only_node = scenario_node(scenario, node),
				     .sim = scenario->sim };
	sim_set_fault_hook(scenario->sim, spoil, spoiler);
	scenario_start(scenario, NULL, options, partitions);
	return scenario;
}

TEST(a_port_that_refuses_its_keys_stays_down_and_is_reported)
{
	struct spoiler spoiler;
	struct scenario *scenario = refusing(&spoiler, "H3", ATTR_PKEY_TABLE, config);

	scenario_run_for(scenario, SECONDS(1));
	assert_true(spoiler.spoilt >= 3);
	scenario_run_for(scenario, SECONDS(120));
	assert_in_range(spoiler.spoilt, 8, 30);
	assert_int_equal(watch_info(scenario, "H3")->state, LINK_INIT);
	assert_int_equal(watch_info(scenario, "H2")->state, LINK_ACTIVE);
	assert_contains(watch_finding(scenario, "failing_device"),
			"Set(P_KeyTable) for \"H3\" port 1");
	assert_int_equal(watch_lines(scenario, "error: Set(P_KeyTable)"), 1);
	spoiler.left = 0;
	assert_settles_within(scenario, SECONDS(32));
	assert_null(watch_finding(scenario, "failing_device"));
	scenario_free(scenario);
}

static const char blue_revoked[] = "Default=0x7fff,ipoib : ALL=full;\nblue=0x12 : SELF=full;";

static void assert_switch_shuts_out(struct sim_fault fault, uint8_t method, bool restart)
{
	struct scenario *scenario = watch_up("fattree2 4", "part_enforce off", partitions);
	struct manager *manager = watch_manager(scenario);
	uint32_t facing = sim_port(scenario->sim, scenario_port(scenario, "H3"))->peer;
	const struct port_info *info = &sim_port(scenario->sim, facing)->info;
	struct spoiler spoiler = { fault,
				   method,
				   ATTR_PORT_INFO,
				   .left = UINT_MAX,
				   .only_node = scenario_node(scenario, "H3"),
				   .sim = scenario->sim };

	sim_set_fault_hook(scenario->sim, spoil, &spoiler);
	if (restart)
		manager_kill(manager);
	manager_configure(manager, &(struct settings_texts){ "subnet_timeout 17", blue_revoked });
	if (restart)
		manager_start(manager);
	scenario_run_for(scenario, SECONDS(15));
	assert_int_not_equal(spoiler.spoilt, 0);
	assert_true(info->enforce_inbound && info->enforce_outbound);
	assert_true(sim_has_pkey(scenario->sim, facing, 0xffff));
	assert_false(sim_has_pkey(scenario->sim, facing, 0x8012));

	spoiler.left = 0;
	scenario_run_for(scenario, SECONDS(35));
	assert_settles(scenario);
	assert_at_rest(scenario);
	scenario_free(scenario);
}

TEST(a_host_cannot_keep_a_partition_by_failing_its_port_info)
{
	for (unsigned i = 0; i < 8; i++)
		assert_switch_shuts_out(
			(struct sim_fault){ .lose = i & 1,
					    .bad_status = i & 1 ? 0 : MAD_STATUS_BAD_VALUE },
			i & 2 ? MAD_SET : MAD_GET, i & 4);
}

TEST(routes_avoid_a_spine_that_refuses_its_table)
{
	struct spoiler spoiler;
	struct scenario *scenario = refusing(&spoiler, "S4", ATTR_LFT, NULL);

	scenario_run_for(scenario, SECONDS(5));
	assert_int_equal(watch_info(scenario, "H7")->state, LINK_ACTIVE);
	assert_int_not_equal(watch_info(scenario, "S2:3")->state, LINK_ACTIVE);
	for (unsigned leaf = 0; leaf < 4; leaf++)
		assert_int_not_equal(
			sim_lft(sim_node(scenario->sim, leaf), watch_info(scenario, "H2")->lid), 3);
	spoiler.left = 0;
	assert_settles_within(scenario, SECONDS(32));
	assert_true(watch_routes_by(scenario, "S2:3") >= 3);
	scenario_free(scenario);
}

TEST(a_switch_that_will_not_clear_its_change_bit_is_retried_with_back_off)
{
	struct spoiler spoiler;
	struct scenario *scenario = refusing(&spoiler, "S4", ATTR_SWITCH_INFO, NULL);

	scenario_run_for(scenario, SECONDS(5));
	assert_in_range(spoiler.spoilt, 3, 30);
	assert_int_equal(watch_info(scenario, "H7")->state, LINK_ACTIVE);
	assert_contains(watch_finding(scenario, "failing_device"), "Set(SwitchInfo)");
	spoiler.left = 0;
	assert_settles_within(scenario, SECONDS(32));
	scenario_free(scenario);
}

static void keep_change_bit(void *context, const struct sim_write *write)
{
	if (write->request->attribute == ATTR_SWITCH_INFO)
		sim_node(context, sim_port(context, write->port)->node)->sw.port_state_change = 1;
}

TEST(switches_whose_change_bits_stay_set_come_up_and_then_rest)
{
	struct scenario *scenario = scenario_new("fattree2 4");

	sim_set_observer(scenario->sim, keep_change_bit, scenario->sim);
	scenario_start(scenario, NULL, NULL, NULL);
	scenario_run_for(scenario, MS(100));
	assert_int_equal(watch_info(scenario, "H7")->state, LINK_ACTIVE);
	watch_from_now(scenario);
	scenario_run_for(scenario, SECONDS(1));
	assert_int_equal(sim_stats(scenario->sim)->sets, 0);
	scenario_free(scenario);
}

TEST(sl2vl_statuses_can_be_accepted_by_a_reload)
{
	struct spoiler spoiler;
	struct scenario *scenario = refusing(&spoiler, "H3", ATTR_SL2VL, config);
	g_autofree char *lenient =
		g_strconcat(config, "\nsuppress_sl2vl_mad_status_errors TRUE", NULL);

	scenario_run_for(scenario, SECONDS(5));
	assert_contains(watch_finding(scenario, "failing_device"), "SLtoVLMappingTable");
	assert_int_equal(watch_info(scenario, "H3")->state, LINK_ACTIVE);
	manager_configure(watch_manager(scenario), &(struct settings_texts){ lenient, partitions });
	scenario_run_for(scenario, SECONDS(10));
	assert_null(watch_finding(scenario, "failing_device"));
	assert_at_rest(scenario);
	scenario_free(scenario);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_reset_port_is_reprogrammed_and_no_other),
		cmocka_unit_test(tables_are_rewritten_after_a_reset_even_if_they_look_equal),
		cmocka_unit_test(the_optimized_form_sets_all_inputs_at_once),
		cmocka_unit_test(a_rebooted_switch_gets_every_table_again),
		cmocka_unit_test(a_reset_after_any_set_of_a_repair_is_caught),
		cmocka_unit_test(a_failed_send_is_logged_and_made_good),
		cmocka_unit_test(a_bad_status_changes_nothing_and_is_tried_again),
		cmocka_unit_test(a_lost_reply_is_made_good),
		cmocka_unit_test(a_port_that_refuses_its_keys_stays_down_and_is_reported),
		cmocka_unit_test(a_host_cannot_keep_a_partition_by_failing_its_port_info),
		cmocka_unit_test(routes_avoid_a_spine_that_refuses_its_table),
		cmocka_unit_test(
			a_switch_that_will_not_clear_its_change_bit_is_retried_with_back_off),
		cmocka_unit_test(switches_whose_change_bits_stay_set_come_up_and_then_rest),
		cmocka_unit_test(sl2vl_statuses_can_be_accepted_by_a_reload),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
