/* What counts as another way, when a drain or a failure is judged. */
#include "support/check.h"

#include "report/drain.h"
#include "report/inspection.h"
#include "support/scenario.h"

/* The leaf S3 has two hosts, and uplinks on its ports 3 and 4. */
static struct snapshot *look_at_uplink(const struct scenario *scenario, uint32_t *uplink)
{
	const struct sm *sm = scenario_master(scenario)->sm;
	GArray *targets =
		names_find(sm_fabric(sm), (const char *[]){ "S3:3", NULL }, NAMING_STRICT, NULL);

	*uplink = g_array_index(targets, struct target, 0).port;
	return snapshot_new(sm, targets, 0);
}

static size_t hosts_cut_off(struct snapshot *snapshot)
{
	json_auto_t *cost = report_drain_cost(snapshot);

	return json_array_size(json_object_get(cost, "cut_off"));
}

static bool is_drained_for_errors(const struct snapshot *snapshot, uint32_t port)
{
	g_autoptr(GArray) bad = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autoptr(GArray) findings = finding_list_new();
	struct inspection inspection = { g_array_append_val(bad, port), findings };

	inspect(snapshot, &inspection);
	return inspection.link_to_drain == port;
}

TEST(a_link_that_is_stuck_in_init_is_no_other_way)
{
	struct scenario *scenario = scenario_new("fattree2 4");
	uint32_t uplink;

	scenario_start(scenario, NULL, "auto_drain_budget 50\n", NULL);
	assert_settles(scenario);

	struct snapshot *snapshot = look_at_uplink(scenario, &uplink);

	assert_int_equal(hosts_cut_off(snapshot), 0);
	assert_true(is_drained_for_errors(snapshot, uplink));
	snapshot->fabric.ports[uplink + 1].info.state = LINK_INIT;
	assert_int_equal(hosts_cut_off(snapshot), 2);
	assert_false(is_drained_for_errors(snapshot, uplink));
	snapshot_free(snapshot);
	scenario_free(scenario);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_link_that_is_stuck_in_init_is_no_other_way),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
