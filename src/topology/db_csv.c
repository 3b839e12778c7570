/*
 * Reads ibdiagnet's db_csv: sections of comma-separated rows between START_NAME and END_NAME, each
 * led by the names of its columns. The file holds the fabric's M_Keys and SM_Key, so only the
 * columns listed here are ever looked at, and no message quotes a cell.
 */
#include "topology/readers.h"

enum { COLUMNS_MAX = 8 };

#define SEPARATORS ",;\t"

struct column {
	const char *name;
	uint64_t max; /* 0 for the one column that holds text */
	bool optional;
};

/* The cells of the columns that a section lists, in that order. One with no value is 0. */
struct row {
	uint64_t numbers[COLUMNS_MAX];
	const char *text;
};

static bool take_node(struct listing *listing, const struct row *row)
{
	const uint64_t *cell = row->numbers;
	struct listed_node node = { .guid = cell[0],
				    .type = cell[1],
				    .port_count = cell[2],
				    .system_guid = cell[3],
				    .device_id = cell[4],
				    .vendor_id = cell[5] };

	if (!node.type)
		return LISTING_FAIL(listing, "NodeType must be 1, 2 or 3");
	g_strlcpy(node.description, row->text, sizeof(node.description));
	return listing_add_node(listing, &node);
}

/* Each byte is a mask of one family of speeds, and the highest byte that is not 0 decides. */
static enum link_speed speed_of(uint32_t packed)
{
	if (packed >> 24)
		return SPEED_XDR;
	if (packed >> 16)
		return SPEED_FDR10;
	if (packed >> 8)
		return MIN(SPEED_FDR + g_bit_nth_msf(packed >> 8, -1), SPEED_NDR);
	return packed ? MIN(SPEED_SDR + g_bit_nth_msf(packed, -1), SPEED_QDR) : SPEED_UNKNOWN;
}

static bool take_port(struct listing *listing, const struct row *row)
{
	const uint64_t *cell = row->numbers;
	const struct listed_node *node = listing_find_node(listing, cell[0]);
	bool has_address = !node || node->type != NODE_SWITCH || !cell[1];

	return listing_add_port(listing, &(struct listed_port){ .node_guid = cell[0],
								.number = cell[1],
								.guid = has_address ? cell[2] : 0,
								.lid = has_address ? cell[3] : 0,
								.lmc = cell[4],
								.width = scan_width_of_lanes(
									link_width_lanes(cell[5])),
								.speed = speed_of(cell[6]) });
}

static bool take_link(struct listing *listing, const struct row *row)
{
	const uint64_t *cell = row->numbers;

	return listing_add_cable(listing,
				 &(struct listed_port){ .node_guid = cell[0], .number = cell[1] },
				 &(struct listed_port){ .node_guid = cell[2], .number = cell[3] });
}

static bool take_switch(struct listing *listing, const struct row *row)
{
	struct listed_node *node = listing_find_node(listing, row->numbers[0]);

	if (node)
		node->enhanced_port0 = row->numbers[1];
	return true;
}

static bool take_manager(struct listing *listing, const struct row *row)
{
	if (row->numbers[1] == SM_MASTER)
		listing->origin_guid = row->numbers[0];
	return true;
}

/* clang-format off */
static const struct section {
	const char *name;
	bool required;
	bool (*take)(struct listing *listing, const struct row *row);
	struct column columns[COLUMNS_MAX];
} sections[] = {
	{ "NODES", true, take_node,
	  { { "NodeGUID", UINT64_MAX }, { "NodeType", NODE_ROUTER },
	    { "NumPorts", TOPOLOGY_NODE_PORTS_MAX }, { "SystemImageGUID", UINT64_MAX, true },
	    { "DeviceID", UINT16_MAX, true }, { "VendorID", 0xffffff, true }, { "NodeDesc" } } },
	{ "PORTS", true, take_port,
	  { { "NodeGUID", UINT64_MAX }, { "PortNum", TOPOLOGY_NODE_PORTS_MAX },
	    { "PortGUID", UINT64_MAX }, { "LID", UINT16_MAX, true }, { "LMC", 7, true },
	    { "LinkWidthActv", UINT8_MAX, true }, { "LinkSpeedActv", UINT32_MAX, true } } },
	{ "LINKS", true, take_link,
	  { { "NodeGuid1", UINT64_MAX }, { "PortNum1", TOPOLOGY_NODE_PORTS_MAX },
	    { "NodeGuid2", UINT64_MAX }, { "PortNum2", TOPOLOGY_NODE_PORTS_MAX } } },
	{ "SWITCHES", false, take_switch, { { "NodeGUID", UINT64_MAX }, { "ENP0", 1, true } } },
	{ "SM_INFO", false, take_manager,
	  { { "PortGUID", UINT64_MAX, true }, { "SmState", 15, true } } },
};
/* clang-format on */

/* The quote that ends a quoted cell: the first that a separator or the line's end follows. */
static char *closing_quote(char *text, char separator)
{
	for (char *quote = text; (quote = strchr(quote, '"')); quote++) {
		char next = quote[1 + strspn(quote + 1, " ")];

		if (quote[1] == '"')
			quote += quote[2] && quote[2] != separator;
		else if (!next || next == separator)
			return quote;
	}
	return NULL;
}

