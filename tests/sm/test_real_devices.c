/* What real hosts, switches and other managers do, and what must not be harmed for it. */
#include "support/rivals.h"
#include "support/watch.h"

#define FABRIC "fattree2 4"

static unsigned count_resets(const struct scenario *scenario)
{
	unsigned resets = 0;

	for (uint32_t port = 0; port < sim_port_count(scenario->sim); port++)
		resets += sim_port(scenario->sim, port)->resets;
	return resets;
}

TEST(an_active_link_keeps_its_vls_and_mtu_until_it_trains)
{
	struct scenario *scenario = watch_up(FABRIC, "max_op_vls 2", NULL);
	unsigned resets = count_resets(scenario);

	manager_kill(watch_manager(scenario));
	watch_info(scenario, "H3")->neighbor_mtu = MTU_2048;
	watch_info(scenario, "S1:2")->neighbor_mtu = MTU_2048;
	scenario_start(scenario, "H7", "qos TRUE", NULL);
	assert_true(scenario_settle(scenario, SECONDS(5)));
	assert_int_equal(count_resets(scenario), resets);
	assert_int_equal(watch_info(scenario, "H3")->operational_vls, 2);
	assert_int_equal(watch_info(scenario, "S1:3")->operational_vls, 2);
	assert_int_equal(watch_info(scenario, "H3")->neighbor_mtu, MTU_2048);

	scenario_do(scenario, "reset H3");
	assert_settles(scenario);
	assert_int_equal(watch_info(scenario, "H3")->operational_vls, 4);
	assert_int_equal(watch_info(scenario, "H3")->neighbor_mtu, MTU_4096);
	scenario_free(scenario);
}

TEST(a_silent_host_stays_in_service_until_its_link_falls)
{
	struct scenario *scenario = watch_up(FABRIC, NULL, NULL);
	g_autoptr(GByteArray) tables = watch_tables(scenario);
	unsigned resets = count_resets(scenario);

	scenario_do(scenario, "mute H3");
	scenario_run_for(scenario, SECONDS(120));
	assert_contains(watch_finding(scenario, "silent_host"), "\"H3\"");
	assert_null(watch_finding(scenario, "failing_device"));
	assert_int_equal(count_resets(scenario), resets);
	assert_int_equal(watch_moved(scenario, tables), 0);
	assert_int_equal(watch_lines(scenario, "GID out of service"), 0);

	scenario_do(scenario, "cut S2:3");
	assert_settles_within(scenario, MS(100));
	scenario_do(scenario, "unmute H3");
	scenario_run_for(scenario, SECONDS(12));
	assert_null(watch_finding(scenario, "silent_host"));
	assert_int_equal(watch_lines(scenario, "GID out of service"), 0);

	scenario_do(scenario, "mute H3");
	scenario_run_for(scenario, SECONDS(60));
	scenario_do(scenario, "reset H3");
	scenario_run_for(scenario, SECONDS(20));
	assert_null(watch_finding(scenario, "silent_host"));
	assert_non_null(watch_finding(scenario, "mute_peer"));
	assert_int_equal(watch_info(scenario, "H3")->state, LINK_INIT);
	scenario_free(scenario);
}

TEST(silence_keeps_no_partition)
{
	struct scenario *scenario = watch_up(FABRIC, NULL, "blue=0x10 : ALL=full;");
	uint32_t facing = scenario_port(scenario, "S1:2");

	scenario_do(scenario, "mute H3");
	scenario_run_for(scenario, SECONDS(60));
	assert_true(sim_has_pkey(scenario->sim, facing, 0x8010));
	manager_configure(watch_manager(scenario),
			  &(struct settings_texts){ .partitions = "blue=0x10 : SELF=full;" });
	scenario_run_for(scenario, SECONDS(3));
	assert_false(sim_has_pkey(scenario->sim, facing, 0x8010));
	scenario_free(scenario);
}

static void hide_sm_key(G_GNUC_UNUSED struct tap *tap, uint8_t *mad)
{
	enum { SM_KEY_BYTE = 64 + 8 };
	struct mad_header header;

	mad_header_decode(&header, mad);
	if (header.attribute == ATTR_SM_INFO && header.method == MAD_GET_RESPONSE)
		memset(mad + SM_KEY_BYTE, 0, 8);
}

