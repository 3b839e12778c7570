/* Times and tables as operators give them, and a drain that loses the manager's port. */
#include "base/csv.h"
#include "base/when.h"
#include "plan/offline.h"
#include "report/drain.h"
#include "support/check.h"

#define HOUR_MS INT64_C(3600000)
#define MIDNIGHT_MS INT64_C(1769817600000) /* of 2026-01-31, in UTC */

static void times_are_ages_or_local_moments(G_GNUC_UNUSED void **state)
{
	static const struct {
		const char *text;
		double hours;
	} good[] = {
		{ "now", 12 },
		{ "90m", 10.5 },
		{ " 1.5 Hours ago", 10.5 },
		{ "1w", -156 },
		{ "today", -2 },
		{ "Yesterday", -26 },
		{ "9:30", 7.5 },
		{ "2026-01-30", -26 },
		{ "2026-01-31 05:30", 3.5 },
		{ "2026-01-31T05:30Z", 5.5 },
		{ "2026-01-31T05:30:00.000+01:00", 4.5 },
	};
	static const char *const bad[] = { "",	    "5",	  "-2h",	"2 months",
					   "25:00", "01/02/2026", "2026-02-30", "\xff" };
	int64_t time_ms;

	g_setenv("TZ", "EET-2", TRUE);
	for (unsigned i = 0; i < G_N_ELEMENTS(good); i++) {
		assert_true(when_parse(good[i].text, MIDNIGHT_MS + 12 * HOUR_MS, &time_ms, NULL));
		assert_int_equal(time_ms, MIDNIGHT_MS + (int64_t)(good[i].hours * HOUR_MS));
	}
	for (unsigned i = 0; i < G_N_ELEMENTS(bad); i++)
		assert_false(when_parse(bad[i], MIDNIGHT_MS, &time_ms, NULL));
}

static void text_in_a_table_stays_text(G_GNUC_UNUSED void **state)
{
	static const char *const cells[] = { "=1+1", "007", "'x", "a \"b\";c", "@d", "MF0;e:f" };
	g_autoptr(GString) text = g_string_new(NULL);

	for (unsigned i = 0; i < G_N_ELEMENTS(cells); i++) {
		csv_append(text, cells[i]);
		g_string_append_c(text, ',');
	}
	assert_true(g_str_has_prefix(text->str, "\"'=1+1\",\"'007\",\"''x\",\"a \"\"b\"\";c\","));

	g_autoptr(GArray) rows = csv_parse("plan", text->str, NULL);

	for (unsigned i = 0; i < G_N_ELEMENTS(cells); i++)
		assert_string_equal(g_array_index(rows, struct csv_row, 0).cells[i], cells[i]);
}

static void a_drain_is_not_safe_once_the_managers_port_is_gone(G_GNUC_UNUSED void **state)
{
	struct topology *topology = topology_generate("fattree2 4", NULL);
	struct fabric *fabric = offline_fabric(topology, 0, NULL);
	g_autofree bool *none = g_new0(bool, fabric->port_count);
	g_autoptr(GArray) targets =
		names_find(fabric, (const char *[]){ "S4", NULL }, NAMING_STRICT, NULL);
	struct snapshot snapshot = { *fabric, .targets = targets, .drained = none, .held = none,
				     .in_service = none };

	snapshot.fabric.own_port = NO_INDEX;

	json_auto_t *result = report_drained(&snapshot);

	assert_true(snapshot.bad_news && !member_flag(result, "safe"));
	fabric_free(fabric);
	topology_free(topology);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(times_are_ages_or_local_moments),
		cmocka_unit_test(text_in_a_table_stays_text),
		cmocka_unit_test(a_drain_is_not_safe_once_the_managers_port_is_gone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