static void undouble_quotes(char *text)
{
	char *to = text;

	for (const char *from = text; *from; from += from[0] == '"' && from[1] == '"' ? 2 : 1)
		*to++ = *from;
	*to = '\0';
}

/* Splits in place. False if a quote is left open. */
static bool split(char *line, char separator, GPtrArray *cells)
{
	g_ptr_array_set_size(cells, 0);
	for (char *cell = line; cell;) {
		cell += strspn(cell, " ");

		char *quote = *cell == '"' ? closing_quote(cell + 1, separator) : NULL;
		char *end = strchr(quote ? quote : cell, separator);

		if (*cell == '"' && !quote)
			return false;
		if (end)
			*end++ = '\0';
		if (quote) {
			*quote = '\0';
			undouble_quotes(++cell);
		}
		g_ptr_array_add(cells, quote ? cell : g_strchomp(cell));
		cell = end;
	}
	return true;
}

/* NAME if the line is `mark` and NAME, else NULL. A spreadsheet adds quotes and empty cells. */
static char *section_name(char *line, const char *mark)
{
	scan_text(&line, "\"");
	if (!scan_text(&line, mark))
		return NULL;

	size_t length = strcspn(line, SEPARATORS "\" ");

	if (!length || line[length + strspn(line + length, SEPARATORS "\" ")])
		return NULL;
	line[length] = '\0';
	return line;
}

bool db_csv_recognises(char *line)
{
	return section_name(line, "START_");
}

struct table {
	const struct section *section;
	char separator;		      /* 0 until the names of the columns have been read */
	unsigned places[COLUMNS_MAX]; /* UINT_MAX for a column that the file lacks */
	GPtrArray *cells;
};

static bool read_heading(struct listing *listing, struct table *table, char *line)
{
	const struct column *columns = table->section->columns;
	const char *separator = strpbrk(line, SEPARATORS);

	table->separator = *(separator ? separator : SEPARATORS);
	split(line, table->separator, table->cells);
	for (unsigned place = 0; place < table->cells->len; place++)
		g_strstrip(table->cells->pdata[place]);
	for (unsigned i = 0; i < COLUMNS_MAX && columns[i].name; i++) {
		table->places[i] = UINT_MAX;
		for (unsigned place = table->cells->len; place--;)
			if (g_ascii_strcasecmp(table->cells->pdata[place], columns[i].name) == 0)
				table->places[i] = place;
		if (table->places[i] == UINT_MAX && !columns[i].optional)
			return LISTING_FAIL(listing, "the section %s has no column %s",
					    table->section->name, columns[i].name);
	}
	return true;
}

static bool read_row(struct listing *listing, struct table *table, char *line)
{
	const struct column *columns = table->section->columns;
	struct row row = { .text = "" };

	if (!split(line, table->separator, table->cells))
		return LISTING_FAIL(listing, "a quote is not closed");
	for (unsigned i = 0; i < COLUMNS_MAX && columns[i].name; i++) {
		if (table->places[i] == UINT_MAX)
			continue;
		if (table->places[i] >= table->cells->len)
			return LISTING_FAIL(listing, "the row ends before %s", columns[i].name);

		const char *cell = table->cells->pdata[table->places[i]];
		bool absent = !*cell || !strcmp(cell, "-1") || !g_ascii_strcasecmp(cell, "N/A");

		if (!columns[i].max)
			row.text = cell;
		else if (!(absent && columns[i].optional) &&
			 !text_to_number(cell, columns[i].max, &row.numbers[i]))
			return LISTING_FAIL(listing, "%s must be a number up to 0x%" PRIx64,
					    columns[i].name, columns[i].max);
	}
	return table->section->take(listing, &row);
}

static bool read_section(struct listing *listing, const struct section *section)
{
	g_autoptr(GPtrArray) cells = g_ptr_array_new();
	struct table table = { .section = section, .cells = cells };

	for (char *line; (line = scan_next_line(&listing->lines));) {
		if (section_name(line, "END_"))
			return true;
		if (*line == '#' || !line[strspn(line, SEPARATORS "\" ")])
			continue;
		if (!(table.separator ? read_row : read_heading)(listing, &table, line))
			return false;
	}
	return LISTING_FAIL(listing, "END_%s is missing; is the file cut short?", section->name);
}

bool db_csv_read(struct listing *listing)
{
	bool seen[G_N_ELEMENTS(sections)] = { false };

	for (char *line; (line = scan_next_line(&listing->lines));) {
		const char *name = section_name(line, "START_");
		unsigned i = 0;

		while (name && i < G_N_ELEMENTS(sections) &&
		       g_ascii_strcasecmp(name, sections[i].name))
			i++;
		if (!name || i == G_N_ELEMENTS(sections))
			continue;
		if (seen[i])
			return LISTING_FAIL(listing,
					    "a second section %s; does the file hold two captures?",
					    sections[i].name);
		seen[i] = true;
		if (!read_section(listing, &sections[i]))
			return false;
	}
	for (unsigned i = 0; i < G_N_ELEMENTS(sections); i++)
		if (sections[i].required && !seen[i])
			return error_set(listing->error,
					 "%s: the section %s is missing; is the file cut short?",
					 listing->lines.file, sections[i].name);
	return true;
}
