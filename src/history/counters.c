#include "history/counters.h"

#include "history/cables.h"

/* A row's id is its period's, followed by the number of the row in the period. */
enum { CACHED_ROWS = 16, ROW_PORTS = 64, PERIOD_ROWS = HISTORY_PORTS_MAX / ROW_PORTS };

#define MINUTES(count) (INT64_C(60000) * (count))
#define HOURS(count) MINUTES(60 * (count))
#define DAYS(count) HOURS(24 * (count))

/* Oldest first. Each length divides the one before it. */
static const struct tier {
	int64_t age_ms, length_ms;
} tiers[] = {
	{ DAYS(14), DAYS(1) },	   { DAYS(3), HOURS(6) },	{ HOURS(12), HOURS(1) },
	{ HOURS(2), MINUTES(15) }, { MINUTES(10), MINUTES(1) },
};

struct period {
	int64_t id, start_ms, end_ms;
};

/* The samples of many ports, by id. A row that nothing was added to is NULL. */
struct sums {
	GPtrArray *rows; /* each of ROW_PORTS struct sample_amounts */
	bool only_faults;
};

static struct sample_amounts *sums_row(struct sums *sums, unsigned row)
{
	if (row >= sums->rows->len)
		g_ptr_array_set_size(sums->rows, (int)row + 1);
	if (!sums->rows->pdata[row])
		sums->rows->pdata[row] = g_new0(struct sample_amounts, ROW_PORTS);
	return sums->rows->pdata[row];
}

static void clear_sample(void *data)
{
	struct history_sample *sample = data;

	history_port_clear(&sample->port);
	history_port_clear(&sample->peer);
}

GArray *history_samples_new(void)
{
	GArray *samples = g_array_new(FALSE, FALSE, sizeof(struct history_sample));

	g_array_set_clear_func(samples, clear_sample);
	return samples;
}

static void write_period(struct database *database, const struct sums *sums, int64_t start_ms,
			 int64_t end_ms)
{
	g_autoptr(GByteArray) packed = g_byte_array_new();
	int64_t id = database_run(database, "SELECT max(id) FROM periods", "") % INT32_MAX + 1;

	for (unsigned row = 0; row < sums->rows->len; row++) {
		const struct sample_amounts *samples = sums->rows->pdata[row];

		if (!samples)
			continue;

		uint8_t *out = g_byte_array_set_size(packed, ROW_PORTS * SAMPLE_PACKED_MAX)->data;

		for (unsigned i = 0; i < ROW_PORTS; i++)
			out = sample_pack(&samples[i], out);
		g_byte_array_set_size(packed, out - packed->data);
		database_run(database, "INSERT INTO samples VALUES(?, ?)", "ib",
			     id * PERIOD_ROWS + row, packed);
	}
	database_run(database, "INSERT INTO periods VALUES(?, ?, ?)", "iii", id, start_ms, end_ms);
}

static void drop_period(struct database *database, int64_t id)
{
	database_run(database, "DELETE FROM samples WHERE id >= ?1 * ?2 AND id < (?1 + 1) * ?2",
		     "ii", id, (int64_t)PERIOD_ROWS);
	database_run(database, "DELETE FROM periods WHERE id = ?", "i", id);
}

void history_counters_write(struct database *database, const GArray *samples, int64_t now_ms)
{
	g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(g_free);
	struct sums sums = { rows };
	int64_t longest_ms = 1;

	for (unsigned i = 0; i < samples->len; i++) {
		const struct history_sample *sample =
			&g_array_index(samples, struct history_sample, i);
		uint32_t id = history_port_id(database, &sample->port, now_ms);
		uint64_t errors = sample_cable_errors(&sample->amounts);

		sample_add(&sums_row(&sums, id / ROW_PORTS)[id % ROW_PORTS], &sample->amounts);
		longest_ms = MAX(longest_ms, (int64_t)sample->amounts.of[AMOUNT_MS]);
		if (errors && sample->peer.guid)
			history_cables_add(database, id,
					   history_port_id(database, &sample->peer, now_ms), 0,
					   errors, now_ms);
	}

	int64_t last_end_ms = database_run(
		database, "SELECT max(end_ms) FROM periods WHERE end_ms < ?", "i", now_ms);

	write_period(database, &sums, MAX(now_ms - longest_ms, last_end_ms), now_ms);
}

static GArray *list_periods(struct database *database, struct history_window window)
{
	GArray *periods = g_array_new(FALSE, FALSE, sizeof(struct period));
	sqlite3_stmt *query = database_query(
		database,
		"SELECT id, start_ms, end_ms FROM periods WHERE end_ms > ? AND start_ms <= ? AND"
		" id BETWEEN 0 AND 1 << 31 AND start_ms BETWEEN 0 AND end_ms AND end_ms < 1 << 60"
		" ORDER BY end_ms",
		"ii", window.since_ms, window.until_ms);

	while (database_row(database, query)) {
		struct period period = { sqlite3_column_int64(query, 0),
					 sqlite3_column_int64(query, 1),
					 sqlite3_column_int64(query, 2) };

		g_array_append_val(periods, period);
	}
	return periods;
}

