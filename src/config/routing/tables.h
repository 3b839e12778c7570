/*
 * Dumps of forwarding tables (from OpenSM, Weft, ibroute or dump_fts) and of LID matrices, as the
 * `file` engine reads them. Immutable once read; any thread.
 */
#pragma once

#include "base/guid_map.h"

#include <stdio.h>

enum table_file_kind { TABLE_LFTS, TABLE_LID_MATRIX };

struct table_file {
	GHashTable *switch_by_guid; /* a guid_map into `switches` */
	GPtrArray *switches;	    /* a GByteArray of packed rows for each */
	uint64_t *guid_of_lid;	    /* whose a unicast LID was when it was dumped; 0 if not said */
};

/* One port from a forwarding table; from a LID matrix, all those with the fewest hops. */
struct table_row {
	uint16_t lid;
	unsigned port_count;
	const uint8_t *ports;
};

/*
 * Reads line by line, since a dump can be gigabytes long, and passes over banners and prompts.
 * Adds what the file means to `digest`.
 */
struct table_file *table_file_read(enum table_file_kind kind, const char *file, FILE *stream,
				   GChecksum *digest, GError **error);
void table_file_free(struct table_file *table);

/* The packed rows of a switch, or NULL. */
const GByteArray *table_file_rows(const struct table_file *table, uint64_t guid);

/* Unpacks the row at *offset, which starts at 0, and moves on. False at the end. */
bool table_row_next(const GByteArray *rows, size_t *offset, struct table_row *row);
