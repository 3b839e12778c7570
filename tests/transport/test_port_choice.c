#include "support/check.h"
#include "transport/umad_choice.h"

static const struct local_port machine[] = {
	{ "mlx5_0", 1, 0xa0, .link_up = true },
	{ "mlx5_1", 1, 0xa1, .infiniband = true, .sm_disabled = true, .link_up = true },
	{ "mlx5_2", 1, 0xa2, .infiniband = true },
	{ "mlx5_2", 2, 0xa3, .infiniband = true, .link_up = true },
	{ "mlx5_3", 1, 0xa4, .infiniband = true, .link_up = true },
	{ "smi0", 1, 0xa1, .infiniband = true, .link_up = true },
};

static struct port_choice choose(size_t count, uint64_t guid)
{
	struct port_choice choice = { 0 };

	assert_true(umad_choose_port(machine, count, guid, &choice, NULL));
	return choice;
}

static void expect_refusal(size_t count, uint64_t guid, const char *words)
{
	g_autoptr(GError) error = NULL;

	assert_false(umad_choose_port(machine, count, guid, &(struct port_choice){ 0 }, &error));
	assert_non_null(strstr(error->message, words));
}

TEST(the_first_usable_port_with_a_link_is_the_default)
{
	assert_int_equal(choose(5, 0).smi.guid, 0xa3);
	assert_int_equal(choose(5, 0).gsi.guid, 0xa3);
}

TEST(a_port_without_a_link_serves_if_it_is_asked_for_or_the_only_one)
{
	assert_int_equal(choose(5, 0xa2).smi.guid, 0xa2);
	assert_int_equal(choose(3, 0).smi.guid, 0xa2);
}

TEST(a_port_that_is_two_devices_uses_both)
{
	struct port_choice choice = choose(6, 0xa1);

	assert_string_equal(choice.smi.device, "smi0");
	assert_string_equal(choice.gsi.device, "mlx5_1");
}

TEST(a_refusal_says_what_there_is)
{
	expect_refusal(0, 0, "no RDMA device");
	expect_refusal(2, 0, "mlx5_0 port 1, 0x00000000000000a0 (Ethernet");
	expect_refusal(5, 0xa1, "0x00000000000000a1 (cannot host");
	expect_refusal(5, 0xff, "0x00000000000000a4 (usable)");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_first_usable_port_with_a_link_is_the_default),
		cmocka_unit_test(a_port_without_a_link_serves_if_it_is_asked_for_or_the_only_one),
		cmocka_unit_test(a_port_that_is_two_devices_uses_both),
		cmocka_unit_test(a_refusal_says_what_there_is),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