/* Adds the rows of a period from `first` to `last`, which `sums` numbers from `place`. */
static void add_rows(struct database *database, const struct period *period, unsigned first,
		     unsigned last, unsigned place, struct sums *sums)
{
	int64_t base = period->id * PERIOD_ROWS + first;
	sqlite3_stmt *query = database_query(
		database, "SELECT id - ?1, data FROM samples WHERE id BETWEEN ?1 AND ?1 + ?2", "ii",
		base, (int64_t)last - first);

	while (database_row(database, query)) {
		int64_t row = sqlite3_column_int64(query, 0);
		const uint8_t *in =
			row >= 0 && row <= last - first ? sqlite3_column_blob(query, 1) : NULL;
		const uint8_t *end = in ? in + sqlite3_column_bytes(query, 1) : NULL;
		struct sample_amounts *samples = in ? sums_row(sums, place + row) : NULL;

		for (unsigned i = 0; in && i < ROW_PORTS; i++)
			in = (sums->only_faults ? sample_unpack_faults
						: sample_unpack)(in, end, &samples[i]);
		if (!in || in != end)
			database_report_damage(database, "a row of counters is malformed");
	}
}

static void add_periods(struct database *database, const struct period *periods, unsigned count,
			struct sums *sums)
{
	int64_t last_id = database_run(database, "SELECT max(id) FROM ports", "");
	unsigned last = CLAMP(last_id, 0, HISTORY_PORTS_MAX - 1) / ROW_PORTS;

	/* A few rows at a time, whose sums then stay in the processor's cache. */
	for (unsigned first = 0; first <= last; first += CACHED_ROWS)
		for (unsigned i = 0; i < count; i++)
			add_rows(database, &periods[i], first, MIN(first + CACHED_ROWS - 1, last),
				 first, sums);
}

/* The end of the longer period that this one belongs in by now; 0 while it is too young. */
static int64_t merges_until(const struct period *period, int64_t now_ms)
{
	for (size_t i = 0; i < G_N_ELEMENTS(tiers); i++) {
		int64_t end_ms =
			((period->end_ms - 1) / tiers[i].length_ms + 1) * tiers[i].length_ms;

		if (end_ms <= now_ms - tiers[i].age_ms)
			return end_ms;
	}
	return 0;
}

static void merge(struct database *database, const struct period *periods, unsigned count)
{
	g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(g_free);
	struct sums sums = { rows };

	add_periods(database, periods, count, &sums);
	for (unsigned i = 0; i < count; i++)
		drop_period(database, periods[i].id);
	write_period(database, &sums, periods[0].start_ms, periods[count - 1].end_ms);
}

bool history_counters_thin(struct database *database, int64_t now_ms)
{
	g_autoptr(GArray) list = list_periods(database, (struct history_window){ 0, now_ms });
	const struct period *periods = (const void *)list->data;

	for (unsigned first = 0, count; first < list->len; first += count) {
		int64_t until_ms = merges_until(&periods[first], now_ms);

		for (count = 1; first + count < list->len; count++)
			if (periods[first + count].end_ms > until_ms)
				break;
		if (count > 1) {
			merge(database, &periods[first], count);
			return true;
		}
	}
	return false;
}

bool history_counters_expire(struct database *database, int64_t before_ms)
{
	int64_t id = database_run(
		database, "SELECT id FROM periods WHERE start_ms < ? ORDER BY start_ms LIMIT 1",
		"i", before_ms);

	drop_period(database, id);
	return id != 0;
}

GArray *history_counters_series(struct database *database, const struct history_port *port,
				struct history_window window)
{
	GArray *points = g_array_new(FALSE, FALSE, sizeof(struct history_point));
	g_autoptr(GArray) periods = list_periods(database, window);
	g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(g_free);
	struct sums sums = { rows };
	int64_t id = database_run(database, "SELECT id FROM ports WHERE guid = ? AND number = ?",
				  "ii", (int64_t)port->guid, (int64_t)port->number);

	for (unsigned i = 0; id > 0 && id < HISTORY_PORTS_MAX && i < periods->len; i++) {
		const struct period *period = &g_array_index(periods, struct period, i);
		struct sample_amounts *amounts = &sums_row(&sums, 0)[id % ROW_PORTS];

		*amounts = (struct sample_amounts){ 0 };
		add_rows(database, period, id / ROW_PORTS, id / ROW_PORTS, 0, &sums);
		if (amounts->of[AMOUNT_MS])
			g_array_append_vals(points,
					    &(struct history_point){ period->start_ms,
								     period->end_ms, *amounts },
					    1);
	}
	return points;
}

static GArray *sum_up(struct database *database, struct history_window window,
		      struct history_window *covered, bool only_faults)
{
	GArray *samples = history_samples_new();
	g_autoptr(GArray) list = list_periods(database, window);
	const struct period *periods = (const void *)list->data;
	g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(g_free);

	*covered = (struct history_window){ 0 };
	if (!list->len)
		return samples;
	*covered = (struct history_window){ periods[0].start_ms, periods[list->len - 1].end_ms };
	add_periods(database, periods, list->len, &(struct sums){ rows, only_faults });

	sqlite3_stmt *query = database_query(database, "SELECT id, guid, number FROM ports", "");

	while (database_row(database, query)) {
		uint64_t id = (uint64_t)sqlite3_column_int64(query, 0);
		const struct sample_amounts *row =
			id / ROW_PORTS < rows->len ? rows->pdata[id / ROW_PORTS] : NULL;

		if (!row || !row[id % ROW_PORTS].of[AMOUNT_MS])
			continue;

		struct history_sample sample = {
			.port = { .guid = (uint64_t)sqlite3_column_int64(query, 1),
				  .number = (uint8_t)sqlite3_column_int(query, 2) },
			.amounts = row[id % ROW_PORTS],
		};

		g_array_append_val(samples, sample);
	}
	return samples;
}

GArray *history_counters_totals(struct database *database, struct history_window window,
				struct history_window *covered)
{
	return sum_up(database, window, covered, false);
}

GArray *history_counters_faults(struct database *database, struct history_window window)
{
	return sum_up(database, window, &window, true);
}
