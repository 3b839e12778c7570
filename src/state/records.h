/*
 * The cache files all have one record a line. This is their common reader, which skips damaged
 * lines with a notice.
 */
#pragma once

#include "base/base.h"

/* In neighbors the GUID is a port's, which for a switch is that of port 0; elsewhere a node's. */
struct link_end {
	uint64_t guid;
	uint8_t port;
};

/* Takes one line, which it may modify; false if the line is damaged. */
typedef bool record_reader(void *target, char *line);

/* `text` may be NULL. Damaged lines give one notice, which quotes nothing. */
void records_read(const char *file, const char *text, record_reader *read, void *target,
		  GPtrArray *notices);

/* The same for a file of our own, whose first line must be "FILE 1". */
bool records_read_versioned(const char *file, const char *text, record_reader *read, void *target,
			    GPtrArray *notices, GError **error);

/* The same for a file of which no line may be lost: any damage is an error. */
bool records_read_whole(const char *file, const char *text, record_reader *read, void *target,
			GError **error);

/* Each takes the next word of the line. */
bool records_take_number(char **rest, uint64_t min, uint64_t max, uint64_t *value);
bool records_take_link_end(char **rest, struct link_end *end); /* GUID:PORT */

#define LINK_END_FORMAT GUID_FORMAT ":%u"
