/* Packets travel, and fail, as they do under Linux. */
#include <errno.h>

#include "sim/bench.h"

static const struct mad_address directed = { LID_PERMISSIVE };

static int send_smp(struct probe *probe, const struct smp *smp, unsigned timeout_ms,
		    unsigned retries)
{
	uint8_t mad[MAD_SIZE] = { 0 };

	smp_encode(smp, mad);
	return probe_send(probe, &directed, mad, MAD_SIZE, timeout_ms, retries);
}

BENCH_TEST(a_timeout_is_a_bare_header_after_all_retries)
{
	struct smp smp = probe_smp(&bench->probe, H1 "\1", MAD_GET, ATTR_NODE_INFO, 0);

	assert_int_equal(send_smp(&bench->probe, &smp, 200, 3), 0);
	assert_int_equal(send_smp(&bench->probe, &smp, 200, 3), EINVAL);
	assert_int_equal(probe_wait(&bench->probe), PROBE_TIMED_OUT);
	assert_int_equal(sim_now(bench->sim), MS(800));
	assert_int_equal(bench->probe.last.length, MAD_HEADER_SIZE);
	assert_int_equal(wire_get(bench->probe.last.mad, 96, 32), smp.tid);
	assert_int_not_equal(wire_get(bench->probe.last.mad, 64, 32), 0);
	assert_int_equal(sim_count(bench->sim, MAD_GET, ATTR_NODE_INFO), 4);
}

BENCH_TEST(sends_that_linux_refuses)
{
	struct smp good = probe_smp(&bench->probe, S0, MAD_GET, ATTR_NODE_INFO, 0);
	struct smp bad[] = { good, good, good, good };
	uint8_t long_mad[MAD_SIZE + 1] = { 1, MAD_CLASS_SA };

	bad[0].initial_path[1] = 2;
	bad[1].hop_pointer = 1;
	bad[2].hop_count = 64;
	bad[3].dr_slid = 0;
	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
		assert_int_equal(send_smp(&bench->probe, &bad[i], 100, 0), EINVAL);
	assert_int_equal(probe_send(&bench->probe, &(struct mad_address){ 1, 1 }, long_mad,
				    sizeof(long_mad), 0, 0),
			 EINVAL);
	assert_int_equal(send_smp(&bench->probe, &good, 0, 0), 0);
	assert_int_equal(probe_wait(&bench->probe), PROBE_SILENCE);
}

BENCH_TEST(sm_info_goes_to_the_program_that_claimed_it)
{
	struct smp smp = probe_smp(&bench->probe, H1, MAD_GET, ATTR_SM_INFO, 0);
	struct probe far, rival;

	assert_int_equal(probe_get(&bench->probe, H1, ATTR_SM_INFO, 0, bench->data),
			 MAD_STATUS_BAD_ATTRIBUTE);
	probe_attach(&far, bench->sim, "H1");
	probe_attach(&rival, bench->sim, "H1");
	assert_int_equal(sim_listen(far.client, MAD_CLASS_SM_DIRECTED, BIT(MAD_GET)), 0);
	assert_int_equal(sim_listen(rival.client, MAD_CLASS_SM_DIRECTED, BIT(MAD_GET)), EINVAL);
	assert_int_equal(sim_transport(far.client)->announce(sim_transport(far.client), true), 0);
	assert_int_equal(sim_transport(rival.client)->announce(sim_transport(rival.client), true),
			 EAGAIN);

	assert_int_equal(send_smp(&bench->probe, &smp, 100, 0), 0);
	assert_int_equal(probe_wait(&far), 0);
	smp_decode(&smp, far.last.mad);
	assert_int_equal(smp.hop_pointer, 4);
	smp.method = MAD_GET_RESPONSE;
	smp.status = MAD_STATUS_RETURNING;
	assert_int_equal(send_smp(&far, &smp, 0, 0), 0);
	assert_int_equal(probe_wait(&bench->probe), 0);

	probe_detach(&far);
	assert_false(info_at(bench, "H1")->capabilities & CAP_IS_SM);
	probe_detach(&rival);
}

static int ask_general(struct bench *bench, uint16_t lid, uint8_t mgmt_class)
{
	uint8_t mad[MAD_SIZE] = { 0 };

	mad_header_encode(&(struct mad_header){ 1, mgmt_class, 1, MAD_GET,
						.tid = ++bench->probe.tid,
						.attribute = PERF_ATTR_CLASS_PORT_INFO },
			  mad);
	assert_int_equal(
		probe_send(&bench->probe, &(struct mad_address){ lid, 1 }, mad, MAD_SIZE, 9, 0), 0);
	return probe_wait(&bench->probe);
}

