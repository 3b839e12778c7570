/*
 * Text for a person to read. Whatever is formatted here comes out printable, so a name from the
 * fabric cannot steer a terminal; that includes "\n", so end lines with the calls made for it.
 */
#pragma once

#include "base/base.h"

enum style { STYLE_PLAIN, STYLE_HEADING, STYLE_GOOD, STYLE_WARNING, STYLE_BAD, STYLE_FAINT };

struct output {
	GString *text;
	bool colour;
};

void output_text(struct output *out, enum style style, const char *format, ...) G_GNUC_PRINTF(3, 4);
void output_end_line(struct output *out);
void output_line(struct output *out, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Text of several lines, keeping its line breaks. */
void output_lines(struct output *out, const char *text);

/* Columns, aligned when the table is finished. */
struct table;

/* Headings are separated by '|'; NULL for none. */
struct table *table_new(const char *headings);
void table_cell(struct table *table, enum style style, const char *format, ...) G_GNUC_PRINTF(3, 4);
void table_end_row(struct table *table);

/* Writes the table and frees it. */
void table_finish(struct table *table, struct output *out);
