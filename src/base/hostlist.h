/*
 * Slurm's host lists, such as "gpu[001-064,070],login1" and "rack[1-2]n[1-4]". Both directions keep
 * the order of the names, which is a job's order of ranks. Any thread.
 */
#pragma once

#include "base/base.h"

enum { HOSTLIST_NAMES_MAX = 1 << 16, HOSTLIST_NAME_BYTES_MAX = 512 };

/* One string or more, repeats included. Only commas separate names, so a name may hold spaces. */
GPtrArray *hostlist_expand(const char *text, GError **error);

/* Joins strings, with a range for neighbours that differ only in the number at their end. */
char *hostlist_compress(const GPtrArray *list);
