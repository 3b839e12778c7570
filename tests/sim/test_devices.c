/* The simulated devices refuse what real ones do. */
#include "sim/bench.h"

static struct port_info read_port(struct bench *bench, const char *path, uint32_t modifier)
{
	struct port_info info;

	assert_int_equal(probe_get(&bench->probe, path, ATTR_PORT_INFO, modifier, bench->data), 0);
	port_info_decode(&info, bench->data);
	return info;
}

/* A Set that would be accepted. */
static struct port_info good_set(struct bench *bench, const char *path, uint32_t modifier)
{
	struct port_info info = read_port(bench, path, modifier);

	info.state = info.phys_state = 0;
	info.lid = 8;
	info.sm_lid = 1;
	return info;
}

static int write_port(struct bench *bench, const char *path, uint32_t modifier,
		      struct port_info info)
{
	port_info_encode(&info, bench->data);
	return probe_set(&bench->probe, path, ATTR_PORT_INFO, modifier, bench->data);
}

static int set_state(struct bench *bench, const char *path, uint32_t modifier,
		     enum link_state state)
{
	struct port_info info = good_set(bench, path, modifier);

	info.state = state;
	return write_port(bench, path, modifier, info);
}

BENCH_TEST(port_info_values_are_checked)
{
	struct port_info bad[10];

	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
		bad[i] = good_set(bench, H1, 1);
	assert_int_equal(write_port(bench, H1, 1, bad[0]), 0);
	bad[0].state = LINK_INIT;
	bad[1].phys_state = PHYS_LINK_UP;
	bad[2].lid = 0;
	bad[3].sm_lid = LID_MULTICAST_MIN;
	bad[4].lmc = 4;
	bad[5].neighbor_mtu = 0;
	bad[6].operational_vls = 5;
	bad[7].width_enabled = WIDTH_12X;
	bad[8].link_down_default = PHYS_SLEEP;
	bad[9].state = LINK_ACTIVE;
	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
		assert_int_equal(write_port(bench, H1, 1, bad[i]), MAD_STATUS_BAD_VALUE);
	assert_int_equal(sim_stats(bench->sim)->refused, G_N_ELEMENTS(bad));
}

BENCH_TEST(links_come_up_in_order)
{
	assert_int_equal(set_state(bench, H0, 1, LINK_ARMED), 0);
	assert_int_equal(set_state(bench, H0, 1, LINK_ARMED), MAD_STATUS_BAD_VALUE);
	assert_int_equal(set_state(bench, H0, 1, LINK_ACTIVE), MAD_STATUS_BAD_VALUE);
	assert_int_equal(set_state(bench, S0, 1, LINK_ARMED), 0);
	assert_int_equal(set_state(bench, H0, 1, LINK_ACTIVE), 0);
	assert_int_equal(set_state(bench, H0, 1, LINK_ARMED), MAD_STATUS_BAD_VALUE);
	assert_int_equal(set_state(bench, S0, 0, LINK_ARMED), MAD_STATUS_BAD_VALUE);

	assert_int_equal(set_state(bench, H0, 1, LINK_DOWN), 0);
	assert_int_equal(info_at(bench, "S0:1")->state, LINK_DOWN);
	sim_run_until(bench->sim, sim_now(bench->sim) + MS(2));
	assert_int_equal(info_at(bench, "S0:1")->state, LINK_INIT);
	assert_int_equal(info_at(bench, "H0")->lid, 8);
}

BENCH_TEST(the_far_end_cannot_confirm_being_disabled)
{
	struct port_info info = good_set(bench, S1, 2);

	info.phys_state = PHYS_DISABLED;
	assert_int_equal(write_port(bench, S1, 2, info), PROBE_TIMED_OUT);
	info.phys_state = PHYS_POLLING;
	assert_int_equal(write_port(bench, "\1\3\2", 2, info), 0);
	assert_int_equal(info_at(bench, "S0:2")->state, LINK_INIT);
}

