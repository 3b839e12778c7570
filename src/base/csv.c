#include "base/csv.h"

#include "base/text.h"

static char find_separator(const char *text)
{
	static const char separators[] = ",;\t";
	size_t counts[sizeof(separators) - 1] = { 0 };
	bool quoted = false;
	unsigned best = 0;

	for (; *text; text++) {
		const char *separator = strchr(separators, *text);

		quoted ^= *text == '"';
		/* A managed switch's description begins with "MF0;". */
		text += g_str_has_prefix(text, "MF0;") ? strlen("MF0") : 0;
		if (separator && !quoted)
			counts[separator - separators]++;
	}
	for (unsigned i = 1; i < G_N_ELEMENTS(counts); i++)
		best = counts[i] > counts[best] ? i : best;
	return separators[best];
}

struct reader {
	const char *at;
	char separator;
	unsigned line;
};

static bool at_cell_end(const struct reader *reader)
{
	return !*reader->at || *reader->at == reader->separator || strchr("\r\n", *reader->at);
}

/* NULL if a quote is not closed. */
static char *take_cell(struct reader *reader)
{
	g_autoptr(GString) cell = g_string_new(NULL);

	reader->at += strspn(reader->at, reader->separator == '\t' ? " " : " \t");
	if (*reader->at == '"') {
		for (reader->at++; *reader->at != '"' || *++reader->at == '"'; reader->at++) {
			if (!*reader->at)
				return NULL;
			reader->line += *reader->at == '\n';
			g_string_append_c(cell, *reader->at);
		}
	}
	for (; !at_cell_end(reader); reader->at++)
		g_string_append_c(cell, *reader->at);
	g_string_replace(cell, "\xc2\xa0", " ", 0);
	g_strstrip(cell->str);
	return g_strdup(cell->str + (*cell->str == '\''));
}

static void clear_row(void *row)
{
	g_strfreev(((struct csv_row *)row)->cells);
}

GArray *csv_parse(const char *file, const char *text, GError **error)
{
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct csv_row));
	struct reader reader = { text + (g_str_has_prefix(text, "\xef\xbb\xbf") ? 3 : 0),
				 find_separator(text), 1 };

	g_array_set_clear_func(rows, clear_row);
	while (*reader.at) {
		g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
		struct csv_row row = { reader.line };

		do {
			char *cell = take_cell(&reader);

			if (!cell) {
				error_at(error, file, row.line, "a quote is not closed");
				return NULL;
			}
			g_ptr_array_add(cells, cell);
			row.count = *cell ? cells->len : row.count;
		} while (*reader.at == reader.separator && reader.at++);
		reader.at += *reader.at == '\r';
		reader.at += *reader.at == '\n';
		reader.line++;
		if (!row.count)
			continue;
		g_ptr_array_add(cells, NULL);
		row.cells = (char **)g_ptr_array_steal(cells, NULL);
		g_array_append_val(rows, row);
	}
	return g_steal_pointer(&rows);
}

void csv_append(GString *out, const char *text)
{
	g_autofree char *printable = text_printable(text, strlen(text));

	g_string_append(out, g_ascii_isalpha(*printable) ? "\"" : "\"'");
	for (const char *letter = printable; *letter; letter++)
		g_string_append_len(out, *letter == '"' ? "\"\"" : letter, *letter == '"' ? 2 : 1);
	g_string_append_c(out, '"');
}
