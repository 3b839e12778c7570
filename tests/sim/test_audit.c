/* The audit that judges the managers can itself fail. */
#include "sim/bench.h"
#include "support/audit.h"

static void assert_audit(struct bench *bench, const char *expected)
{
	g_autofree char *complaint = audit_all(&(struct audit){ bench->sim, at(bench, "H0") });

	if (expected ? !complaint || !strstr(complaint, expected) : complaint != NULL)
		fail_msg("the audit says: %s", complaint ? complaint : "nothing");
}

BENCH_TEST(ports_and_addresses)
{
	assert_audit(bench, "has no LID");
	bench_bring_up(bench);
	assert_audit(bench, NULL);
	info_at(bench, "H2")->lid = 2;
	assert_audit(bench, "shares LID 2");
	command(bench, "cut H2");
	assert_audit(bench, NULL);
	command(bench, "reset S0:2");
	assert_audit(bench, "not Active");
}

BENCH_TEST(dead_ends_and_circles)
{
	bench_bring_up(bench);
	node_at(bench, "S1")->lft[3] = LFT_DROP;
	assert_audit(bench, "cannot reach LID 3");
	node_at(bench, "S1")->lft[3] = 2;
	node_at(bench, "S0")->lft[3] = 2;
	assert_audit(bench, "forwarding loop for LID 3");
}

BENCH_TEST(a_credit_loop_and_the_lane_that_breaks_it)
{
	bench_bring_up(bench);
	node_at(bench, "S0")->lft[3] = 2;
	node_at(bench, "S1")->lft[1] = 3;
	assert_audit(bench, NULL);
	node_at(bench, "S2")->lft[2] = 3;
	assert_audit(bench, "credit loop on VL 0");

	sl2vl_encode(sl2vl_with_vl(0, 0, 1), bench->data);
	assert_int_equal(probe_set(&bench->probe, S0, ATTR_SL2VL, 0x0302, bench->data), 0);
	assert_audit(bench, "a VL that it does not run");
	info_at(bench, "S0:2")->operational_vls = info_at(bench, "S1:2")->operational_vls = 2;
	assert_audit(bench, NULL);
}

static void set_group(struct bench *bench, const char *path, uint16_t ports)
{
	word_block_encode((uint16_t[MFT_BLOCK_LIDS]){ ports }, bench->data);
	assert_int_equal(probe_set(&bench->probe, path, ATTR_MFT, 0, bench->data), 0);
}

BENCH_TEST(multicast_counts_too)
{
	bench_bring_up(bench);
	set_group(bench, S1, BIT(1) | BIT(2));
	set_group(bench, S0, BIT(2) | BIT(3));
	set_group(bench, "\1\3", BIT(1) | BIT(3));
	assert_audit(bench, NULL);

	g_autoptr(GArray) receivers =
		audit_multicast_receivers(bench->sim, at(bench, "H2"), LID_MULTICAST_MIN);

	assert_int_equal(receivers->len, 1);
	assert_int_equal(g_array_index(receivers, uint32_t, 0), at(bench, "H1"));
	node_at(bench, "S0")->lft[3] = 2;
	node_at(bench, "S1")->lft[1] = 3;
	assert_audit(bench, "credit loop");
	set_group(bench, S1, BIT(2) | BIT(3));
	set_group(bench, "\1\3", BIT(2) | BIT(3));
	assert_audit(bench, "twice");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_BENCH(ports_and_addresses),
		ON_BENCH(dead_ends_and_circles),
		ON_BENCH(a_credit_loop_and_the_lane_that_breaks_it),
		ON_BENCH(multicast_counts_too),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
