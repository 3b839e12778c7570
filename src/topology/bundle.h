/*
 * A bundle is one archive that describes a fabric well enough to bring it up in the simulator, with
 * what its manager knew of it. This module names its files and opens one; report/bundle.h writes
 * one, and docs/diagnosing.md gives the format. Any thread.
 */
#pragma once

#include "base/base.h"

#define BUNDLE_FORMAT "weft-bundle"
#define BUNDLE_MANIFEST "manifest.txt" /* whose first line is BUNDLE_FORMAT and the version */
#define BUNDLE_TOPOLOGY "fabric.topo"
#define BUNDLE_DEVICES "devices.txt"
#define BUNDLE_CONFIG "opensm.conf"
#define BUNDLE_LFT_FORMAT "lft-" GUID_FORMAT ".bin" /* a switch's output port for each LID */

enum { BUNDLE_VERSION = 1 };

struct bundle {
	char *path; /* for messages */
	GHashTable *files;
};

/* Whether this is the name of a regular file that holds an archive. */
bool bundle_is_at(const char *path);

struct bundle *bundle_load(const char *path, GError **error);
struct bundle *bundle_unpack(const char *path, GBytes *archive, GError **error);
void bundle_free(struct bundle *bundle);

/* A file's bytes, followed by a NUL; NULL if it is not there. `size` may be NULL. */
const char *bundle_file(const struct bundle *bundle, const char *name, size_t *size);