BENCH_TEST(extended_speeds_need_the_modifier_bit)
{
	const struct port_info *owner = info_at(bench, "H1");

	for (enum link_speed speed = SPEED_FDR; speed <= SPEED_XDR; speed++) {
		sim_upgrade_link(bench->sim, at(bench, "H1"), WIDTH_4X, speed);

		struct port_info plain = read_port(bench, H1, 1);
		struct port_info extended = read_port(bench, H1, 1 | PORT_INFO_EXTENDED_SPEEDS);

		assert_int_equal(link_speed_active(&plain, owner), SPEED_QDR);
		assert_int_equal(link_speed_active(&extended, owner), speed);
	}
	command(bench, "degrade H1 1xddr");
	assert_int_equal(link_speed_active(owner, owner), SPEED_DDR);
	assert_int_equal(link_speed_best(owner, owner), SPEED_XDR);
	assert_int_equal(write_port(bench, S0, PORT_INFO_EXTENDED_SPEEDS, good_set(bench, S0, 0)),
			 MAD_STATUS_BAD_VALUE);
}

BENCH_TEST(a_key_guards_the_port_until_its_lease_ends)
{
	struct port_info info = good_set(bench, H1, 1);

	info.m_key = 77;
	info.m_key_protection = 1;
	info.m_key_lease_s = 2;
	assert_int_equal(write_port(bench, H1, 1, info), 0);
	assert_int_equal(read_port(bench, H1, 1).m_key, 0);
	info.m_key_protection = 2;
	assert_int_equal(write_port(bench, H1, 1, info), PROBE_TIMED_OUT);
	bench->probe.m_key = 77;
	assert_int_equal(write_port(bench, H1, 1, info), 0);
	bench->probe.m_key = 0;
	assert_int_equal(probe_get(&bench->probe, H1, ATTR_NODE_INFO, 0, bench->data),
			 PROBE_TIMED_OUT);
	sim_run_until(bench->sim, sim_now(bench->sim) + SECONDS(2));
	assert_int_equal(read_port(bench, H1, 1).m_key, 77);
	assert_int_equal(sim_stats(bench->sim)->key_violations, 2);
}

