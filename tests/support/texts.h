/* Assertions on messages, and scratch folders of text files. */
#pragma once

#include "base/base.h"
#include "support/check.h"

#define assert_contains(text, part)                                                       \
	do {                                                                              \
		const char *whole = (text);                                               \
		if (!whole || !strstr(whole, part))                                       \
			fail_msg("expected '%s' in: %s", part, whole ? whole : "(NULL)"); \
	} while (0)

/* The strings of an array, a line each. */
char *texts_join(const GPtrArray *strings);

/* A new, empty folder; scratch_remove deletes it with all it holds, and frees the path. */
char *scratch_new(void);
void scratch_remove(char *folder);

/* NULL for `text` deletes the file. */
void scratch_write(const char *folder, const char *name, const char *text);

/* NULL if there is no such file. */
char *scratch_read(const char *folder, const char *name);
