#include "history/database.h"

#include <stdio.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/text.h"

enum {
	SCHEMA_VERSION = 1,
	APPLICATION_ID = 0x57656674, /* "Weft" */
	PAGE_BYTES = 8192,
	BUSY_MS = 2000, /* for someone who reads the file with the sqlite3 shell */
	/* The files that the subnet depends on share the disk, and come first. */
	DISK_RESERVE_BYTES = 64 << 20,
	TEXT_MAX = 4096,
};

/* docs/history.md explains the tables. A change here needs a new version and a migration. */
static const char schema[] =
	"CREATE TABLE nodes(guid INTEGER PRIMARY KEY, name TEXT NOT NULL, seen_ms INTEGER NOT "
	"NULL);"
	"CREATE TABLE ports(id INTEGER PRIMARY KEY, guid INTEGER NOT NULL, number INTEGER NOT NULL,"
	" UNIQUE(guid, number));"
	"CREATE TABLE events(id INTEGER PRIMARY KEY AUTOINCREMENT, time_ms INTEGER NOT NULL,"
	" kind TEXT NOT NULL, finding TEXT, severity INTEGER NOT NULL, who TEXT,"
	" text TEXT NOT NULL);"
	"CREATE INDEX events_by_time ON events(time_ms);"
	"CREATE TABLE event_ports(event INTEGER NOT NULL, position INTEGER NOT NULL,"
	" port INTEGER NOT NULL, fell INTEGER NOT NULL, PRIMARY KEY(event, position))"
	" WITHOUT ROWID;"
	"CREATE INDEX events_by_port ON event_ports(port, event);"
	"CREATE TABLE periods(id INTEGER PRIMARY KEY, start_ms INTEGER NOT NULL,"
	" end_ms INTEGER NOT NULL);"
	"CREATE TABLE samples(id INTEGER PRIMARY KEY, data BLOB NOT NULL);"
	"CREATE TABLE cables(port INTEGER NOT NULL, peer INTEGER NOT NULL, falls INTEGER NOT NULL,"
	" errors INTEGER NOT NULL, first_ms INTEGER NOT NULL, last_ms INTEGER NOT NULL,"
	" PRIMARY KEY(port, peer)) WITHOUT ROWID;";

struct database *database_new(const char *path, struct history_limits limits, bool read_only)
{
	struct database *database = g_new0(struct database, 1);

	database->path = g_strdup(path);
	database->limits = limits;
	database->read_only = read_only;
	return database;
}

static void close_file(struct database *database)
{
	g_clear_pointer(&database->known_nodes, g_hash_table_unref);
	g_clear_pointer(&database->statements, g_hash_table_unref);
	g_clear_pointer(&database->handle, sqlite3_close);
}

void database_free(struct database *database)
{
	if (!database)
		return;
	close_file(database);
	g_free(database->path);
	g_free(database);
}

static const char *name_of(const struct database *database)
{
	return database->path ? database->path : "the history in memory";
}

static bool fail(struct database *database, const char *cause)
{
	if (!database->failure)
		error_set(&database->failure, "%s: %s", name_of(database), cause);
	return false;
}

void database_report_damage(struct database *database, const char *what)
{
	database->damaged |= !database->failure;
	fail(database, what);
}

/* Our statements are constants, so a plain error or a broken constraint is the file's fault. */
static bool check(struct database *database, int status)
{
	if (status == SQLITE_OK || status == SQLITE_DONE || status == SQLITE_ROW)
		return true;
	if (status == SQLITE_CORRUPT || status == SQLITE_NOTADB || status == SQLITE_ERROR ||
	    status == SQLITE_CONSTRAINT)
		database_report_damage(database, sqlite3_errmsg(database->handle));
	return fail(database, sqlite3_errmsg(database->handle));
}

G_GNUC_PRINTF(2, 3) static void execute(struct database *database, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	g_autofree char *sql = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	if (!database->failure)
		check(database, sqlite3_exec(database->handle, sql, NULL, NULL, NULL));
}

static void finalize(void *statement)
{
	sqlite3_finalize(statement);
}

static void check_schema(struct database *database)
{
	int64_t version = database_run(database, "PRAGMA user_version", "");
	int64_t application = database_run(database, "PRAGMA application_id", "");

	if (application == APPLICATION_ID && version > SCHEMA_VERSION)
		fail(database, "a later version of Weft wrote it, so it is left as it is");
	else if (!database_run(database, "SELECT count(*) FROM sqlite_master", ""))
		execute(database,
			"PRAGMA page_size = %d; PRAGMA auto_vacuum = INCREMENTAL; BEGIN; %s"
			"PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT",
			PAGE_BYTES, schema, APPLICATION_ID, SCHEMA_VERSION);
	else if (application != APPLICATION_ID || version != SCHEMA_VERSION)
		database_report_damage(database, "it is no history of Weft's");
}

