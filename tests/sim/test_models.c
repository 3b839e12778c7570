/* Simulated devices of real models. Expected bytes are written out, not taken from the layouts. */
#include "sim/bench.h"

static int open_ndr(void **state)
{
	struct bench *bench = *state = g_new0(struct bench, 1);
	struct topology *topology =
		topology_generate("torus 3 1 1 1 --spare 1 --devices ndr", NULL);

	bench->sim = sim_new(topology);
	topology_free(topology);
	probe_attach(&bench->probe, bench->sim, "H0");
	return 0;
}

#define ON_NDR(name) cmocka_unit_test_setup_teardown(name, open_ndr, bench_close)

static int get(struct bench *bench, const char *path, uint16_t attribute, uint32_t modifier)
{
	return probe_get(&bench->probe, path, attribute, modifier, bench->data);
}

BENCH_TEST(a_device_id_selects_capacities_and_capabilities)
{
	struct general_info general;

	assert_int_equal(sim_pkey_capacity(bench->sim, at(bench, "S1:1")), 32);
	assert_int_equal(sim_pkey_capacity(bench->sim, at(bench, "S1")), 8);
	assert_int_equal(sim_pkey_capacity(bench->sim, at(bench, "H1")), 128);
	assert_int_equal(get(bench, S1, ATTR_PKEY_TABLE, 1 << 16 | 1), MAD_STATUS_BAD_VALUE);

	assert_int_equal(get(bench, S1, 0xff17, 4), 0);
	assert_memory_equal(bench->data, "\xa0\x2d\x37\x75\x20\x30\x50\x00\0\0\0\0", 12);
	general_info_decode(&general, bench->data);
	assert_true(general_info_has(&general, GENERAL_CAP_AR_INFO));
	assert_false(general_info_has(&general, GENERAL_CAP_VIRTUALIZATION));

	assert_int_equal(get(bench, H1, 0xff17, 4), 0);
	general_info_decode(&general, bench->data);
	assert_true(general_info_has(&general, GENERAL_CAP_VIRTUALIZATION));
	assert_false(general_info_has(&general, GENERAL_CAP_PLANE_FILTER));
}

BENCH_TEST(a_device_of_no_model_has_no_vendor_attributes)
{
	assert_int_equal(get(bench, S1, ATTR_GENERAL_INFO, 4), MAD_STATUS_BAD_ATTRIBUTE);
	assert_int_not_equal(get(bench, S1, ATTR_AR_INFO, 0), 0);
	assert_int_not_equal(get(bench, S1, ATTR_PORT_STATE_TABLE, 0), 0);
	assert_null(sim_command(bench->sim, "adaptive all", NULL));
}

BENCH_TEST(one_get_shows_the_state_of_every_port)
{
	info_at(bench, "S1:3")->state = LINK_ARMED;
	assert_int_equal(get(bench, S1, 0x0034, 0), 0);
	assert_memory_equal(bench->data, "\x42\x23\x12\x00", 4);
	assert_int_equal(get(bench, S1, 0x0034, 1), MAD_STATUS_BAD_VALUE);
}

BENCH_TEST(the_switch_port_bears_the_mark_of_an_aggregation_node)
{
	assert_int_equal(get(bench, S1, 0xff90, 5), 0);
	assert_int_equal(bench->data[47], 0x81);
	assert_int_equal(get(bench, S1, 0xff90, 1), 0);
	assert_int_equal(bench->data[47], 0);
	assert_int_equal(get(bench, S1 "\5", 0xff90, 1), 0);
	assert_int_equal(bench->data[47], 0);
}

BENCH_TEST(a_table_write_ends_adaptive_routing_in_each_way)
{
	static const struct {
		enum sim_ar_reading reading;
		uint8_t shown, afterwards, still_on;
	} cases[] = {
		{ SIM_AR_VOIDS_TABLE, 2, LFT_DROP, 0 },
		{ SIM_AR_HIDES_TABLE, 0, LFT_DROP, 0 },
		{ SIM_AR_KEEPS_TABLE, 2, 2, 0 },
		{ SIM_AR_STAYS_ON, 2, 2, 0x11 },
	};
	struct sim_node *sw = node_at(bench, "S1");

	sw->sw.lft_top = 100;
	for (unsigned i = 0; i < G_N_ELEMENTS(cases); i++) {
		memset(bench->data, 2, SMP_DATA_SIZE);
		assert_int_equal(probe_set(&bench->probe, S1, ATTR_LFT, 1, bench->data), 0);
		sw->ar_reading = cases[i].reading;
		command(bench, "adaptive S1");
		assert_int_equal(get(bench, S1, 0xff20, 0), 0);
		assert_int_equal(bench->data[3] & 0x11, 0x11);
		assert_int_equal(get(bench, S1, ATTR_LFT, 1), 0);
		assert_int_equal(bench->data[6], cases[i].shown);
		assert_int_equal(sim_lft(sw, 70), 2);

		assert_int_equal(probe_set(&bench->probe, S1, ATTR_LFT, 0, bench->data), 0);
		assert_int_equal(sim_lft(sw, 70), cases[i].afterwards);
		assert_int_equal(get(bench, S1, 0xff20, 0), 0);
		assert_int_equal(bench->data[3] & 0x11, cases[i].still_on);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_NDR(a_device_id_selects_capacities_and_capabilities),
		ON_BENCH(a_device_of_no_model_has_no_vendor_attributes),
		ON_NDR(one_get_shows_the_state_of_every_port),
		ON_NDR(the_switch_port_bears_the_mark_of_an_aggregation_node),
		ON_NDR(a_table_write_ends_adaptive_routing_in_each_way),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
