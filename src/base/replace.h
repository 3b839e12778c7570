/*
 * Replaces a file whole or not at all, by way of a temporary file beside it. GLib's call for this
 * keeps the mode of the old file, which OpenSM leaves readable by all, and its temporary files
 * cannot be told from an operator's copies once a kill has left them behind. Any thread.
 */
#pragma once

#include "base/base.h"

#include <stdio.h>

struct replacement {
	FILE *file; /* holds a shared flock, which tells it from a leftover */
	char *path, *temporary;
};

/* After a success, write to `file` and call replace_finish or replace_abandon. */
bool replace_begin(struct replacement *next, const char *path, int mode, GError **error);

/* With `flush`, the contents are on the disk before they take the old file's place. */
bool replace_finish(struct replacement *next, bool flush, GError **error);
void replace_abandon(struct replacement *next);

/* All of the above, with a flush. */
bool replace_with_text(const char *path, const char *text, int mode, GError **error);

/* Deletes the temporary files in a folder that no running process is writing. */
void replace_remove_leftovers(const char *folder);
