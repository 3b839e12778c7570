/*
 * Documents: what operators decide at run time and every manager of the subnet must know, such as
 * tenants and drains. A document is a named map from keys to text. Its owner chooses the keys, so
 * that one decision is one entry, and keeps its own parsed view.
 *
 * Each change of an entry carries a version: a time that never runs backwards, and the run of the
 * manager that made it. Two copies merge entry by entry and the newest version wins, so changes on
 * both sides of a split survive, in whatever order the copies meet.
 *
 * This module is the value alone, for one thread. state/document_file.h keeps it on disk, and
 * election/replication.h copies it to the other managers.
 */
#pragma once

#include "state/document_batch.h"

enum { DOCUMENT_REMOVALS_MAX = 65536 }; /* remembered one by one; see documents_remove */

struct documents;

/* `run` is not 0, and differs for each start of each manager. */
struct documents *documents_new(uint64_t run);
void documents_free(struct documents *documents);
uint64_t documents_run(const struct documents *documents);

/* Later changes get versions from this time on, in microseconds since 1970. */
void documents_set_time(struct documents *documents, uint64_t wall_us);

/*
 * A document's name is a word of letters, and a key is printable ASCII with no space. A value is
 * any text, whose outer white space is dropped. Setting the same value again renews its version.
 * Returns the version's time.
 */
uint64_t documents_put(struct documents *documents, const char *document, const char *key,
		       const char *value);

/*
 * A removal is a change even if the entry is not there, so that it also defeats an older entry that
 * only an absent manager knows. That effect lasts for the next DOCUMENT_REMOVALS_MAX removals. An
 * entry that was there never comes back, however old the copy that still holds it.
 */
void documents_remove(struct documents *documents, const char *document, const char *key);

/* Removes the entries whose keys start with `prefix`, which may be "". */
void documents_remove_all(struct documents *documents, const char *document, const char *prefix);

/* NULL if there is no such entry. Valid until the next change. */
const char *documents_get(const struct documents *documents, const char *document, const char *key);

/* Values may come from a later release or another manager: skip what you cannot read. */
typedef void document_visitor(void *context, const char *key, const char *value, uint64_t time_us);

/* In the order of strcmp on keys. The visitor must not change the documents. */
void documents_visit(const struct documents *documents, const char *document,
		     document_visitor *visit, void *context);

/* Rises whenever another copy changes this document. Its owner then reads it again. */
uint64_t documents_merge_count(const struct documents *documents, const char *document);

/*
 * Counts the changes to this copy, made here or merged. Take it after a change, and compare it with
 * how far the disk and the standbys have got.
 */
uint64_t documents_serial(const struct documents *documents);

/*
 * Appends a batch of text that brings a copy from serial `since` up to date. With 0, or a serial
 * too old, the batch holds everything, and the result is true. Otherwise what came from `receiver`
 * (0 for nobody) is left out.
 */
bool documents_write_batch(const struct documents *documents, uint64_t since, uint64_t receiver,
			   GString *text);

/* Reads the next batch, which came from `sender` (0 for the disk), and merges all of it or none. */
enum batch_result documents_merge_batch(struct documents *documents, struct lines *lines,
					uint64_t sender, GError **error);
