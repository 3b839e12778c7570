#include "support/check.h"

#include "campaign/campaign.h"
#include "sm/sm.h"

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

TEST(seeds_that_once_failed_pass)
{
	static const uint64_t seeds[] = {
		1083, 6006, 9999, 56131, 58239, 60865, 63576, 64648, 72357
	};

	for (size_t i = 0; i < G_N_ELEMENTS(seeds); i++) {
		g_autofree char *failure =
			campaign_run(seeds[i], &(struct campaign_options){ 0 }).failure;

		if (failure)
			fail_msg("seed %" PRIu64 ": %s", seeds[i], failure);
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

TEST(without_any_one_rule_a_seed_fails)
{
	static const enum sm_rule rules[] = { RULE_REPROGRAM_RESET, RULE_REPEAT_FAILED_SEND,
					      RULE_DISTRUST_BAD_STATUS };

	for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
		g_autofree char *failure = NULL;

		for (uint64_t seed = 1; seed <= SEEDS && !failure; seed++)
			failure =
				campaign_run(seed, &(struct campaign_options){ rules[i] }).failure;
		assert_non_null(failure);
		print_message("without rule %d: %s\n", rules[i], failure);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_first_seeds_pass),
		cmocka_unit_test(seeds_that_once_failed_pass),
		cmocka_unit_test(a_seed_replays_exactly),
		cmocka_unit_test(without_any_one_rule_a_seed_fails),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
