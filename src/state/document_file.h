/*
 * Keeps the documents in the cache folder, on the core's thread. The file is one batch with
 * everything, followed by a batch for each later write, so a change costs one short append. One
 * write is under way at a time, and the changes made meanwhile share the next.
 */
#pragma once

#include "base/job.h"
#include "state/documents.h"
#include "state/storage.h"

#define DOCUMENT_FILE "weft-documents"

/*
 * Merges the text of the file, which may be NULL, into `documents`. A last batch that is cut short
 * was never acknowledged, and is left out with a notice. Any other damage is an error, since a lost
 * removal would give a key back.
 */
bool document_file_parse(struct documents *documents, const char *text, GPtrArray *notices,
			 GError **error);

struct document_file;

/* Reads the file into `documents`, which must be new and outlive the result. */
struct document_file *document_file_open(struct documents *documents, struct storage *storage,
					 struct job_runner *jobs, GPtrArray *notices,
					 GError **error);

/* Only once the job runner will finish no more jobs. */
void document_file_free(struct document_file *file);

/* Starts a write if one is due. Returns when a failed one is to be tried again, or NEVER. */
uint64_t document_file_run(struct document_file *file, uint64_t now_us);

/* The serial up to which changes are on the disk. */
uint64_t document_file_serial(const struct document_file *file);

/* Why the last write failed; NULL if it did not. */
const char *document_file_failure(const struct document_file *file);
