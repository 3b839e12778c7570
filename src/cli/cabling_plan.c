#include "cli/cabling_plan.h"

#include "base/csv.h"
#include "base/text.h"
#include "fabric/name_index.h"

enum { FILE_BYTES_MAX = 32 << 20, STRANGERS_MAX = 5000, HEADINGS_MAX = 256 };

struct columns {
	unsigned name[2], port[2];
};

struct reading {
	const char *file;
	const struct fabric *live;
	struct name_index index;
	struct topology *plan;
	uint32_t *planned;     /* by live node: its place in the plan, plus one */
	GHashTable *strangers; /* the same by name, for those that are not live */
};

static bool read_port_number(const char *cell, uint64_t *number)
{
	if (g_ascii_strncasecmp(cell, "port", strlen("port")) == 0)
		cell += strlen("port");
	cell += strspn(cell, " ");

	g_autofree char *digits =
		g_strndup(cell, strlen(cell) - (g_str_has_suffix(cell, ".0") ? 2 : 0));

	return g_ascii_string_to_unsigned(digits, 10, 0, UINT32_MAX, number, NULL);
}

/* What is left of a heading says which end it means: "source" of "Source Port". */
static char *side_of(const char *heading, bool *is_port)
{
	g_autofree char *lower = g_ascii_strdown(heading, -1);
	g_autoptr(GRegex) filler =
		g_regex_new("port|number|device|switch|node|host|name|description|[^a-z0-9]",
			    G_REGEX_RAW, 0, NULL);

	*is_port = strstr(lower, "port") != NULL;
	return g_regex_replace_literal(filler, lower, -1, 0, "", 0, NULL);
}

/* The nearest free name column of a port column's side, before it or else after it; or `count`. */
static unsigned find_name_column(char **sides, const bool *is_name, unsigned count, unsigned port)
{
	for (unsigned step = 1; step < count; step++) {
		unsigned column = step <= port ? port - step : step;

		if (is_name[column] && g_str_equal(sides[column], sides[port]))
			return column;
	}
	/* As in "Switch, Port, Peer, Port". */
	return !*sides[port] && port && is_name[port - 1] ? port - 1 : count;
}

static bool read_headings(const struct csv_row *row, struct columns *columns)
{
	unsigned count = MIN(row->count, HEADINGS_MAX), ends = 0;
	g_auto(GStrv) sides = g_new0(char *, count + 1);
	bool is_port[HEADINGS_MAX], is_name[HEADINGS_MAX];

	for (unsigned i = 0; i < count; i++) {
		sides[i] = side_of(row->cells[i], &is_port[i]);
		is_name[i] = !is_port[i] && *row->cells[i];
	}
	for (unsigned i = 0; i < count; i++) {
		unsigned name = is_port[i] ? find_name_column(sides, is_name, count, i) : count;

		if (name < count && ends++ < 2) {
			columns->name[ends - 1] = name;
			columns->port[ends - 1] = i;
			is_name[name] = false;
		}
	}
	return ends == 2;
}

/* The first row of cables. What comes before it, or before the headings, is a title. */
static unsigned find_start(const GArray *rows, struct columns *columns)
{
	uint64_t number;

	for (unsigned i = 0; i < rows->len; i++)
		if (read_headings(&g_array_index(rows, struct csv_row, i), columns) &&
		    !read_port_number(
			    g_array_index(rows, struct csv_row, i).cells[columns->port[0]],
			    &number))
			return i + 1;
	*columns = (struct columns){ { 0, 2 }, { 1, 3 } };
	for (unsigned i = 0; i < rows->len; i++) {
		const struct csv_row *row = &g_array_index(rows, struct csv_row, i);

		if (row->count >= 4)
			return read_port_number(row->cells[1], &number) ||
					       read_port_number(row->cells[3], &number)
				       ? i
				       : UINT_MAX;
	}
	return UINT_MAX;
}

static uint32_t add_stranger(struct reading *reading, const char *name)
{
	uint32_t place = GPOINTER_TO_UINT(g_hash_table_lookup(reading->strangers, name));

	if (place)
		return place - 1;
	/* As a router, which nothing live is taken to have replaced. */
	place = topology_add_node(reading->plan, NODE_ROUTER, TOPOLOGY_NODE_PORTS_MAX, 0, name);
	reading->plan->nodes[place].guid = 0;
	g_hash_table_insert(reading->strangers, g_strdup(name), GUINT_TO_POINTER(place + 1));
	return place;
}

