#include "history/events.h"

#include "history/cables.h"

const char *const history_kind_names[HISTORY_KINDS] = {
	[HISTORY_STARTED] = "started",
	[HISTORY_STOPPED] = "stopped",
	[HISTORY_ROLE] = "role",
	[HISTORY_SUBNET_UP] = "subnet_up",
	[HISTORY_SWITCH_LOST] = "switch_lost",
	[HISTORY_SWITCH_ARRIVED] = "switch_arrived",
	[HISTORY_SWITCH_RESET] = "switch_reset",
	[HISTORY_HOST_LOST] = "host_lost",
	[HISTORY_HOST_ARRIVED] = "host_arrived",
	[HISTORY_LINK_DOWN] = "link_down",
	[HISTORY_LINK_UP] = "link_up",
	[HISTORY_FINDING_OPENED] = "finding_opened",
	[HISTORY_FINDING_CLOSED] = "finding_closed",
	[HISTORY_DRAIN] = "drain",
	[HISTORY_UNDRAIN] = "undrain",
	[HISTORY_FORGET] = "forget",
	[HISTORY_COMMAND] = "command",
	[HISTORY_GAP] = "gap",
};

static void clear_event(void *data)
{
	struct history_event *event = data;

	g_free(event->finding);
	g_free(event->who);
	g_free(event->text);
	g_array_unref(event->ports);
}

GArray *history_events_new(void)
{
	GArray *events = g_array_new(FALSE, FALSE, sizeof(struct history_event));

	g_array_set_clear_func(events, clear_event);
	return events;
}

static void write_event(struct database *database, const struct history_event *event)
{
	bool one_cable = event->kind == HISTORY_LINK_DOWN || event->kind == HISTORY_HOST_LOST;
	bool fell = one_cable || event->kind == HISTORY_SWITCH_LOST;
	uint32_t ends[2] = { 0 };

	database_run(database, "INSERT INTO events VALUES(NULL, ?, ?, ?, ?, ?, ?)", "ittitt",
		     event->time_ms, history_kind_names[event->kind], event->finding,
		     (int64_t)event->severity, event->who, event->text);

	int64_t id = database_run(database, "SELECT last_insert_rowid()", "");

	for (unsigned i = 0; i < event->ports->len; i++) {
		const struct history_port *port =
			&g_array_index(event->ports, struct history_port, i);
		uint32_t port_id = history_port_id(database, port, event->time_ms);

		database_run(database, "INSERT INTO event_ports VALUES(?, ?, ?, ?)", "iiii", id,
			     (int64_t)i, (int64_t)port_id, (int64_t)(fell && port->number));
		if (i < 2)
			ends[i] = port_id;
		if (event->kind == HISTORY_FORGET)
			history_cables_forget(database, port);
	}
	if (one_cable && ends[1])
		history_cables_add(database, ends[0], ends[1], 1, 0, event->time_ms);
}

void history_events_write(struct database *database, const GArray *events)
{
	for (unsigned i = 0; i < events->len; i++)
		write_event(database, &g_array_index(events, struct history_event, i));
}

static struct history_event read_event(struct database *database, sqlite3_stmt *row)
{
	g_autofree char *kind = database_text(row, 2);
	struct history_event event = {
		.id = sqlite3_column_int64(row, 0),
		.time_ms = sqlite3_column_int64(row, 1),
		.finding = database_text(row, 3),
		.severity = CLAMP(sqlite3_column_int(row, 4), SEVERITY_NOTICE, SEVERITY_ERROR),
		.who = database_text(row, 5),
		.text = database_text(row, 6),
		.ports = history_ports_new(),
	};
	sqlite3_stmt *ports =
		database_query(database,
			       "SELECT guid, number, name FROM event_ports JOIN ports ON id = port"
			       " JOIN nodes USING(guid) WHERE event = ? ORDER BY position",
			       "i", event.id);

	/* The last kind is the one that says that something is missing. */
	while (event.kind < HISTORY_GAP && g_strcmp0(kind, history_kind_names[event.kind]) != 0)
		event.kind++;
	while (database_row(database, ports)) {
		struct history_port port = history_port_from_row(ports, 0);

		g_array_append_val(event.ports, port);
	}
	return event;
}

/* Fills a temporary table with the ids of the ports that a filter means. */
static void select_ports(struct database *database, const GArray *ports)
{
	database_run(database, "CREATE TEMP TABLE IF NOT EXISTS wanted(id INTEGER PRIMARY KEY)",
		     "");
	database_run(database, "DELETE FROM wanted", "");
	for (unsigned i = 0; i < ports->len; i++) {
		const struct history_port *port = &g_array_index(ports, struct history_port, i);

		database_run(database,
			     "INSERT OR IGNORE INTO wanted SELECT id FROM ports WHERE guid = ? AND"
			     " (?2 = 0 OR number IN (0, ?2))",
			     "ii", (int64_t)port->guid, (int64_t)port->number);
	}
}

