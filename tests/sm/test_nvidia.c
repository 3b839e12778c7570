/* Taking over, and running, a fabric of NVIDIA's devices. */
#include "fabric/nodes.h"
#include "support/rivals.h"
#include "support/watch.h"

#define FABRIC "fattree2 10 --devices ndr"

enum { SWITCHES = 15, LFT_BLOCKS = 2 };

/* As NVIDIA's manager leaves it: two VLs, a raised priority, and adaptive routing on. */
static struct scenario *nvidia_fabric(enum sim_ar_reading reading)
{
	struct scenario *scenario = watch_up(FABRIC, "max_op_vls 2\nmaster_sm_priority 14", NULL);

	for (uint32_t node = 0; node < SWITCHES; node++)
		sim_node(scenario->sim, node)->ar_reading = reading;
	scenario_do(scenario, "adaptive all");
	return scenario;
}

static unsigned count_resets(const struct scenario *scenario)
{
	unsigned resets = 0;

	for (uint32_t port = 0; port < sim_port_count(scenario->sim); port++)
		resets += sim_port(scenario->sim, port)->resets;
	return resets;
}

TEST(a_takeover_resets_no_link_and_leaves_verified_tables)
{
	for (enum sim_ar_reading reading = 0; reading <= SIM_AR_STAYS_ON; reading++) {
		struct scenario *scenario = nvidia_fabric(reading);
		unsigned resets = count_resets(scenario);
		struct manager *weft = scenario_start(scenario, "H7", "sm_priority 13", NULL);
		bool stays = reading == SIM_AR_STAYS_ON;

		assert_settles(scenario);
		assert_int_equal(rival_state(weft), SM_STANDBY);
		assert_contains(rival_finding(weft, "adaptive_routing")->text, ": 15,");

		watch_from_now(scenario);
		watch_for_loops(scenario);
		manager_configure(weft, &(struct settings_texts){ "sm_priority 15" });
		assert_rules(weft);
		assert_int_equal(count_resets(scenario), resets);
		assert_int_equal(sim_count(scenario->sim, MAD_GET, ATTR_LFT), 0);
		assert_true(sim_count(scenario->sim, MAD_SET, ATTR_LFT) >= SWITCHES * LFT_BLOCKS);
		assert_int_equal(sim_stats(scenario->sim)->refused, 0);
		assert_int_equal(watch_node(scenario, "S3")->ar.enabled, stays);
		assert_null(rival_finding(weft, "adaptive_routing"));
		assert_int_equal(rival_finding(weft, "adaptive_routing_stays") != NULL, stays);
		assert_at_rest(scenario);
		scenario_free(scenario);
	}
}

static struct sim_fault lose_attribute(void *context, const struct sim_transit *transit)
{
	unsigned *left = context;
	bool lose = transit->header.attribute == ATTR_GENERAL_INFO && *left;

	*left -= lose;
	return (struct sim_fault){ .lose = lose };
}

TEST(lost_smps_hide_no_adaptive_routing_and_silence_stops_no_bring_up)
{
	struct scenario *scenario = nvidia_fabric(SIM_AR_VOIDS_TABLE);
	unsigned left = 40;

	sim_set_fault_hook(scenario->sim, lose_attribute, &left);
	manager_restart(watch_manager(scenario));
	assert_settles(scenario);
	for (uint32_t node = 0; node < SWITCHES; node++)
		assert_false(sim_node(scenario->sim, node)->ar.enabled);

	left = UINT_MAX;
	manager_restart(watch_manager(scenario));
	assert_settles_within(scenario, SECONDS(30));
	assert_null(watch_finding(scenario, "failing_device"));
	scenario_free(scenario);
}

TEST(static_tables_are_kept_on_the_same_devices)
{
	struct scenario *scenario = watch_up(FABRIC, NULL, NULL);

	watch_from_now(scenario);
	manager_restart(watch_manager(scenario));
	assert_settles(scenario);
	assert_int_equal(sim_count(scenario->sim, MAD_SET, ATTR_LFT), 0);
	assert_null(watch_finding(scenario, "planes_unsupported"));
	scenario_free(scenario);
}

