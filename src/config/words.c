#include "config/words.h"

enum { SHOWN_BYTES = 40, COMPARED_BYTES = 64, RATE_CODE_MIN = 2, RATE_CODE_MAX = 24 };

char *words_uncomment(char *line)
{
	*strchrnul(line, '#') = '\0';
	return g_strstrip(line);
}

char *words_take(char **rest)
{
	char *word = *rest, *end = word;

	while (*end && !g_ascii_isspace(*end))
		end++;
	while (g_ascii_isspace(*end))
		*end++ = '\0';
	*rest = end;
	return word;
}

bool words_equal(const char *a, const char *b)
{
	return g_ascii_strcasecmp(a, b) == 0;
}

bool words_to_number(const char *word, uint64_t min, uint64_t max, uint64_t *value)
{
	uint64_t number;

	if (!text_to_number(word, max, &number) || number < min)
		return false;
	if (word[0] == '0' && g_ascii_isdigit(word[1]) && number >= 8)
		return false;
	*value = number;
	return true;
}

bool words_to_hex(const char *word, uint64_t *value)
{
	guint64 number;

	if (g_ascii_strncasecmp(word, "0x", 2) == 0)
		word += 2;
	if (!g_ascii_string_to_unsigned(word, 16, 0, UINT64_MAX, &number, NULL))
		return false;
	*value = number;
	return true;
}

bool words_keep_first_guid(char *text)
{
	static const char separators[] = ", \t";
	g_auto(GStrv) words = g_strsplit_set(text, separators, -1);
	unsigned count = 0;
	uint64_t guid;

	for (char **word = words; *word; word++) {
		if (**word && !words_to_hex(*word, &guid))
			return false;
		count += **word != '\0';
	}
	if (count > 1)
		text[strcspn(text, separators)] = '\0';
	return count > 1;
}

bool words_to_mtu(const char *word, uint8_t *code)
{
	uint64_t number;

	if (!words_to_number(word, 1, 4096, &number))
		return false;
	for (unsigned candidate = 1; candidate <= 5; candidate++) {
		if (number == candidate || number == 128U << candidate) {
			*code = candidate;
			return true;
		}
	}
	return false;
}

bool words_to_rate(const char *word, uint8_t *code)
{
	uint64_t number;

	if (!words_to_number(word, RATE_CODE_MIN, RATE_CODE_MAX, &number))
		return false;
	*code = number;
	return true;
}

struct shown words_show(const char *word)
{
	g_autofree char *printable = text_printable(word, SHOWN_BYTES);
	bool cut = strnlen(word, SHOWN_BYTES + 1) > SHOWN_BYTES;
	struct shown shown;

	g_snprintf(shown.text, sizeof(shown.text), "%s%s", printable, cut ? "..." : "");
	return shown;
}

unsigned words_distance(const char *a, const char *b)
{
	size_t rows = strnlen(a, COMPARED_BYTES), columns = strnlen(b, COMPARED_BYTES);
	uint8_t cost[COMPARED_BYTES + 1][COMPARED_BYTES + 1];

	for (size_t i = 0; i <= rows; i++) {
		for (size_t j = 0; j <= columns; j++) {
			unsigned best = i + j;

			if (i && j) {
				best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1U;
				best = MIN(best,
					   cost[i - 1][j - 1] + (a[i - 1] != b[j - 1] ? 1U : 0));
			}
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = MIN(best, cost[i - 2][j - 2] + 1U);
			cost[i][j] = best;
		}
	}
	return cost[rows][columns];
}

void notices_add(GPtrArray *notices, const char *format, ...)
{
	va_list arguments;

	if (!notices)
		return;
	va_start(arguments, format);
	g_ptr_array_add(notices, g_strdup_vprintf(format, arguments));
	va_end(arguments);
}