TEST(a_master_that_hides_its_sm_key_is_not_foreign)
{
	struct scenario *scenario = watch_up(FABRIC, "sm_priority 5", NULL);
	struct manager *standby = scenario_add(scenario, "H7", &(struct settings_texts){ 0 });
	struct tap tap = { hide_sm_key, hide_sm_key };

	standby->tap = &tap;
	manager_start(standby);
	scenario_run_for(scenario, SECONDS(60));
	assert_int_equal(sm_status(standby->sm).state, SM_STANDBY);
	assert_int_equal(log_capture_count(&standby->log, "Entering MASTER"), 0);
	scenario_free(scenario);
}

TEST(a_master_with_a_raised_priority_yields_only_to_a_higher_one)
{
	struct scenario *scenario = watch_up(FABRIC, "sm_priority 1\nmaster_sm_priority 14", NULL);
	struct manager *first = watch_manager(scenario);

	scenario_start(scenario, "H5", "sm_priority 13", NULL);
	scenario_run_for(scenario, SECONDS(30));
	assert_rules(first);
	assert_int_equal(sm_status(first->sm).priority, 14);

	struct manager *successor = scenario_start(scenario, "H7", "sm_priority 15", NULL);

	assert_rules(successor);
	assert_int_equal(sm_status(first->sm).priority, 1);
	scenario_free(scenario);
}

TEST(a_base_port_0_gets_the_subnet_timeout)
{
	struct scenario *scenario = watch_up(FABRIC, "subnet_timeout 21", NULL);

	assert_false(watch_node(scenario, "S2")->sw.enhanced_port0);
	assert_int_equal(watch_info(scenario, "S2")->subnet_timeout, 21);
	scenario_free(scenario);
}

TEST(an_enhanced_port_0_in_init_is_activated)
{
	struct scenario *scenario = scenario_new(FABRIC);

	watch_node(scenario, "S2")->sw.enhanced_port0 = true;
	watch_info(scenario, "S2")->state = LINK_INIT;
	scenario_start(scenario, NULL, NULL, NULL);
	assert_settles(scenario);
	assert_int_equal(watch_info(scenario, "S2")->state, LINK_ACTIVE);
	assert_int_equal(sim_stats(scenario->sim)->refused, 0);
	scenario_free(scenario);
}

TEST(the_top_rises_first_on_a_switch_that_refuses_blocks_above_it)
{
	struct scenario *scenario = scenario_new("fattree2 12");

	watch_node(scenario, "S2")->quirks = SIM_REFUSES_ABOVE_TOP;
	scenario_start(scenario, NULL, NULL, NULL);
	watch_for_loops(scenario);
	assert_settles(scenario);
	assert_true(watch_node(scenario, "S2")->sw.lft_top >= LFT_BLOCK_LIDS);
	scenario_free(scenario);
}

static struct sim_fault count_unanswered(void *context, const struct sim_transit *transit)
{
	*(unsigned *)context += transit->client != NULL;
	return (struct sim_fault){ .lose = true };
}

TEST(no_more_smps_are_out_than_linux_sends_at_once)
{
	struct scenario *scenario = watch_up("fattree2 24", "max_wire_smps 0", NULL);
	unsigned sent = 0;

	sim_set_fault_hook(scenario->sim, count_unanswered, &sent);
	sm_check(watch_manager(scenario)->sm, true);
	scenario_run_for(scenario, MS(100));
	assert_in_range(sent, 64, 128);
	scenario_free(scenario);
}

TEST(a_fabric_deeper_than_a_directed_route_is_named_as_that)
{
	struct scenario *scenario = scenario_new("torus 130 1 1 1");

	scenario_start(scenario, NULL, NULL, NULL);
	scenario_run_for(scenario, SECONDS(10));
	assert_contains(watch_finding(scenario, "too_deep"), "more than 63 hops");
	assert_null(watch_finding(scenario, "mute_peer"));
	assert_true(sm_status(watch_manager(scenario)->sm).subnet_up);
	scenario_free(scenario);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_active_link_keeps_its_vls_and_mtu_until_it_trains),
		cmocka_unit_test(a_silent_host_stays_in_service_until_its_link_falls),
		cmocka_unit_test(silence_keeps_no_partition),
		cmocka_unit_test(a_master_that_hides_its_sm_key_is_not_foreign),
		cmocka_unit_test(a_master_with_a_raised_priority_yields_only_to_a_higher_one),
		cmocka_unit_test(a_base_port_0_gets_the_subnet_timeout),
		cmocka_unit_test(an_enhanced_port_0_in_init_is_activated),
		cmocka_unit_test(the_top_rises_first_on_a_switch_that_refuses_blocks_above_it),
		cmocka_unit_test(no_more_smps_are_out_than_linux_sends_at_once),
		cmocka_unit_test(a_fabric_deeper_than_a_directed_route_is_named_as_that),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
