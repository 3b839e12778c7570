/*
 * The history's SQLite file: opening it, its schema, and statements. One thread at a time.
 *
 * A failure is sticky. After the first one every statement does nothing and gives no rows, so
 * callers write straight through and learn the outcome from database_end. That also closes a file
 * that failed, and moves a damaged one aside, so that the next database_begin starts afresh.
 */
#pragma once

#include <sqlite3.h>

#include "base/base.h"

#define HISTORY_FILE "weft-history.db"

struct history_limits {
	uint64_t max_bytes;
	int64_t max_age_ms;
};

struct database {
	char *path; /* NULL for one in memory */
	struct history_limits limits;
	bool read_only;
	unsigned rebuilds; /* how often a damaged file was moved aside */

	/* What was looked up since the file was opened; see history/ports.h. */
	GHashTable *known_nodes;

	/* The rest belongs to database.c. */
	sqlite3 *handle;
	GHashTable *statements;
	GError *failure;
	bool damaged;
};

/* Touches no file yet. */
struct database *database_new(const char *path, struct history_limits limits, bool read_only);
void database_free(struct database *database);

/* One transaction. All of it holds if database_end returns true, and else none of it. */
enum database_use { DATABASE_READ, DATABASE_WRITE };
void database_begin(struct database *database, enum database_use use);
bool database_end(struct database *database, GError **error);

/*
 * `sql` must be a constant. `types` has a letter for each parameter: i for an int64_t, t for a
 * string or NULL, b for a GByteArray. Step through the result with database_row, to its end.
 */
sqlite3_stmt *database_query(struct database *database, const char *sql, const char *types, ...);
bool database_row(struct database *database, sqlite3_stmt *query);

/* The same for a statement that gives at most one number; 0 if it gives none. */
int64_t database_run(struct database *database, const char *sql, const char *types, ...);

/* A printable copy of a column, or NULL. */
char *database_text(sqlite3_stmt *query, int column);

/* For contents that make no sense, though SQLite found nothing wrong. */
void database_report_damage(struct database *database, const char *what);

/* The bytes of the file that hold something. */
uint64_t database_used_bytes(struct database *database);
