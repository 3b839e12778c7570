/* The words of a line in a routing file. Any thread. */
#pragma once

#include "base/text.h"

enum { WORDS_MAX = 260 }; /* a keyword or a GUID, and every port */

struct words {
	char *word[WORDS_MAX];
	unsigned count;
};

/* Splits `line` in place at white space, commas and semicolons, up to a `#`. */
void words_split(struct words *words, char *line);

/* A nonzero GUID: hexadecimal with 0x or in full 16 digits, else decimal. */
bool word_to_guid(const char *word, uint64_t *guid);