static void set_default_pkey(struct bench *bench, const char *path, uint32_t modifier, uint16_t key)
{
	word_block_encode((uint16_t[PKEY_BLOCK_KEYS]){ key }, bench->data);
	assert_int_equal(probe_set(&bench->probe, path, ATTR_PKEY_TABLE, modifier, bench->data), 0);
}

BENCH_TEST(packets_follow_tables_link_states_and_partitions)
{
	struct smp smp = probe_smp(&bench->probe, "", MAD_GET, ATTR_NODE_INFO, 0);

	assert_int_equal(ask_general(bench, 2, MAD_CLASS_PERF), PROBE_TIMED_OUT);
	bench_bring_up(bench);
	assert_int_equal(ask_general(bench, 2, MAD_CLASS_PERF), 0);
	assert_int_equal(ask_general(bench, 2, MAD_CLASS_SA), MAD_STATUS_BAD_ATTRIBUTE);

	set_default_pkey(bench, H0, 0, PKEY_DEFAULT);
	assert_int_equal(ask_general(bench, 2, MAD_CLASS_PERF), 0);
	set_default_pkey(bench, H1, 0, PKEY_DEFAULT);
	assert_int_equal(ask_general(bench, 2, MAD_CLASS_PERF), PROBE_TIMED_OUT);

	set_default_pkey(bench, S0, 1 << 16, 0x8001);
	assert_int_equal(ask_general(bench, 6, MAD_CLASS_PERF), 0);
	info_at(bench, "S0:1")->enforce_inbound = 1;
	assert_int_equal(ask_general(bench, 6, MAD_CLASS_PERF), PROBE_TIMED_OUT);
	info_at(bench, "S0:1")->enforce_inbound = 0;

	command(bench, "reset S0:3");
	assert_int_equal(ask_general(bench, 6, MAD_CLASS_PERF), PROBE_TIMED_OUT);
	assert_int_equal(probe_ask(&bench->probe, &smp, 6), 0);
	node_at(bench, "S0")->sw.lft_top = 5;
	smp = probe_smp(&bench->probe, "", MAD_GET, ATTR_NODE_INFO, 0);
	assert_int_equal(probe_ask(&bench->probe, &smp, 6), PROBE_TIMED_OUT);
}

static struct sim_fault same_fault(void *context, G_GNUC_UNUSED const struct sim_transit *transit)
{
	return *(struct sim_fault *)context;
}

BENCH_TEST(faults_do_what_they_say)
{
	static const struct {
		struct sim_fault fault;
		int status;
		bool applied;
	} cases[] = {
		{ { .send_error = EIO }, PROBE_NOT_SENT, false },
		{ { .lose = true }, PROBE_TIMED_OUT, false },
		{ { .lose_reply = true }, PROBE_TIMED_OUT, true },
		{ { .reply_delay_us = MS(101) }, PROBE_TIMED_OUT, true },
		{ { .delay_us = MS(99), .duplicate = true }, 0, true },
		{ { .bad_status = MAD_STATUS_BUSY }, MAD_STATUS_BUSY, false },
		{ { .bad_status = MAD_STATUS_BUSY, .apply_anyway = true }, MAD_STATUS_BUSY, true },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		sim_set_fault_hook(bench->sim, same_fault, (void *)&cases[i].fault);
		sl2vl_encode(i + 1, bench->data);
		assert_int_equal(probe_set(&bench->probe, H1, ATTR_SL2VL, 0, bench->data),
				 cases[i].status);
		assert_int_equal(sim_sl2vl(bench->sim, at(bench, "H1"), 0) == i + 1,
				 cases[i].applied);
		assert_int_equal(probe_wait(&bench->probe), PROBE_SILENCE);
	}
	assert_int_not_equal(sl2vl_decode(bench->data), G_N_ELEMENTS(cases));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_BENCH(a_timeout_is_a_bare_header_after_all_retries),
		ON_BENCH(sends_that_linux_refuses),
		ON_BENCH(sm_info_goes_to_the_program_that_claimed_it),
		ON_BENCH(packets_follow_tables_link_states_and_partitions),
		ON_BENCH(faults_do_what_they_say),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
