/* These functions read files and numbers as people really write them. Any thread may call them. */
#pragma once

#include "base/printable.h"

/* A whole file as a string. Refuses one above `max_bytes` or holding NUL bytes. */
char *text_read_file(const char *path, size_t max_bytes, GError **error);

/*
 * The same for a file that a program wrote, in which a power cut may have left NUL bytes. Each run
 * of them becomes TEXT_DAMAGE, so that no reader takes what remains of that line for a whole one.
 */
char *text_read_damaged_file(const char *path, size_t max_bytes, GError **error);

#define TEXT_DAMAGE "\xef\xbf\xbd"

/* Walks over a text's lines, whatever their endings, past a byte-order mark. */
struct lines {
	const char *file; /* for messages */
	unsigned number;  /* of the line last returned, from 1 */
	const char *rest;
	GString *line;
};

void lines_init(struct lines *lines, const char *file, const char *text);
void lines_clear(struct lines *lines);

/* Declares a `struct lines` that is cleared when it goes out of scope. */
#define AUTO_LINES __attribute__((cleanup(lines_clear))) struct lines

/* The next line with outer white space removed, which the caller may modify; NULL at the end. */
char *lines_next(struct lines *lines);

/* The whole of `word` as a decimal or 0x-prefixed number of at most `max`. */
bool text_to_number(const char *word, uint64_t max, uint64_t *value);
