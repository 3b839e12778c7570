#include "base/rng.h"
#include "plan/lids.h"
#include "support/check.h"
#include "wire/mad.h"

/* Plans one port that holds LID 5 and has LID 9 stored, while LID 1 is stored for an absent one. */
static unsigned plan_one(bool live, struct lid_rules rules)
{
	struct guid2lid *stored = guid2lid_parse("0x10 0x9 0x9\n0x20 0x1 0x1\n", NULL);
	struct lid_request request = { .guid = 0x10, .found = 5, .live = live };

	lids_plan(&request, 1, &rules, stored);
	assert_int_equal(guid2lid_find(stored, 0x10)->first, request.lid);
	guid2lid_free(stored);
	return request.lid;
}

TEST(a_lid_in_use_wins_over_a_stored_one_unless_the_file_is_honoured)
{
	assert_int_equal(plan_one(true, (struct lid_rules){ 100 }), 5);
	assert_int_equal(plan_one(false, (struct lid_rules){ 100 }), 9);
	assert_int_equal(plan_one(true, (struct lid_rules){ 100, .honor_stored = true }), 9);
	assert_int_equal(plan_one(true, (struct lid_rules){ 100, .ignore_former = true }), 1);
}

TEST(an_absent_ports_lid_is_given_away_last)
{
	assert_int_equal(plan_one(false, (struct lid_rules){ 4 }), 2);
	assert_int_equal(plan_one(false, (struct lid_rules){ 1 }), 1);
}

enum { PORTS = 40, TOP = 120 };

static void assert_valid(const struct lid_request *requests, const struct guid2lid *stored)
{
	bool taken[TOP + 1] = { false };

	for (const struct lid_request *request = requests; request < requests + PORTS; request++) {
		unsigned count = request->lid ? 1U << request->lmc : 0;

		assert_int_equal(request->lid % (1U << request->lmc), 0);
		for (unsigned lid = request->lid; lid < request->lid + count; lid++) {
			assert_true(lid <= TOP && !taken[lid]);
			taken[lid] = true;
		}
		if (count)
			assert_int_equal(guid2lid_find(stored, request->guid)->first, request->lid);
	}
}

TEST(random_plans_are_valid_and_stay_as_they_are)
{
	for (uint64_t seed = 1; seed <= 50; seed++) {
		struct guid2lid *stored = guid2lid_parse(NULL, NULL);
		struct lid_request requests[PORTS], again[PORTS];
		struct rng rng = { seed };

		for (unsigned i = 0; i < PORTS; i++)
			requests[i] =
				(struct lid_request){ i + 1, rng_below(&rng, 2 * TOP),
						      rng_below(&rng, 3), rng_below(&rng, 2) };
		lids_plan(requests, PORTS, &(struct lid_rules){ TOP }, stored);
		assert_valid(requests, stored);
		for (unsigned i = 0; i < PORTS; i++)
			again[i] = (struct lid_request){ i + 1, .lmc = requests[i].lmc };
		lids_plan(again, PORTS, &(struct lid_rules){ TOP }, stored);
		for (unsigned i = 0; i < PORTS; i++)
			assert_int_equal(again[i].lid, requests[i].lid);
		guid2lid_free(stored);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_lid_in_use_wins_over_a_stored_one_unless_the_file_is_honoured),
		cmocka_unit_test(an_absent_ports_lid_is_given_away_last),
		cmocka_unit_test(random_plans_are_valid_and_stay_as_they_are),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