static uint32_t find_node(struct reading *reading, const char *name, unsigned line, GError **error)
{
	g_autoptr(GArray) found = name_index_find(&reading->index, name, FIT_FIRST_WORD);
	uint32_t index = found->len ? g_array_index(found, uint32_t, 0) : NO_INDEX;
	uint64_t guid;

	if (text_to_number(name, UINT64_MAX, &guid) &&
	    fabric_find_node(reading->live, guid) != NO_INDEX) {
		index = fabric_find_node(reading->live, guid);
	} else if (found->len > 1) {
		error_at(error, reading->file, line,
			 "'%s' fits %u nodes; give one in full, as \"%s\", or by GUID", name,
			 found->len, reading->live->nodes[index].name);
		return NO_INDEX;
	} else if (!found->len && g_hash_table_size(reading->strangers) == STRANGERS_MAX) {
		error_at(error, reading->file, line,
			 "more than %d of the names are not in the fabric", STRANGERS_MAX);
		return NO_INDEX;
	} else if (!found->len) {
		return add_stranger(reading, name);
	}

	const struct fabric_node *node = &reading->live->nodes[index];

	if (!reading->planned[index])
		reading->planned[index] =
			1 + topology_add_node(reading->plan, node->info.type, node->info.port_count,
					      node->info.node_guid, node->name);
	return reading->planned[index] - 1;
}

/* In place of a number, a machine's port may be the name of its adapter. */
static uint32_t find_end(struct reading *reading, const char *name, const char *port, unsigned line,
			 GError **error)
{
	uint64_t number = 1;
	bool numbered = read_port_number(port, &number);

	if (!*name || (!numbered && !g_ascii_isalpha(*port))) {
		error_at(error, reading->file, line,
			 "expected a name and a port's number, not '%s' and '%s'", name, port);
		return NO_INDEX;
	}

	g_autofree char *full = numbered ? g_strdup(name) : g_strjoin(" ", name, port, NULL);
	uint32_t node = find_node(reading, full, line, error);

	if (node == NO_INDEX)
		return NO_INDEX;
	if (!number || number > reading->plan->nodes[node].port_count) {
		error_at(error, reading->file, line, "'%s' has no port %s", name, port);
		return NO_INDEX;
	}
	return topology_port(reading->plan, node, number);
}

static bool read_cable(struct reading *reading, const struct csv_row *row,
		       const struct columns *columns, GError **error)
{
	uint32_t ends[2];

	/* A port that is meant to be empty, or a note between the rows. */
	for (unsigned i = 0; i < 2; i++)
		if (!*csv_cell(row, columns->name[i]) && !*csv_cell(row, columns->port[i]))
			return true;
	for (unsigned i = 0; i < 2; i++) {
		ends[i] = find_end(reading, csv_cell(row, columns->name[i]),
				   csv_cell(row, columns->port[i]), row->line, error);
		if (ends[i] == NO_INDEX)
			return false;
	}

	struct topology_port *ports = reading->plan->ports;

	for (unsigned i = 0; i < 2; i++)
		if (ends[0] == ends[1] ||
		    (ports[ends[i]].peer != NO_INDEX && ports[ends[i]].peer != ends[!i]))
			return error_at(error, reading->file, row->line,
					"port %s of '%s' is given two cables",
					csv_cell(row, columns->port[i]),
					csv_cell(row, columns->name[i]));
	for (unsigned i = 0; i < 2; i++) {
		ports[ends[i]].peer = ends[!i];
		ports[ends[i]].speed = SPEED_UNKNOWN;
	}
	return true;
}

struct topology *cabling_plan_read(const char *file, const struct fabric *live, GError **error)
{
	g_autofree char *text = text_read_file(file, FILE_BYTES_MAX, error);
	g_autoptr(GArray) rows = text ? csv_parse(file, text, error) : NULL;
	struct columns columns;
	unsigned start = rows ? find_start(rows, &columns) : 0;

	if (rows && start >= rows->len)
		error_set(error,
			  "%s: no cables were found; it needs four columns, or headings such as "
			  "From, From Port, To and To Port",
			  file);
	if (!rows || start >= rows->len)
		return NULL;

	g_autofree uint32_t *planned = g_new0(uint32_t, live->node_count);
	g_autoptr(GHashTable) strangers =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct reading reading = { file,	   live,    name_index_new(live),
				   topology_new(), planned, strangers };

	for (unsigned i = start; reading.plan && i < rows->len; i++)
		if (!read_cable(&reading, &g_array_index(rows, struct csv_row, i), &columns, error))
			g_clear_pointer(&reading.plan, topology_free);
	name_index_clear(&reading.index);
	return reading.plan;
}