/* A rollback journal needs no mapped file, which on a full disk could kill the process. */
static void open_file(struct database *database)
{
	int flags = database->read_only ? SQLITE_OPEN_READONLY
					: SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;

	database->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize);
	if (!check(database, sqlite3_open_v2(database->path ? database->path : ":memory:",
					     &database->handle, flags | SQLITE_OPEN_NOMUTEX, NULL)))
		return;
	sqlite3_busy_timeout(database->handle, BUSY_MS);
	execute(database, "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = OFF;"
			  "PRAGMA temp_store = MEMORY; PRAGMA cell_size_check = ON");
	check_schema(database);
}

static void check_room(struct database *database)
{
	g_autofree char *folder = database->path ? g_path_get_dirname(database->path) : NULL;
	struct statvfs disk;

	if (folder && statvfs(folder, &disk) == 0 && disk.f_blocks &&
	    (uint64_t)disk.f_bavail * disk.f_frsize < DISK_RESERVE_BYTES)
		fail(database, "the disk has less than 64 MiB left");
}

void database_begin(struct database *database, enum database_use use)
{
	if (use == DATABASE_WRITE)
		check_room(database);
	if (!database->handle && !database->failure)
		open_file(database);
	if (use == DATABASE_WRITE)
		execute(database, "PRAGMA max_page_count = %" PRIu64 "; BEGIN IMMEDIATE",
			database->limits.max_bytes / PAGE_BYTES);
	else
		execute(database, "BEGIN");
}

static void move_aside(struct database *database)
{
	g_autofree char *aside = g_strconcat(database->path, ".damaged", NULL);
	g_autofree char *journal = g_strconcat(database->path, "-journal", NULL);

	if (rename(database->path, aside) != 0)
		return;
	unlink(journal);
	database->rebuilds++;
}

static void reset_statement(G_GNUC_UNUSED void *sql, void *statement, G_GNUC_UNUSED void *context)
{
	sqlite3_reset(statement);
}

bool database_end(struct database *database, GError **error)
{
	if (database->statements)
		g_hash_table_foreach(database->statements, reset_statement, NULL);
	execute(database, "COMMIT");
	if (!database->failure)
		return true;
	close_file(database);
	if (database->damaged && database->path && !database->read_only)
		move_aside(database);
	database->damaged = false;
	g_propagate_error(error, g_steal_pointer(&database->failure));
	return false;
}

static int bind_bytes(sqlite3_stmt *query, int position, const GByteArray *bytes)
{
	return sqlite3_bind_blob(query, position, bytes->data, (int)bytes->len, SQLITE_TRANSIENT);
}

static sqlite3_stmt *prepare(struct database *database, const char *sql, const char *types,
			     va_list arguments)
{
	if (database->failure)
		return NULL;

	sqlite3_stmt *query = g_hash_table_lookup(database->statements, sql);

	if (!query) {
		if (!check(database, sqlite3_prepare_v2(database->handle, sql, -1, &query, NULL)))
			return NULL;
		g_hash_table_insert(database->statements, (char *)sql, query);
	}
	sqlite3_reset(query);
	for (int i = 0; types[i]; i++)
		check(database,
		      types[i] == 'i' ? sqlite3_bind_int64(query, i + 1, va_arg(arguments, int64_t))
		      : types[i] == 't'
			      ? sqlite3_bind_text(query, i + 1, va_arg(arguments, const char *), -1,
						  SQLITE_TRANSIENT)
			      : bind_bytes(query, i + 1, va_arg(arguments, const GByteArray *)));
	return query;
}

sqlite3_stmt *database_query(struct database *database, const char *sql, const char *types, ...)
{
	va_list arguments;

	va_start(arguments, types);

	sqlite3_stmt *query = prepare(database, sql, types, arguments);

	va_end(arguments);
	return query;
}

bool database_row(struct database *database, sqlite3_stmt *query)
{
	if (database->failure)
		return false;

	int status = sqlite3_step(query);

	return check(database, status) && status == SQLITE_ROW;
}

int64_t database_run(struct database *database, const char *sql, const char *types, ...)
{
	va_list arguments;
	int64_t result = 0;

	va_start(arguments, types);

	sqlite3_stmt *query = prepare(database, sql, types, arguments);

	va_end(arguments);
	while (database_row(database, query))
		result = sqlite3_column_int64(query, 0);
	return result;
}

char *database_text(sqlite3_stmt *query, int column)
{
	const char *text = (const char *)sqlite3_column_text(query, column);

	return text ? text_printable(text, TEXT_MAX) : NULL;
}

uint64_t database_used_bytes(struct database *database)
{
	return (uint64_t)(database_run(database, "PRAGMA page_count", "") -
			  database_run(database, "PRAGMA freelist_count", "")) *
	       PAGE_BYTES;
}
