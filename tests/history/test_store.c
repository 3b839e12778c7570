/* The history's file: what goes in comes out, within its limits, whatever happens to the disk. */
#include "support/check.h"

#include <glib/gstdio.h>
#include <math.h>
#include <signal.h>
#include <sys/resource.h>

#include "base/rng.h"
#include "history/cables.h"
#include "history/store.h"

#define HOUR_MS INT64_C(3600000)
#define DAY_MS (24 * HOUR_MS)
#define START_MS (20000 * DAY_MS)
#define ALWAYS ((struct history_window){ 0, INT64_MAX })

static const struct history_limits roomy = { 64 << 20, 90 * DAY_MS };

struct rig {
	char *folder, *path;
	struct database *database;
};

static int set_up(void **state)
{
	struct rig *rig = *state = g_new0(struct rig, 1);

	rig->folder = g_dir_make_tmp("weft-history-XXXXXX", NULL);
	rig->path = g_build_filename(rig->folder, HISTORY_FILE, NULL);
	rig->database = database_new(rig->path, roomy, false);
	return 0;
}

static int tear_down(void **state)
{
	struct rig *rig = *state;
	g_autofree char *aside = g_strconcat(rig->path, ".damaged", NULL);

	database_free(rig->database);
	g_unlink(rig->path);
	g_unlink(aside);
	assert_int_equal(g_rmdir(rig->folder), 0);
	g_free(rig->path);
	g_free(rig->folder);
	g_free(rig);
	return 0;
}

static void reopen(struct rig *rig, struct history_limits limits)
{
	database_free(rig->database);
	rig->database = database_new(rig->path, limits, false);
}

static struct history_port port_of(uint64_t guid, unsigned number)
{
	g_autofree char *name = g_strdup_printf("node%" PRIu64 " it's \"mlx5\"", guid & 0xffff);

	return (struct history_port){ guid, g_ref_string_new(name), number };
}

/* About the cable from port 1 of node `guid` to port 2 of the next. */
static void add_event(GArray *events, enum history_kind kind, uint64_t guid, int64_t time_ms)
{
	struct history_port ends[] = { port_of(guid, 1), port_of(guid + 1, 2) };
	struct history_event event = { .time_ms = time_ms,
				       .kind = kind,
				       .text = g_strdup("'); DROP TABLE events; --"),
				       .ports = history_ports_new() };

	g_array_append_vals(event.ports, ends, 2);
	g_array_append_val(events, event);
}

static bool store_event(struct database *database, enum history_kind kind, uint64_t guid,
			int64_t time_ms, GError **error)
{
	g_autoptr(GArray) events = history_events_new(), samples = history_samples_new();

	add_event(events, kind, guid, time_ms);
	return history_store(database, events, samples, time_ms, error);
}

/* Each port sends 1,000 bytes a millisecond, and port 1 of node 1 has one error a sweep. */
static bool store_sweep(struct database *database, unsigned ports, int64_t length_ms,
			int64_t now_ms, GError **error)
{
	g_autoptr(GArray) events = history_events_new(), samples = history_samples_new();

	for (unsigned i = 0; i < ports; i++) {
		struct history_sample sample = { port_of(1 + i, 1), port_of(2 + i, 2) };

		sample.amounts.of[AMOUNT_MS] = length_ms;
		sample.amounts.of[AMOUNT_TRANSMIT_BYTES] = 1000 * length_ms;
		sample.amounts.of[AMOUNT_ERRORS + COUNTER_SYMBOL_ERRORS] = i == 0;
		g_array_append_val(samples, sample);
	}
	return history_store(database, events, samples, now_ms, error);
}

static GArray *find(struct database *database, struct history_filter filter)
{
	bool more;

	filter.limit = filter.limit ? filter.limit : 100000;
	database_begin(database, DATABASE_READ);

	GArray *events = history_events_read(database, &filter, &more);

	assert_true(database_end(database, NULL));
	return events;
}

static unsigned count(struct database *database, struct history_filter filter)
{
	g_autoptr(GArray) events = find(database, filter);

	return events->len;
}

static GArray *first_series(struct database *database)
{
	database_begin(database, DATABASE_READ);

	GArray *points =
		history_counters_series(database, &(struct history_port){ 1, NULL, 1 }, ALWAYS);

	assert_true(database_end(database, NULL));
	return points;
}

static int64_t file_size(const char *path)
{
	GStatBuf status;

	assert_int_equal(g_stat(path, &status), 0);
	return status.st_size;
}

TEST(packing_keeps_errors_exact_and_the_rest_to_three_digits)
{
	struct rng rng = { 1 };

	for (unsigned round = 0; round < 20000; round++) {
		struct sample_amounts sample, back = { 0 };
		uint8_t packed[SAMPLE_PACKED_MAX];

		for (unsigned i = 0; i < AMOUNTS; i++)
			sample.of[i] = rng_next(&rng) >> 2 >> rng_below(&rng, 64);

		const uint8_t *end = sample_pack(&sample, packed);

		assert_ptr_equal(sample_unpack(packed, end, &back), end);
		for (unsigned i = 0; i < AMOUNTS_ROUGH; i++)
			assert_true(fabs((double)back.of[i] - (double)sample.of[i]) <=
				    (double)sample.of[i] / 2000);
		for (unsigned i = AMOUNTS_ROUGH; i < AMOUNTS; i++)
			assert_int_equal(back.of[i], sample.of[i]);
		assert_null(sample_unpack(packed, end - 1, &back));
	}
}

