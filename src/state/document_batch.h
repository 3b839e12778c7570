/*
 * The text in which changes to documents are stored and sent. A batch ends with a checksum of its
 * lines, so that it is taken whole or not at all:
 *
 *	whole                          or "changes"
 *	seen RUN TIME                  every change of that run up to this time is accounted for
 *	set RUN TIME DOCUMENT/KEY VALUE
 *	unset RUN TIME DOCUMENT/KEY
 *	end CHECKSUM
 */
#pragma once

#include "base/text.h"

enum { DOCUMENT_KEY_MAX = 200, DOCUMENT_VALUE_MAX = 1 << 20 }; /* bytes */

enum batch_result {
	BATCH_MERGED,
	BATCH_NONE,	 /* the text had ended */
	BATCH_CUT_SHORT, /* it ended inside the batch */
	BATCH_DAMAGED,	 /* sets the error */
};

struct document_version {
	uint64_t time_us, run;
};

struct batch_line {
	struct document_version version;
	char *path;  /* DOCUMENT/KEY; NULL for "seen" */
	char *value; /* NULL for a removal */
};

struct batch {
	bool whole;
	GArray *lines; /* struct batch_line */
};

bool document_path_is_valid(const char *path);

/* Returns where the batch starts in the text, for batch_write_end. */
size_t batch_write_start(GString *text, bool whole);
void batch_write_line(GString *text, const struct batch_line *line);
void batch_write_end(GString *text, size_t start);

/* BATCH_MERGED stands for a good batch. Unreference batch->lines whatever the result. */
enum batch_result batch_read(struct lines *lines, struct batch *batch, GError **error);
