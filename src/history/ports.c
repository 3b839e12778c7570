#include "history/ports.h"

#include "base/text.h"

#define DAY_MS (INT64_C(24) * 3600 * 1000)

/* Spares a sweep a statement for each port. */
struct known_node {
	char *name;	/* a GRefString, as last written */
	int64_t day;	/* on which that was */
	uint32_t *ids;	/* by port number; 0 until it is looked up */
	unsigned count; /* of `ids` */
};

void history_port_clear(struct history_port *port)
{
	g_clear_pointer(&port->name, g_ref_string_release);
}

static void clear_port(void *port)
{
	history_port_clear(port);
}

GArray *history_ports_new(void)
{
	GArray *ports = g_array_new(FALSE, FALSE, sizeof(struct history_port));

	g_array_set_clear_func(ports, clear_port);
	return ports;
}

static void free_known(void *data)
{
	struct known_node *node = data;

	g_clear_pointer(&node->name, g_ref_string_release);
	g_free(node->ids);
	g_free(node);
}

static struct known_node *known_node(struct database *database, uint64_t guid)
{
	if (!database->known_nodes)
		database->known_nodes = g_hash_table_new_full(NULL, NULL, NULL, free_known);

	struct known_node *node =
		g_hash_table_lookup(database->known_nodes, GSIZE_TO_POINTER(guid));

	if (!node) {
		node = g_new0(struct known_node, 1);
		g_hash_table_insert(database->known_nodes, GSIZE_TO_POINTER(guid), node);
	}
	return node;
}

static void note_name(struct database *database, struct known_node *node,
		      const struct history_port *port, int64_t now_ms)
{
	if (!port->name || (node->day == now_ms / DAY_MS && g_strcmp0(node->name, port->name) == 0))
		return;
	g_clear_pointer(&node->name, g_ref_string_release);
	node->name = g_ref_string_acquire(port->name);
	node->day = now_ms / DAY_MS;
	/* It counts as seen until the end of the day, since it is noted only once in it. */
	database_run(database, "INSERT OR REPLACE INTO nodes VALUES(?, ?, ?)", "iti",
		     (int64_t)port->guid, port->name, (node->day + 1) * DAY_MS);
}

static uint32_t look_up(struct database *database, const struct history_port *port)
{
	int64_t guid = (int64_t)port->guid, number = port->number;

	database_run(database, "INSERT OR IGNORE INTO ports(guid, number) VALUES(?, ?)", "ii", guid,
		     number);

	int64_t id = database_run(database, "SELECT id FROM ports WHERE guid = ? AND number = ?",
				  "ii", guid, number);

	if (id > 0 && id < HISTORY_PORTS_MAX)
		return (uint32_t)id;
	database_report_damage(database, "a port's id is out of range");
	return 0;
}

uint32_t history_port_id(struct database *database, const struct history_port *port, int64_t now_ms)
{
	struct known_node *node = known_node(database, port->guid);

	note_name(database, node, port, now_ms);
	if (port->number >= node->count) {
		node->ids = g_renew(uint32_t, node->ids, port->number + 1);
		while (node->count <= port->number)
			node->ids[node->count++] = 0;
	}
	if (!node->ids[port->number])
		node->ids[port->number] = look_up(database, port);
	return node->ids[port->number];
}

struct history_port history_port_from_row(sqlite3_stmt *query, int column)
{
	g_autofree char *name = database_text(query, column + 2);

	return (struct history_port){ .guid = (uint64_t)sqlite3_column_int64(query, column),
				      .number = (uint8_t)sqlite3_column_int(query, column + 1),
				      .name = g_ref_string_new(name ? name : "") };
}

void history_ports_named(struct database *database, const char *name, GArray *ports)
{
	uint64_t guid = 0;

	if (!text_to_number(name, UINT64_MAX, &guid))
		guid = 0;

	sqlite3_stmt *query = database_query(database,
					     "SELECT guid, 0, name FROM nodes WHERE guid = ?2 OR"
					     " substr(name || ' ', 1, length(?1) + 1) = (?1 || ' "
					     "') COLLATE NOCASE ORDER BY name",
					     "ti", name, (int64_t)guid);

	while (database_row(database, query)) {
		struct history_port port = history_port_from_row(query, 0);

		g_array_append_val(ports, port);
	}
}

void history_ports_expire(struct database *database, int64_t before_ms)
{
	if (!database_run(database, "SELECT count(*) FROM nodes WHERE seen_ms < ?", "i", before_ms))
		return;
	database_run(database, "DELETE FROM nodes WHERE seen_ms < ?", "i", before_ms);
	database_run(database, "DELETE FROM ports WHERE guid NOT IN (SELECT guid FROM nodes)", "");
	database_run(database,
		     "DELETE FROM cables WHERE port NOT IN (SELECT id FROM ports) OR"
		     " peer NOT IN (SELECT id FROM ports)",
		     "");
	g_clear_pointer(&database->known_nodes, g_hash_table_unref);
}
