#include "config/routing/tables.h"

#include "config/routing/words.h"
#include "wire/attributes.h"

#include <errno.h>

enum { LID_END = 0xc000, NO_HOPS = 0xff, LINE_BYTES_MAX = 8192, ROW_HEADER_BYTES = 3 };

struct reader {
	enum table_file_kind kind;
	struct table_file *table;
	GByteArray *rows;  /* of the switch being read */
	bool in_multicast; /* ibroute can print those tables too */
	uint8_t seen[LID_END / 8];
	GChecksum *digest;
};

void table_file_free(struct table_file *table)
{
	if (!table)
		return;
	g_hash_table_unref(table->switch_by_guid);
	g_ptr_array_unref(table->switches);
	g_free(table->guid_of_lid);
	g_free(table);
}

const GByteArray *table_file_rows(const struct table_file *table, uint64_t guid)
{
	uint32_t index = guid_map_get(table->switch_by_guid, guid);

	return index == NO_INDEX ? NULL : table->switches->pdata[index];
}

bool table_row_next(const GByteArray *rows, size_t *offset, struct table_row *row)
{
	if (*offset == rows->len)
		return false;

	const uint8_t *packed = rows->data + *offset;

	row->lid = packed[0] << 8 | packed[1];
	row->port_count = packed[2];
	row->ports = packed + ROW_HEADER_BYTES;
	*offset += ROW_HEADER_BYTES + row->port_count;
	return true;
}

/* The number after the first `label` in a line; 0 if there is none. */
static uint64_t guid_after(const char *line, const char *label)
{
	const char *found = strstr(line, label);

	return found ? g_ascii_strtoull(found + strlen(label), NULL, 16) : 0;
}

static const char *begin_switch(struct reader *reader, const char *line)
{
	struct table_file *table = reader->table;
	uint64_t guid = guid_after(line, "guid");

	if (!guid)
		return "the switch's GUID is missing";
	if (table_file_rows(table, guid))
		return "this switch has a table already";
	if (table->switches->len == LID_END)
		return "more switches than a subnet can hold";
	reader->rows = g_byte_array_new();
	reader->in_multicast = false;
	memset(reader->seen, 0, sizeof(reader->seen));
	guid_map_set(table->switch_by_guid, guid, table->switches->len);
	g_ptr_array_add(table->switches, reader->rows);
	g_checksum_update(reader->digest, (const guchar *)&guid, sizeof(guid));
	return NULL;
}

/* These fill a packed row from its port count on. */

static const char *read_port(const struct words *words, uint8_t *packed)
{
	uint64_t port;

	if (words->count < 2 || !text_to_number(words->word[1], LFT_DROP, &port))
		return "expected a LID and a port up to 255";
	/* What usually follows describes the destination. */
	if (words->count > 2 && g_ascii_isdigit(*words->word[2]))
		return "expected one port for each LID";
	packed[0] = port != LFT_DROP;
	packed[1] = port;
	return NULL;
}

static const char *read_hops(const struct words *words, uint8_t *packed)
{
	guint64 fewest = NO_HOPS, hops;

	if (words->count < 2 || words->count > LFT_DROP + 1)
		return "expected a LID and the hops through each port";
	for (unsigned port = 0; port + 1 < words->count; port++) {
		if (!g_ascii_string_to_unsigned(words->word[port + 1], 16, 0, NO_HOPS, &hops, NULL))
			return "expected hop counts from 00 to ff";
		if (hops < fewest) {
			fewest = hops;
			packed[0] = 0;
		}
		if (hops == fewest && hops != NO_HOPS)
			packed[++packed[0]] = port;
	}
	return NULL;
}

static const char *add_row(struct reader *reader, char *line)
{
	uint64_t guid = guid_after(line, "portguid"), lid;
	uint8_t packed[ROW_HEADER_BYTES + WORDS_MAX] = { 0 };
	struct words words;
	const char *fault;

	if (!reader->rows)
		return "a row comes before any line that names a switch";
	words_split(&words, g_strdelimit(line, ":", ' '));
	if (!text_to_number(words.word[0], LID_END - 1, &lid))
		return "expected a unicast LID";
	fault = (reader->kind == TABLE_LFTS ? read_port : read_hops)(&words, packed + 2);
	if (fault || !lid)
		return fault;
	if (reader->seen[lid / 8] & BIT(lid % 8))
		return "this switch has a row for this LID already";
	reader->seen[lid / 8] |= BIT(lid % 8);

	uint64_t *owner = &reader->table->guid_of_lid[lid];

	if (guid && *owner && guid != *owner)
		return "an earlier row gives this LID to another port";
	if (guid && !*owner) {
		*owner = guid;
		g_checksum_update(reader->digest, (const guchar *)&guid, sizeof(guid));
	}
	packed[0] = lid >> 8;
	packed[1] = lid;
	g_byte_array_append(reader->rows, packed, ROW_HEADER_BYTES + packed[2]);
	g_checksum_update(reader->digest, packed, ROW_HEADER_BYTES + packed[2]);
	return NULL;
}

static const char *read_line(struct reader *reader, char *line)
{
	const char *header = reader->kind == TABLE_LFTS ? "unicast" : "switch:";

	for (char *letter = line; *letter; letter++)
		*letter = g_ascii_tolower(*letter);
	if (strchr(line, '\033') && strstr(line, "0x"))
		return "remove the terminal's colour codes";
	if (g_str_has_prefix(line, "0x"))
		return reader->in_multicast ? NULL : add_row(reader, line);
	if (g_str_has_prefix(line, header))
		return begin_switch(reader, line);
	if (g_str_has_prefix(line, "multicast"))
		reader->in_multicast = true;
	else if (line[0] != '#' && strstr(line, "portguid"))
		return "expected a LID such as 0x002a";
	return NULL;
}

static bool read_lines(struct reader *reader, const char *file, FILE *stream, GError **error)
{
	char buffer[LINE_BYTES_MAX];
	unsigned number = 0;

	while (fgets(buffer, sizeof(buffer), stream)) {
		AUTO_LINES lines;

		lines_init(&lines, file, buffer);
		if (!strchr(buffer, '\n') && !feof(stream))
			return error_at(error, file, number + 1,
					"the line is too long, or is not UTF-8 text");
		for (char *line; (line = lines_next(&lines));) {
			const char *fault = read_line(reader, line);

			if (fault)
				return error_at(error, file, number + lines.number, "%s", fault);
		}
		number += lines.number;
	}
	if (ferror(stream))
		return error_set(error, "%s: %s", file, g_strerror(errno));
	if (!reader->rows)
		return error_set(
			error, "%s: holds no table; each begins with \"%s guid 0x...\"", file,
			reader->kind == TABLE_LFTS ? "Unicast lids ... of switch ..." : "Switch:");
	return true;
}

struct table_file *table_file_read(enum table_file_kind kind, const char *file, FILE *stream,
				   GChecksum *digest, GError **error)
{
	struct table_file *table = g_new(struct table_file, 1);
	struct reader reader = { .kind = kind, .table = table, .digest = digest };

	table->switch_by_guid = guid_map_new();
	table->switches = g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);
	table->guid_of_lid = g_new0(uint64_t, LID_END);
	if (read_lines(&reader, file, stream, error))
		return table;
	table_file_free(table);
	return NULL;
}
