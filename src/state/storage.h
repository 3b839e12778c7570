/*
 * Storage is a folder of files that outlive a restart. It is the cache folder in the daemon, and
 * lives in memory in tests and simulations.
 */
#pragma once

#include "base/base.h"

struct storage {
	/* The file's text. NULL with no error if it does not exist. */
	char *(*read)(struct storage *storage, const char *name, GError **error);
	/* Replaces the file whole or not at all, and durably. A secret one gets mode 0600. */
	bool (*write)(struct storage *storage, const char *name, const char *text, bool secret,
		      GError **error);
	void (*free)(struct storage *storage);
	/* Adds to a file that `write` made, durably. A failure may leave a part of the text there.
	 */
	bool (*append)(struct storage *storage, const char *name, const char *text, GError **error);
};

/*
 * The cache folder as the manager of one port sees it. The first port to use a folder keeps its
 * files at the top, where OpenSM looks; any other gets a folder of its own inside. Creates what is
 * missing, unless `read_only`, which also makes every write fail. Read-only, GUID 0 means the top.
 * Safe on any thread.
 */
struct storage *storage_open_folder(const char *path, uint64_t port_guid, bool read_only,
				    GError **error);

/* Where this storage writes. */
const char *storage_folder_path(const struct storage *storage);

/* Files in memory, safe on any thread. While it is full, every write fails and changes nothing. */
struct storage *storage_new_memory(void);
void storage_memory_set_full(struct storage *storage, bool full);
bool storage_memory_is_secret(struct storage *storage, const char *name);

/* Frees either kind. */
void storage_free(struct storage *storage);
