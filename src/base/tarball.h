/* Compressed tar archives of plain files, in memory. Any thread. */
#pragma once

#include "base/base.h"

struct tarball_writer;

/* The files go into a folder of this name, and get this time, in seconds since 1970. */
struct tarball_writer *tarball_begin(const char *folder, int64_t time_s);
void tarball_add(struct tarball_writer *writer, const char *name, const void *data, size_t size);
void tarball_add_text(struct tarball_writer *writer, const char *name, const char *text);

/* Frees the writer. */
GBytes *tarball_finish(struct tarball_writer *writer);

/* Writes an archive whole or not at all, for its owner alone. It replaces only a regular file. */
bool tarball_save(const char *path, const void *bytes, size_t size, GError **error);

/* Whether a file that begins with these bytes, 512 if it has them, is an archive. */
bool tarball_recognise(const uint8_t *head, size_t size);

/*
 * A table from each file's name, without its folders, to its GBytes. A NUL byte follows each beyond
 * its size. Refuses an archive that unpacks to more than `max_bytes`. It need not be compressed.
 */
GHashTable *tarball_unpack(GBytes *bytes, size_t max_bytes, GError **error);
