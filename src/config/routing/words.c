#include "config/routing/words.h"

void words_split(struct words *words, char *line)
{
	static const char separators[] = " \t\v\f,;";
	char *rest;

	line[strcspn(line, "#")] = '\0';
	words->count = 0;
	for (char *word = strtok_r(line, separators, &rest); word && words->count < WORDS_MAX;
	     word = strtok_r(NULL, separators, &rest))
		words->word[words->count++] = word;
}

bool word_to_guid(const char *word, uint64_t *guid)
{
	bool decimal = word[0] != '0' && !word[strspn(word, "0123456789")];
	guint64 bare;

	if (!decimal && strlen(word) == 16 &&
	    g_ascii_string_to_unsigned(word, 16, 1, UINT64_MAX, &bare, NULL)) {
		*guid = bare;
		return true;
	}
	/* A leading zero could mean octal, or hexadecimal that lost its prefix. */
	if (!decimal && g_ascii_strncasecmp(word, "0x", 2) != 0)
		return false;
	return text_to_number(word, UINT64_MAX, guid) && *guid;
}
