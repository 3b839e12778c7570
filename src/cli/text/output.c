#include "cli/text/output.h"

#include "base/text.h"

enum { COLUMN_GAP = 2 };

struct cell {
	char *text; /* printable */
	enum style style;
	bool ends_row;
};

struct table {
	GArray *cells;	/* of struct cell, row after row */
	GArray *widths; /* of long, for each column */
	unsigned column;
};

G_GNUC_PRINTF(1, 0) static char *format_printable(const char *format, va_list arguments)
{
	g_autofree char *raw = g_strdup_vprintf(format, arguments);

	return text_printable(raw, strlen(raw));
}

static void append_styled(struct output *out, enum style style, const char *text)
{
	static const char *const codes[] = {
		[STYLE_HEADING] = "1", [STYLE_GOOD] = "32", [STYLE_WARNING] = "33",
		[STYLE_BAD] = "31",    [STYLE_FAINT] = "2",
	};

	if (out->colour && style != STYLE_PLAIN)
		g_string_append_printf(out->text, "\033[%sm%s\033[0m", codes[style], text);
	else
		g_string_append(out->text, text);
}

void output_text(struct output *out, enum style style, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = format_printable(format, arguments);
	va_end(arguments);
	append_styled(out, style, text);
}

void output_end_line(struct output *out)
{
	g_string_append_c(out->text, '\n');
}

void output_line(struct output *out, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = format_printable(format, arguments);
	va_end(arguments);
	g_string_append(out->text, text);
	output_end_line(out);
}

void output_lines(struct output *out, const char *text)
{
	while (*text) {
		int length = (int)strcspn(text, "\n");

		output_line(out, "%.*s", length, text);
		text += length + (text[length] == '\n');
	}
}

struct table *table_new(const char *headings)
{
	struct table *table = g_new0(struct table, 1);

	table->cells = g_array_new(FALSE, FALSE, sizeof(struct cell));
	table->widths = g_array_new(FALSE, TRUE, sizeof(long));
	if (headings) {
		g_auto(GStrv) names = g_strsplit(headings, "|", 0);

		for (char **name = names; *name; name++)
			table_cell(table, STYLE_HEADING, "%s", *name);
		table_end_row(table);
	}
	return table;
}

void table_cell(struct table *table, enum style style, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	struct cell cell = { .text = format_printable(format, arguments), .style = style };
	va_end(arguments);
	g_array_append_val(table->cells, cell);
	if (table->column == table->widths->len)
		g_array_set_size(table->widths, table->column + 1);

	long *width = &g_array_index(table->widths, long, table->column++);

	*width = MAX(*width, g_utf8_strlen(cell.text, -1));
}

void table_end_row(struct table *table)
{
	if (table->column)
		g_array_index(table->cells, struct cell, table->cells->len - 1).ends_row = true;
	table->column = 0;
}

void table_finish(struct table *table, struct output *out)
{
	long padding = 0;

	table_end_row(table);
	for (unsigned i = 0, column = 0; i < table->cells->len; i++) {
		struct cell *cell = &g_array_index(table->cells, struct cell, i);

		if (*cell->text) {
			g_string_append_printf(out->text, "%*s", (int)padding, "");
			append_styled(out, cell->style, cell->text);
			padding = 0;
		}
		padding += g_array_index(table->widths, long, column++) + COLUMN_GAP -
			   g_utf8_strlen(cell->text, -1);
		if (cell->ends_row) {
			output_end_line(out);
			column = 0;
			padding = 0;
		}
		g_free(cell->text);
	}
	g_array_unref(table->cells);
	g_array_unref(table->widths);
	g_free(table);
}
