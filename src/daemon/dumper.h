/*
 * Keeps the dump files current: the routing dumps, opensm-sa.dump and the list of virtual ports. It
 * takes a snapshot on the core's thread and writes it on a worker, at most once a second.
 */
#pragma once

#include "daemon/workers.h"
#include "sm/sm.h"

/* Start from these three members, and zeros. */
struct dumper {
	struct sm *sm;
	struct log *log;
	struct workers *workers; /* it uses their report queue */

	uint64_t generation, sa_changes;	    /* as last written */
	uint64_t routes_serial, served, mft_writes; /* the same, for the routing dumps */
	bool with_tables;
	char vports_digest[65]; /* of the file's name and rows; the workers', who run one dump at a
				   time */
	uint64_t not_before_us;
	struct log_limit failures;
};

/* Call it after each turn. Returns when it next needs to be called. */
uint64_t dumper_run(struct dumper *dumper, const char *folder, uint64_t now_us);

/* Starts writing whatever is due, without a pause: the manager is about to stop. */
void dumper_catch_up(struct dumper *dumper, const char *folder);
