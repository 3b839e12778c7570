/* Tables as spreadsheets save and open them. Any thread. */
#pragma once

#include "base/base.h"

struct csv_row {
	unsigned line; /* on which it begins */
	char **cells;  /* without quotes and outer white space; ends with NULL */
	unsigned count;
};

/*
 * The rows (struct csv_row) that hold anything. The separator is whichever of comma, semicolon and
 * tab is commonest outside quotes. The apostrophe that csv_append puts before a cell is dropped.
 */
GArray *csv_parse(const char *file, const char *text, GError **error);

/* An empty text where the row has no such column. */
static inline const char *csv_cell(const struct csv_row *row, unsigned column)
{
	return column < row->count ? row->cells[column] : "";
}

/* Appends a quoted cell that no spreadsheet takes for a formula, a number or a date. */
void csv_append(GString *out, const char *text);