BENCH_TEST(blocks_beyond_a_table_are_refused)
{
	static const uint32_t cases[][3] = {
		/* attribute, the last good modifier, the first bad one */
		{ ATTR_LFT, 767, 768 },
		{ ATTR_MFT, 127, 128 },
		{ ATTR_MFT, 0, 1U << 28 },
		{ ATTR_PKEY_TABLE, 0, 1 },
		{ ATTR_PKEY_TABLE, 4 << 16 | 1, 5 << 16 },
		{ ATTR_SL2VL, 0x0404, 0x0504 },
		{ ATTR_SL2VL, SL2VL_ALL_INPUTS | 1, 0x0100 },
		{ ATTR_VL_ARBITRATION, 3 << 16 | 1, 2 << 16 | 1 },
		{ ATTR_GUID_INFO, 0, 1 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		assert_int_equal(
			probe_set(&bench->probe, S0, cases[i][0], cases[i][1], bench->data), 0);
		assert_int_equal(
			probe_set(&bench->probe, S0, cases[i][0], cases[i][2], bench->data),
			MAD_STATUS_BAD_VALUE);
	}
	assert_int_equal(probe_get(&bench->probe, H1, ATTR_LFT, 0, bench->data),
			 MAD_STATUS_BAD_ATTRIBUTE);
}

BENCH_TEST(resets_and_reboots_lose_state)
{
	struct switch_info sw;

	bench_bring_up(bench);
	memset(bench->data, 0x11, SMP_DATA_SIZE);
	assert_int_equal(probe_set(&bench->probe, H1, ATTR_PKEY_TABLE, 1, bench->data), 0);
	assert_int_equal(probe_set(&bench->probe, H1, ATTR_SL2VL, 0, bench->data), 0);
	assert_int_equal(sim_pkey(bench->sim, at(bench, "H1"), 40), 0x1111);
	switch_info_encode(&node_at(bench, "S1")->sw, bench->data);
	assert_int_equal(probe_set(&bench->probe, S1, ATTR_SWITCH_INFO, 0, bench->data), 0);
	switch_info_decode(&sw, bench->data);
	assert_false(sw.port_state_change);

	command(bench, "reset H1");
	assert_true(info_at(bench, "H1")->state == LINK_INIT && !info_at(bench, "H1")->lid);
	assert_int_equal(sim_pkey(bench->sim, at(bench, "H1"), 40), 0);
	assert_int_equal(sim_sl2vl(bench->sim, at(bench, "H1"), 0), 0);
	assert_true(node_at(bench, "S1")->sw.port_state_change);
	assert_int_equal(sim_lft(node_at(bench, "S1"), 1), 2);

	command(bench, "reboot S1");
	assert_int_equal(sim_lft(node_at(bench, "S1"), 1), LFT_DROP);
	assert_int_equal(info_at(bench, "S1")->state, LINK_ACTIVE);
}

BENCH_TEST(a_trap_repeats_until_it_is_repressed)
{
	struct smp trap;
	uint8_t mad[MAD_SIZE] = { 0 };

	bench_bring_up(bench);
	assert_int_equal(sim_listen(bench->probe.client, MAD_CLASS_SM, BIT(MAD_TRAP)), 0);
	command(bench, "cut H1");
	assert_int_equal(probe_wait(&bench->probe), 0);
	assert_int_equal(probe_wait(&bench->probe), 0);
	assert_in_range(sim_now(bench->sim), SECONDS(1), MS(1001));
	assert_int_equal(bench->probe.last.address.lid, 5);
	smp_decode(&trap, bench->probe.last.mad);
	trap.method = MAD_TRAP_REPRESS;
	smp_encode(&trap, mad);
	assert_int_equal(probe_send(&bench->probe, &bench->probe.last.address, mad, MAD_SIZE, 0, 0),
			 0);
	assert_int_equal(probe_wait(&bench->probe), PROBE_SILENCE);
}

BENCH_TEST(a_slow_device_drops_what_it_has_no_room_for)
{
	uint8_t mad[MAD_SIZE] = { 0 };

	command(bench, "slow S0 200 2");
	for (unsigned i = 0; i < 5; i++) {
		struct smp smp = probe_smp(&bench->probe, S0, MAD_GET, ATTR_NODE_INFO, 0);

		smp_encode(&smp, mad);
		probe_send(&bench->probe, &(struct mad_address){ LID_PERMISSIVE }, mad, MAD_SIZE, 9,
			   0);
	}
	sim_run_until(bench->sim, 399);
	assert_int_equal(bench->probe.received, 1);
	sim_run_until(bench->sim, MS(1));
	assert_int_equal(bench->probe.received, 2);
	assert_int_equal(sim_stats(bench->sim)->vl15_drops, 3);
}

BENCH_TEST(counters_follow_their_rates_while_the_port_is_active)
{
	bench_bring_up(bench);
	command(bench, "errors S0[2] 10");
	sim_run_until(bench->sim, sim_now(bench->sim) + SECONDS(3));
	command(bench, "flap 0x0002c90200000010:2 4 100");
	sim_run_until(bench->sim, SECONDS(9));
	assert_int_equal(sim_counter(bench->sim, at(bench, "S0:2"), COUNTER_SYMBOL_ERRORS), 30);
	assert_int_equal(sim_counter(bench->sim, at(bench, "S1:2"), COUNTER_LINK_DOWNED), 4);
}

BENCH_TEST(bad_commands_change_nothing)
{
	static const char *const lines[] = {
		"",
		"cut",
		"cut S0",
		"cut S0:4",
		"cut S0:9",
		"cut H1:0",
		"cut nobody",
		"cut 'H1",
		"smash H1",
		"flap H1 x",
		"add new H1",
		"add new S0",
		"connect H1 H1",
		"connect S0 S1:4",
		"degrade H1 5xEDR",
		"trap H1 999",
		"rate H1 x 1",
		"cut all",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
		g_autoptr(GError) error = NULL;

		assert_null(sim_command(bench->sim, lines[i], &error));
		assert_non_null(error);
	}
	assert_int_equal(sim_port(bench->sim, at(bench, "H1"))->resets, 1);
	command(bench, "add 'new: host' S0:4");
	assert_int_equal(info_at(bench, "new: host")->state, LINK_INIT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_BENCH(port_info_values_are_checked),
		ON_BENCH(links_come_up_in_order),
		ON_BENCH(the_far_end_cannot_confirm_being_disabled),
		ON_BENCH(extended_speeds_need_the_modifier_bit),
		ON_BENCH(a_key_guards_the_port_until_its_lease_ends),
		ON_BENCH(blocks_beyond_a_table_are_refused),
		ON_BENCH(resets_and_reboots_lose_state),
		ON_BENCH(a_trap_repeats_until_it_is_repressed),
		ON_BENCH(a_slow_device_drops_what_it_has_no_room_for),
		ON_BENCH(counters_follow_their_rates_while_the_port_is_active),
		ON_BENCH(bad_commands_change_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