static enum endpoint_kind kind_behind(const struct scenario *scenario, const char *port)
{
	const struct sim *sim = scenario->sim;
	const struct fabric *fabric = sm_fabric(watch_manager(scenario)->sm);
	uint64_t guid = sim_port(sim, sim_port(sim, scenario_port(scenario, port))->peer)->guid;

	return node_kind(fabric_node_of(fabric, fabric_find_port(fabric, guid)));
}

TEST(the_switch_says_what_is_an_aggregation_node)
{
	struct scenario *scenario = scenario_new(FABRIC);
	struct sim *sim = scenario->sim;
	uint32_t inner = sim_port(sim, scenario_port(scenario, "S1:11"))->peer;
	struct sim_node *unknown = sim_node(sim, sim_port(sim, inner)->node);

	unknown->info.device_id = 0x7777;
	unknown->aggregates = true;
	g_strlcpy(unknown->description, "a later model", sizeof(unknown->description));
	scenario_do(scenario, "rename H5 'Aggregation Node'");
	scenario_start(scenario, NULL, NULL, NULL);
	assert_settles(scenario);
	assert_int_equal(kind_behind(scenario, "S1:11"), ENDPOINT_AGGREGATION);
	assert_int_equal(kind_behind(scenario, "S2:11"), ENDPOINT_AGGREGATION);
	assert_int_equal(kind_behind(scenario, "S1:1"), ENDPOINT_HOST);
	scenario_free(scenario);
}

TEST(planes_are_named_as_unsupported)
{
	struct scenario *scenario = watch_up("fattree2 4 --devices xdr", NULL, NULL);

	assert_contains(watch_finding(scenario, "planes_unsupported"), ": 8,");
	scenario_free(scenario);
}

/* As a switch would answer if the guess about the order of the states were wrong. */
static void swap_states(G_GNUC_UNUSED struct tap *tap, uint8_t *mad)
{
	struct smp smp;

	smp_decode(&smp, mad);
	for (unsigned i = 0; smp.attribute == ATTR_PORT_STATE_TABLE && i < SMP_DATA_SIZE; i++)
		smp.data[i] = smp.data[i] << 4 | smp.data[i] >> 4;
	smp_encode(&smp, mad);
}

static uint64_t port_reads_after_a_cut(struct tap *tap)
{
	struct scenario *scenario = watch_up("fattree2 24 4 --devices ndr", NULL, NULL);

	watch_manager(scenario)->tap = tap;
	watch_from_now(scenario);
	scenario_do(scenario, "cut S1:14");
	assert_settles_within(scenario, MS(100));
	assert_int_equal(watch_routes_by(scenario, "S1:14"), 0);

	uint64_t reads = sim_count(scenario->sim, MAD_GET, ATTR_PORT_INFO);

	scenario_do(scenario, "restore all");
	assert_settles(scenario);
	scenario_do(scenario, "reset H13");
	scenario_do(scenario, "cut H15");
	assert_settles(scenario);
	scenario_do(scenario, "reboot S2");
	assert_settles(scenario);
	scenario_free(scenario);
	return reads;
}

TEST(one_table_spares_reading_every_port_unless_it_is_misread)
{
	assert_in_range(port_reads_after_a_cut(NULL), 2, 15);
	assert_true(port_reads_after_a_cut(&(struct tap){ swap_states, swap_states }) > 25);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_takeover_resets_no_link_and_leaves_verified_tables),
		cmocka_unit_test(lost_smps_hide_no_adaptive_routing_and_silence_stops_no_bring_up),
		cmocka_unit_test(static_tables_are_kept_on_the_same_devices),
		cmocka_unit_test(the_switch_says_what_is_an_aggregation_node),
		cmocka_unit_test(planes_are_named_as_unsupported),
		cmocka_unit_test(one_table_spares_reading_every_port_unless_it_is_misread),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
