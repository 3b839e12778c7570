/* What Linux and its drivers do that a manager has to live with, and devices that ignore a Set. */
#include "sim/bench.h"

#include "wire/sa_records.h"

#include <errno.h>

/* H0 asks H1 for a table under this TID, and H1 answers by RMPP. */
static int ask_table(struct bench *bench, struct probe *server, uint32_t tid)
{
	struct sa_header header = { .base_version = MAD_BASE_VERSION,
				    .mgmt_class = MAD_CLASS_SA,
				    .method = MAD_GET_TABLE,
				    .tid = tid };
	uint8_t mad[MAD_SIZE] = { 0 };

	sa_header_encode(&header, mad);
	assert_int_equal(
		probe_send(&bench->probe, &(struct mad_address){ 2, 1 }, mad, MAD_SIZE, 100, 0), 0);
	assert_int_equal(probe_wait(server), 0);
	sa_header_decode(&header, server->last.mad);
	header.method |= MAD_RESPONSE;
	header.rmpp_flags = 1;
	sa_header_encode(&header, mad);
	assert_int_equal(probe_send(server, &server->last.address, mad, SA_HEADER_SIZE, 0, 0), 0);
	return probe_wait(&bench->probe);
}

BENCH_TEST(an_rmpp_reply_that_repeats_a_tid_within_ten_seconds_is_dropped)
{
	struct probe server;

	bench_bring_up(bench);
	probe_attach(&server, bench->sim, "H1");
	sim_listen(server.client, MAD_CLASS_SA, BIT(MAD_GET_TABLE));
	assert_int_equal(ask_table(bench, &server, 1), 0);
	assert_int_equal(ask_table(bench, &server, 2), 0);
	sim_run_until(bench->sim, MS(9800));
	assert_int_equal(ask_table(bench, &server, 1), PROBE_TIMED_OUT);
	sim_run_until(bench->sim, MS(10100));
	assert_int_equal(ask_table(bench, &server, 1), 0);
	probe_detach(&server);
}

BENCH_TEST(a_driver_may_fail_the_send_of_a_local_smp_with_a_wrong_key)
{
	info_at(bench, "H0")->m_key = 0x11;
	info_at(bench, "H0")->m_key_protection = 2;
	assert_int_equal(probe_get(&bench->probe, H0, ATTR_NODE_INFO, 0, bench->data),
			 PROBE_TIMED_OUT);
	node_at(bench, "H0")->quirks = SIM_DRIVER_CHECKS_KEY;
	assert_int_equal(probe_get(&bench->probe, H0, ATTR_NODE_INFO, 0, bench->data),
			 PROBE_NOT_SENT);
	assert_int_equal(probe_get(&bench->probe, S0, ATTR_NODE_INFO, 0, bench->data), 0);
	bench->probe.m_key = 0x11;
	assert_int_equal(probe_get(&bench->probe, H0, ATTR_NODE_INFO, 0, bench->data), 0);
}

BENCH_TEST(a_client_whose_adapter_is_removed_hears_nothing_and_cannot_send)
{
	struct smp smp = probe_smp(&bench->probe, S1, MAD_GET, ATTR_NODE_INFO, 0);
	struct mad_address directed = { LID_PERMISSIVE };
	uint8_t mad[MAD_SIZE] = { 0 };

	smp_encode(&smp, mad);
	assert_int_equal(probe_send(&bench->probe, &directed, mad, MAD_SIZE, 100, 3), 0);
	sim_remove_clients(bench->sim, at(bench, "H0"));
	assert_int_equal(probe_wait(&bench->probe), PROBE_SILENCE);
	assert_int_equal(probe_send(&bench->probe, &directed, mad, MAD_SIZE, 100, 3), EIO);
}

BENCH_TEST(a_device_may_accept_a_table_and_keep_the_old_one)
{
	static const struct {
		enum sim_quirk quirk;
		uint16_t attribute;
		uint32_t modifier;
	} cases[] = { { SIM_IGNORES_SL2VL, ATTR_SL2VL, 0x102 },
		      { SIM_IGNORES_VLARB, ATTR_VL_ARBITRATION, 0x10002 },
		      { SIM_IGNORES_MFT, ATTR_MFT, 0 } };

	for (unsigned i = 0; i < 2 * G_N_ELEMENTS(cases); i++) {
		node_at(bench, "S0")->quirks = i % 2 ? 0 : cases[i / 2].quirk;
		memset(bench->data, 1, SMP_DATA_SIZE);
		assert_int_equal(probe_set(&bench->probe, S0, cases[i / 2].attribute,
					   cases[i / 2].modifier, bench->data),
				 0);
		assert_int_equal(bench->data[1], i % 2);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_BENCH(an_rmpp_reply_that_repeats_a_tid_within_ten_seconds_is_dropped),
		ON_BENCH(a_driver_may_fail_the_send_of_a_local_smp_with_a_wrong_key),
		ON_BENCH(a_client_whose_adapter_is_removed_hears_nothing_and_cannot_send),
		ON_BENCH(a_device_may_accept_a_table_and_keep_the_old_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
