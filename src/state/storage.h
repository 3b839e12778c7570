/* A folder of files that outlive a restart: the cache folder, or memory in tests. */
#pragma once

#include "base/base.h"

struct storage {
	/* The file's text. NULL with no error if it does not exist. */
	char *(*read)(struct storage *storage, const char *name, GError **error);
	/* Replaces the file whole or not at all, and durably. A secret one gets mode 0600. */
	bool (*write)(struct storage *storage, const char *name, const char *text, bool secret,
		      GError **error);
};
