#include "history/store.h"

/* The rest of the limit is room for the next sweep, and for merging. */
static bool is_crowded(struct database *database)
{
	return database_used_bytes(database) > database->limits.max_bytes / 8 * 7;
}

/* Events may take a quarter of the file, and counters the rest. False if nothing is left to drop.
 */
static bool drop_oldest(struct database *database)
{
	bool counters_first = history_events_bytes(database) < database->limits.max_bytes / 4;

	return (counters_first && history_counters_expire(database, INT64_MAX)) ||
	       history_events_expire(database, 0, history_events_count(database) / 8 * 7) ||
	       history_counters_expire(database, INT64_MAX);
}

static void make_room(struct database *database, int64_t now_ms)
{
	int64_t before_ms = now_ms - database->limits.max_age_ms;

	history_events_expire(database, before_ms, HISTORY_EVENTS_MAX);
	while (history_counters_expire(database, before_ms))
		continue;
	history_ports_expire(database, before_ms);
	while (is_crowded(database) && drop_oldest(database))
		continue;
	/* The file shrinks only after its limit was lowered. Until then, free pages are reused. */
	if ((uint64_t)database_run(database,
				   "SELECT page_count * page_size FROM pragma_page_count,"
				   " pragma_page_size",
				   "") > database->limits.max_bytes)
		database_run(database, "PRAGMA incremental_vacuum", "");
}

/* Each merge is a transaction of its own, which keeps the journal small. */
static bool thin(struct database *database, int64_t now_ms, GError **error)
{
	for (bool merged = true; merged;) {
		database_begin(database, DATABASE_WRITE);
		merged = history_counters_thin(database, now_ms);
		if (!merged)
			make_room(database, now_ms);
		if (!database_end(database, error))
			return false;
	}
	return true;
}

static bool try_store(struct database *database, const GArray *events, const GArray *samples,
		      int64_t now_ms, GError **error)
{
	if (!thin(database, now_ms, error))
		return false;
	database_begin(database, DATABASE_WRITE);
	history_events_write(database, events);
	if (samples->len)
		history_counters_write(database, samples, now_ms);
	return database_end(database, error);
}

bool history_store(struct database *database, const GArray *events, const GArray *samples,
		   int64_t now_ms, GError **error)
{
	unsigned rebuilds = database->rebuilds;

	if (try_store(database, events, samples, now_ms, error))
		return true;
	if (database->rebuilds == rebuilds)
		return false;
	g_clear_error(error);
	return try_store(database, events, samples, now_ms, error);
}
