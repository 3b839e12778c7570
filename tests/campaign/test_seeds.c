#include "support/check.h"

#include "campaign/campaign.h"
#include "wire/attributes.h"

enum { SEEDS = 200 };

TEST(the_first_seeds_pass)
{
	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		g_autofree char *failure =
			campaign_run(seed, &(struct campaign_options){ 0 }).failure;

		if (failure)
			fail_msg("seed %" PRIu64 ": %s", seed, failure);
	}
}

TEST(a_seed_replays_exactly)
{
	for (uint64_t seed = 1; seed <= 5; seed++) {
		struct campaign_result first = campaign_run(seed, &(struct campaign_options){ 0 });
		struct campaign_result again = campaign_run(seed, &(struct campaign_options){ 0 });

		assert_true(first.writes > 0 && first.digest == again.digest);
	}
}

static void assert_found_out(struct campaign_options options, const char *complaint)
{
	for (uint64_t seed = 1; seed <= 5 * (uint64_t)SEEDS; seed++) {
		g_autofree char *failure = campaign_run(seed, &options).failure;

		if (failure && strstr(failure, complaint))
			return;
	}
	fail_msg("no seed failed with '%s'", complaint);
}

TEST(a_hidden_reset_is_found_out)
{
	assert_found_out((struct campaign_options){ SABOTAGE_HIDE_RESETS }, "not Active");
}

TEST(a_forged_status_is_found_out)
{
	assert_found_out((struct campaign_options){ SABOTAGE_FORGE_STATUS }, "");
}

TEST(a_swallowed_set_of_any_table_is_found_out)
{
	static const struct {
		uint16_t attribute;
		const char *complaint;
	} cases[] = {
		{ ATTR_LFT, "cannot reach LID" },
		{ ATTR_LFT, "forwarding loop" },
		{ ATTR_SL2VL, "credit loop" },
		{ ATTR_SL2VL, "wrong SL2VL" },
		{ ATTR_VL_ARBITRATION, "wrong VLArb" },
		{ ATTR_PKEY_TABLE, "never granted" },
		{ ATTR_MFT, "MLID" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_found_out(
			(struct campaign_options){ SABOTAGE_SWALLOW_SETS, cases[i].attribute },
			cases[i].complaint);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_first_seeds_pass),
		cmocka_unit_test(a_seed_replays_exactly),
		cmocka_unit_test(a_hidden_reset_is_found_out),
		cmocka_unit_test(a_forged_status_is_found_out),
		cmocka_unit_test(a_swallowed_set_of_any_table_is_found_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
