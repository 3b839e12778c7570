/*
 * A config file may hold keys that Weft does not know, from another manager or by a slip. This
 * module tells the two apart and words the notice. Any thread.
 */
#pragma once

#include "base/text.h"
#include "config/options.h"

struct unknown_key {
	char *name; /* safe to show; NULL for a line that does not start like a key */
	unsigned line;
	bool in_use;			/* its value is none of those that switch a thing off */
	const struct option_row *meant; /* the key that it is a near miss of, or NULL */
};

/* An array of struct unknown_key that frees its names. */
GArray *unknown_keys_new(void);

/*
 * Takes the key in lower case, from the current one of `lines`. Fails if ignoring it could open the
 * fabric: for a guard of NVIDIA's that is switched on, and for a near miss of one of Weft's.
 */
bool unknown_keys_add(GArray *keys, const char *key, const char *value, const struct lines *lines,
		      GError **error);

/* Appends one summary, and one more line if features of NVIDIA's manager are in use. */
void unknown_keys_report(const GArray *keys, const char *file, GPtrArray *notices);