static void events_are_found_by_time_port_and_kind_after_a_restart(void **state)
{
	struct rig *rig = *state;
	g_autoptr(GArray) ports = history_ports_new();
	uint64_t high = UINT64_C(0xfc6a1c0300000005);

	for (unsigned i = 0; i < 10; i++)
		assert_true(store_event(rig->database, i % 2 ? HISTORY_LINK_UP : HISTORY_LINK_DOWN,
					i < 6 ? high : 100, START_MS + i * HOUR_MS, NULL));
	reopen(rig, roomy);
	assert_int_equal(count(rig->database, (struct history_filter){ ALWAYS }), 10);
	assert_int_equal(
		count(rig->database, (struct history_filter){ { START_MS + 2 * HOUR_MS,
								START_MS + 4 * HOUR_MS } }),
		3);
	assert_int_equal(
		count(rig->database,
		      (struct history_filter){ ALWAYS, .kinds = (char *[]){ "link", NULL } }),
		0);

	database_begin(rig->database, DATABASE_READ);
	history_ports_named(rig->database, "NODE5", ports);
	history_ports_named(rig->database, "node", ports);

	g_autoptr(GArray) cables = history_cables_read(rig->database);

	assert_true(database_end(rig->database, NULL));
	assert_int_equal(ports->len, 1);
	assert_int_equal(cables->len, 2);
	assert_int_equal(g_array_index(cables, struct history_cable, 0).falls, 3);

	g_autoptr(GArray) found = find(
		rig->database, (struct history_filter){ ALWAYS, .ports = ports, .limit = 2,
							.kinds = (char *[]){ "link_up", NULL } });
	const struct history_event *events = (const void *)found->data;

	assert_int_equal(found->len, 2);
	assert_int_equal(events[0].time_ms, START_MS + 3 * HOUR_MS);
	assert_int_equal(events[1].time_ms, START_MS + 5 * HOUR_MS);
	assert_string_equal(events[1].text, "'); DROP TABLE events; --");
	assert_int_equal(g_array_index(events[1].ports, struct history_port, 1).guid, high + 1);
	g_array_index(ports, struct history_port, 0).number = 7;
	assert_int_equal(count(rig->database, (struct history_filter){ ALWAYS, .ports = ports }),
			 0);
}

TEST(thinning_loses_detail_but_no_error_and_no_time)
{
	enum { SWEEPS = 16 * 24 * 6, SWEEP_MS = 600000 };
	struct database *database = database_new(NULL, roomy, false);
	int64_t now_ms = START_MS, reached_ms = START_MS;
	struct sample_amounts sum = { 0 };

	for (unsigned i = 0; i < SWEEPS; i++)
		assert_true(store_sweep(database, 3, SWEEP_MS, now_ms += SWEEP_MS, NULL));

	g_autoptr(GArray) points = first_series(database);

	assert_in_range(points->len, 150, 200);
	for (unsigned i = 0; i < points->len; i++) {
		const struct history_point *point = &g_array_index(points, struct history_point, i);
		int64_t age_ms = now_ms - point->end_ms;

		assert_int_equal(point->start_ms, reached_ms);
		assert_true(point->end_ms - point->start_ms <= MAX(SWEEP_MS, age_ms / 6));
		reached_ms = point->end_ms;
		sample_add(&sum, &point->amounts);
	}
	assert_int_equal(reached_ms, now_ms);
	assert_int_equal(sum.of[AMOUNT_ERRORS + COUNTER_SYMBOL_ERRORS], SWEEPS);
	assert_true(fabs((double)sum.of[AMOUNT_TRANSMIT_BYTES] / (1000.0 * SWEEP_MS * SWEEPS) - 1) <
		    0.003);
	database_free(database);
}

TEST(what_is_too_old_goes_with_its_nodes)
{
	struct database *database =
		database_new(NULL, (struct history_limits){ roomy.max_bytes, 3 * DAY_MS }, false);
	g_autoptr(GArray) ports = history_ports_new();

	assert_true(store_event(database, HISTORY_LINK_DOWN, 500, START_MS, NULL));
	for (int day = 1; day <= 6; day++) {
		assert_true(store_sweep(database, 1, HOUR_MS, START_MS + day * DAY_MS, NULL));
		assert_true(
			store_event(database, HISTORY_LINK_UP, 1, START_MS + day * DAY_MS, NULL));
	}

	g_autoptr(GArray) points = first_series(database);

	assert_int_equal(points->len, 3);
	assert_int_equal(count(database, (struct history_filter){ ALWAYS }), 4);
	database_begin(database, DATABASE_READ);
	history_ports_named(database, "node500", ports);

	g_autoptr(GArray) cables = history_cables_read(database);

	assert_true(database_end(database, NULL));
	assert_int_equal(ports->len, 0);
	assert_int_equal(cables->len, 1);
	assert_int_equal(g_array_index(cables, struct history_cable, 0).errors, 6);
	database_free(database);
}

