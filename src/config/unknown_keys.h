/*
 * A config file may hold keys that Weft does not know, from another manager or by a slip. This
 * module tells the two apart and words the notice. Any thread.
 */
#pragma once

#include "config/options.h"

struct unknown_key {
	char *name; /* safe to show; NULL for a line that does not start like a key */
	unsigned line;
	const struct option_row *meant; /* the key that it is a near miss of, or NULL */
};

/* An array of struct unknown_key that frees its names. */
GArray *unknown_keys_new(void);

/* Takes the key in lower case. Fails for a near miss of a key that guards isolation or access. */
bool unknown_keys_add(GArray *keys, const char *key, const char *file, unsigned line,
		      GError **error);

/* Appends one summary, and one more line if features of NVIDIA's manager were configured. */
void unknown_keys_report(const GArray *keys, const char *file, GPtrArray *notices);
