#include "history/cables.h"

void history_cables_add(struct database *database, uint32_t port, uint32_t peer, uint64_t falls,
			uint64_t errors, int64_t now_ms)
{
	database_run(database,
		     "INSERT INTO cables VALUES(?1, ?2, ?3, ?4, ?5, ?5) ON CONFLICT(port, peer) DO"
		     " UPDATE SET falls = falls + ?3, errors = errors + ?4, last_ms = ?5",
		     "iiiii", (int64_t)MIN(port, peer), (int64_t)MAX(port, peer), (int64_t)falls,
		     (int64_t)MIN(errors, UINT32_MAX), now_ms);
}

void history_cables_forget(struct database *database, const struct history_port *port)
{
	database_run(database,
		     "WITH meant AS (SELECT id FROM ports WHERE guid = ? AND ?2 IN (0, number))"
		     " DELETE FROM cables WHERE port IN meant OR peer IN meant",
		     "ii", (int64_t)port->guid, (int64_t)port->number);
}

static void clear_cable(void *data)
{
	struct history_cable *cable = data;

	history_port_clear(&cable->ends[0]);
	history_port_clear(&cable->ends[1]);
}

GArray *history_cables_read(struct database *database)
{
	GArray *cables = g_array_new(FALSE, FALSE, sizeof(struct history_cable));
	sqlite3_stmt *query = database_query(
		database,
		"SELECT a.guid, a.number, a_node.name, b.guid, b.number, b_node.name, falls, "
		"errors,"
		" first_ms, last_ms FROM cables JOIN ports a ON a.id = port"
		" JOIN ports b ON b.id = peer JOIN nodes a_node ON a_node.guid = a.guid"
		" JOIN nodes b_node ON b_node.guid = b.guid",
		"");

	g_array_set_clear_func(cables, clear_cable);
	while (database_row(database, query)) {
		struct history_cable cable = {
			.ends = { history_port_from_row(query, 0),
				  history_port_from_row(query, 3) },
			.falls = (uint64_t)sqlite3_column_int64(query, 6),
			.errors = (uint64_t)sqlite3_column_int64(query, 7),
			.first_ms = sqlite3_column_int64(query, 8),
			.last_ms = sqlite3_column_int64(query, 9),
		};

		g_array_append_val(cables, cable);
	}
	return cables;
}
