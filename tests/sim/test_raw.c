/* Hosts that send datagrams as they are on the cable, as a real kernel does. */
#include "sim/bench.h"
#include "sim/raw.h"

enum { SOME_QP = 0x48, MULTICAST_QP = 0xffffff };

struct host {
	struct sim_raw *raw;
	unsigned received;
	uint16_t from_lid;
	char text[8];
};

static void receive(void *context, const struct sim_datagram *datagram)
{
	struct host *host = context;

	host->received++;
	host->from_lid = datagram->remote.lid;
	memcpy(host->text, datagram->data, MIN(datagram->length, sizeof(host->text)));
}

static void attach(struct bench *bench, struct host hosts[3])
{
	static const char *const names[] = { "H0", "H1", "H2" };

	bench_bring_up(bench);
	for (unsigned i = 0; i < 3; i++) {
		hosts[i] = (struct host){ 0 };
		hosts[i].raw =
			sim_raw_attach(bench->sim, at(bench, names[i]), 0, receive, hosts + i);
	}
}

static void detach(struct host hosts[3])
{
	for (unsigned i = 0; i < 3; i++)
		sim_raw_detach(hosts[i].raw);
}

static void say_hello(struct bench *bench, struct host *host, struct mad_address to)
{
	sim_raw_send(host->raw, &(struct sim_datagram){ .remote = to,
							.own_qp = SOME_QP,
							.length = sizeof("hello"),
							.data = (const uint8_t *)"hello" });
	sim_run_until(bench->sim, sim_now(bench->sim) + MS(1));
}

static void set_words(struct bench *bench, const char *path, uint16_t attribute, uint16_t first)
{
	word_block_encode((uint16_t[MFT_BLOCK_LIDS]){ first }, bench->data);
	assert_int_equal(probe_set(&bench->probe, path, attribute, 0, bench->data), 0);
}

BENCH_TEST(a_datagram_needs_a_route_and_a_shared_key)
{
	const struct mad_address to_h2 = { .lid = 3, .qp = SOME_QP };
	struct host hosts[3];

	attach(bench, hosts);
	assert_null(sim_raw_attach(bench->sim, at(bench, "H1"), 0, receive, NULL));
	say_hello(bench, &hosts[1], to_h2);
	assert_int_equal(hosts[2].received, 1);
	assert_int_equal(hosts[2].from_lid, 2);
	assert_string_equal(hosts[2].text, "hello");

	set_words(bench, H1, ATTR_PKEY_TABLE, 0x8010);
	say_hello(bench, &hosts[1], to_h2);
	say_hello(bench, &hosts[0], (struct mad_address){ .lid = 99, .qp = SOME_QP });
	assert_int_equal(hosts[0].received + hosts[1].received + hosts[2].received, 1);
	detach(hosts);
}

BENCH_TEST(a_multicast_packet_follows_the_tables_and_a_loop_is_reported)
{
	const struct mad_address group = { LID_MULTICAST_MIN, MULTICAST_QP, .has_grh = true };
	struct host hosts[3];

	attach(bench, hosts);
	set_words(bench, S0, ATTR_MFT, BIT(1) | BIT(2));
	set_words(bench, S1, ATTR_MFT, BIT(1) | BIT(2));
	say_hello(bench, &hosts[0], group);
	assert_int_equal(hosts[1].received, 1);
	assert_int_equal(hosts[0].received + hosts[2].received, 0);
	assert_int_equal(sim_stats(bench->sim)->refused, 0);

	set_words(bench, S1, ATTR_MFT, BIT(1) | BIT(2) | BIT(3));
	set_words(bench, "\1\3", ATTR_MFT, BIT(2) | BIT(3));
	say_hello(bench, &hosts[0], group);
	assert_non_null(strstr(sim_stats(bench->sim)->last_refusal, "twice"));
	detach(hosts);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_BENCH(a_datagram_needs_a_route_and_a_shared_key),
		ON_BENCH(a_multicast_packet_follows_the_tables_and_a_loop_is_reported),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