static void the_file_stays_within_its_size_and_keeps_the_newest(void **state)
{
	struct rig *rig = *state;
	int64_t now_ms = START_MS;

	for (uint64_t limit = 2 << 20; limit >= 1 << 20; limit /= 2) {
		reopen(rig, (struct history_limits){ limit, roomy.max_age_ms });
		for (unsigned round = 0; round < 40; round++) {
			g_autoptr(GArray) events = history_events_new();
			g_autoptr(GArray) none = history_samples_new();

			for (unsigned i = 0; i < 400; i++)
				add_event(events, HISTORY_LINK_UP, i, now_ms);
			assert_true(history_store(rig->database, events, none, now_ms, NULL));
			assert_true(
				store_sweep(rig->database, 3000, DAY_MS, now_ms += DAY_MS, NULL));
			assert_true(file_size(rig->path) <= (int64_t)limit);
		}

		g_autoptr(GArray) points = first_series(rig->database);

		assert_true(file_size(rig->path) > (int64_t)limit / 2);
		assert_true(points->len > 5);
		assert_int_equal(
			g_array_index(points, struct history_point, points->len - 1).end_ms,
			now_ms);
		assert_in_range(count(rig->database, (struct history_filter){ ALWAYS }), 400,
				15000);
	}
}

static void a_full_disk_loses_nothing_that_was_stored(void **state)
{
	struct rig *rig = *state;
	g_autoptr(GError) error = NULL;
	struct rlimit usual;

	assert_true(store_event(rig->database, HISTORY_LINK_DOWN, 1, START_MS, NULL));
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &usual);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ file_size(rig->path), usual.rlim_max });

	bool stored = store_sweep(rig->database, 5000, HOUR_MS, START_MS + HOUR_MS, &error);

	setrlimit(RLIMIT_FSIZE, &usual);
	assert_false(stored);
	assert_non_null(strstr(error->message, rig->path));
	assert_true(store_sweep(rig->database, 5000, HOUR_MS, START_MS + 2 * HOUR_MS, NULL));

	g_autoptr(GArray) points = first_series(rig->database);

	assert_int_equal(points->len, 1);
	assert_int_equal(count(rig->database, (struct history_filter){ ALWAYS }), 1);
	assert_int_equal(rig->database->rebuilds, 0);
}

static void a_damaged_file_is_moved_aside(void **state)
{
	struct rig *rig = *state;
	g_autofree char *aside = g_strconcat(rig->path, ".damaged", NULL);

	for (size_t spared = 0; spared <= 8192; spared += 8192) {
		g_autofree char *bytes = NULL;
		size_t size;

		assert_true(store_event(rig->database, HISTORY_LINK_DOWN, 1, START_MS, NULL));
		reopen(rig, roomy);
		assert_true(g_file_get_contents(rig->path, &bytes, &size, NULL));
		memset(bytes + spared, 'x', size - spared);
		assert_true(g_file_set_contents(rig->path, bytes, size, NULL));
		assert_true(store_event(rig->database, HISTORY_LINK_UP, 1, START_MS, NULL));
		assert_int_equal(rig->database->rebuilds, 1);
		assert_int_equal(count(rig->database, (struct history_filter){ ALWAYS }), 1);
		assert_int_equal(file_size(aside), size);
	}
}

static void a_later_versions_file_is_left_alone(void **state)
{
	struct rig *rig = *state;
	g_autoptr(GError) error = NULL;
	g_autofree char *before = NULL, *after = NULL;
	size_t size;

	database_begin(rig->database, DATABASE_WRITE);
	database_run(rig->database, "PRAGMA user_version = 2", "");
	assert_true(database_end(rig->database, NULL));
	reopen(rig, roomy);
	assert_true(g_file_get_contents(rig->path, &before, &size, NULL));
	assert_false(store_event(rig->database, HISTORY_LINK_UP, 1, START_MS, &error));
	assert_non_null(strstr(error->message, "a later version"));
	assert_true(g_file_get_contents(rig->path, &after, NULL, NULL));
	assert_memory_equal(before, after, size);
}

#define ON_DISK(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(packing_keeps_errors_exact_and_the_rest_to_three_digits),
		ON_DISK(events_are_found_by_time_port_and_kind_after_a_restart),
		cmocka_unit_test(thinning_loses_detail_but_no_error_and_no_time),
		cmocka_unit_test(what_is_too_old_goes_with_its_nodes),
		ON_DISK(the_file_stays_within_its_size_and_keeps_the_newest),
		ON_DISK(a_full_disk_loses_nothing_that_was_stored),
		ON_DISK(a_damaged_file_is_moved_aside),
		ON_DISK(a_later_versions_file_is_left_alone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
