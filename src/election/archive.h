/*
 * The archive holds what operators decided at run time: the documents, their file in the cache
 * folder, and their copies on the other managers. Whoever owns a document changes it directly, and
 * the archive's next turn stores and sends the change. The core's thread only.
 */
#pragma once

#include "election/replication.h"
#include "fabric/context.h"
#include "state/document_file.h"

struct election;

struct archive {
	struct context *context;
	struct documents *documents;
	struct document_file *file;
	struct replication *replication;
	struct election *election;
	uint64_t run_serial; /* of the documents, at the end of the last turn */

	/* No master is known to have had changes that this copy lacks. */
	bool is_current;
	uint64_t followed_guid, followed_us; /* the master whose copy we last kept up with */
};

/* Reads the file. `run` is as for documents_new. */
struct archive *archive_open(struct context *context, struct storage *storage,
			     struct job_runner *jobs, uint64_t run, GError **error);
void archive_connect(struct archive *archive, struct election *election,
		     struct requester *requester);

/* Before the requester is freed, and only once the job runner will finish no more jobs. */
void archive_close(struct archive *archive);

/* Returns when it next has work. */
uint64_t archive_run(struct archive *archive);

/* Whether a write is under way or due, and the last did not fail. */
bool archive_is_saving(const struct archive *archive);
