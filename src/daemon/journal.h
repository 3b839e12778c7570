/*
 * Where the daemon's log goes: a file in OpenSM's line format, the terminal, syslog, and the ring
 * behind `weft events`. Calls belong to the core's thread; a worker does the writing, so that a
 * stalled disk or terminal cannot stall the fabric.
 */
#pragma once

#include "commands/event_ring.h"
#include "daemon/workers.h"

struct journal_options {
	const char *path;   /* "stdout", "stderr", a file, or NULL for none */
	const char *prefix; /* of syslog messages, or NULL */
	uint64_t max_bytes; /* at which the file starts afresh; 0 for no limit */
	bool terminal;	    /* show announcements and errors there too */
	bool stdout_taken;  /* so announcements go to standard error */
	bool syslog;	    /* send announcements there too */
	bool syslog_errors; /* and errors, where no terminal would show them */
};

struct journal {
	struct log log;
	struct event_ring events;
	bool synchronous; /* write each line before going on */

	/* The rest belongs to journal.c. */
	struct workers *workers;
	struct journal_file *file;
	struct journal_options options;
	GArray *pending;
	uint64_t dropped;
	bool reopen;
};

/* Whether a log of this name goes to standard output. */
bool journal_is_stdout(const char *path);

/* Uses the disk queue of `workers`. */
struct journal *journal_open(const struct journal_options *options, bool erase,
			     struct workers *workers, GError **error);

/* Writes what is left, and waits for that. */
void journal_close(struct journal *journal);

/* Opens the file again, as after rotation, and takes new options unless they are NULL. */
void journal_reopen(struct journal *journal, const struct journal_options *options);

/* Records why the start failed, everywhere but on the terminal, which has been told. */
void journal_note_last_words(struct journal *journal, const char *message);

/* Passes the lines so far to the worker. Call it at the end of every turn. */
void journal_flush(struct journal *journal);