#define SELECT_EVENTS                                                                             \
	"SELECT id, time_ms, kind, finding, severity, who, text FROM events NOT INDEXED WHERE"    \
	" time_ms BETWEEN ? AND ? AND id > ? AND (?4 IS NULL OR instr(?4, ',' || kind || ',') OR" \
	" instr(?4, ',' || finding || ','))"
#define NEWEST_FIRST " ORDER BY id DESC LIMIT ?"

GArray *history_events_read(struct database *database, const struct history_filter *filter,
			    bool *more)
{
	GArray *events = history_events_new();
	g_autofree char *joined = filter->kinds ? g_strjoinv(",", filter->kinds) : NULL;
	g_autofree char *kinds = joined ? g_strconcat(",", joined, ",", NULL) : NULL;

	if (filter->ports)
		select_ports(database, filter->ports);

	sqlite3_stmt *query = database_query(
		database,
		filter->ports ? SELECT_EVENTS " AND id IN (SELECT event FROM event_ports WHERE"
					      " port IN wanted)" NEWEST_FIRST
			      : SELECT_EVENTS NEWEST_FIRST,
		"iiiti", filter->window.since_ms, filter->window.until_ms, filter->after_id, kinds,
		(int64_t)filter->limit + 1);

	while ((*more = database_row(database, query)) && events->len < filter->limit) {
		struct history_event event = read_event(database, query);

		g_array_append_val(events, event);
	}
	for (unsigned i = 0; i < events->len / 2; i++) {
		struct history_event *all = &g_array_index(events, struct history_event, 0);
		struct history_event newer = all[i];

		all[i] = all[events->len - 1 - i];
		all[events->len - 1 - i] = newer;
	}
	return events;
}

GArray *history_events_falls(struct database *database, struct history_window window)
{
	GArray *list = g_array_new(FALSE, FALSE, sizeof(struct history_falls));
	sqlite3_stmt *query = database_query(
		database,
		"SELECT guid, number, falls, last_ms FROM (SELECT port, count(*) AS falls,"
		" max(time_ms) AS last_ms FROM events CROSS JOIN event_ports ON event = id WHERE"
		" time_ms BETWEEN ? AND ? AND fell GROUP BY port) JOIN ports ON id = port",
		"ii", window.since_ms, window.until_ms);

	while (database_row(database, query)) {
		struct history_falls falls = {
			.port = { .guid = (uint64_t)sqlite3_column_int64(query, 0),
				  .number = (uint8_t)sqlite3_column_int(query, 1) },
			.count = (uint32_t)sqlite3_column_int(query, 2),
			.last_ms = sqlite3_column_int64(query, 3),
		};

		g_array_append_val(list, falls);
	}
	return list;
}

bool history_events_have_finding(struct database *database, const char *kind)
{
	return database_run(database, "SELECT 1 FROM events WHERE finding = ? LIMIT 1", "t", kind);
}

int64_t history_events_begin_ms(struct database *database)
{
	return database_run(database, "SELECT min(time_ms) FROM events", "");
}

/* Events only ever leave from the old end, so their ids have no holes to speak of. */
int64_t history_events_count(struct database *database)
{
	return database_run(
		database, "SELECT (SELECT max(id) FROM events) - (SELECT min(id) FROM events) + 1",
		"");
}

uint64_t history_events_bytes(struct database *database)
{
	int64_t each = database_run(
		database,
		"SELECT avg(80 + length(text) + 30 * (SELECT count(*) FROM event_ports WHERE"
		" event = id)) FROM (SELECT id, text FROM events ORDER BY id DESC LIMIT 1000)",
		"");

	return (uint64_t)each * (uint64_t)history_events_count(database);
}

bool history_events_expire(struct database *database, int64_t before_ms, int64_t most)
{
	int64_t last = database_run(
		database,
		"SELECT max(id) FROM (SELECT id FROM events INDEXED BY events_by_time WHERE"
		" time_ms < ? UNION ALL SELECT max(id) - ? FROM events)",
		"ii", before_ms, most);

	database_run(database, "DELETE FROM event_ports WHERE event <= ?", "i", last);
	database_run(database, "DELETE FROM events WHERE id <= ?", "i", last);
	return database_run(database, "SELECT changes()", "") > 0;
}
