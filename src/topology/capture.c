#include "topology/capture.h"

#include <math.h>

#include "base/text.h"

enum { WORDS_MAX = 5, KINDS = CAPTURE_COUNTER + COUNTER_COUNT };

static const char *name_of(unsigned kind)
{
	static const char *const names[CAPTURE_COUNTER] = {
		"NodeInfo",   "NodeDescription", "SwitchInfo",	"PortInfo",
		"P_KeyTable", "FirmwareInfo",	 "GeneralInfo", "BitErrorRate",
	};

	return kind < CAPTURE_COUNTER ? names[kind] : counter_fields[kind - CAPTURE_COUNTER].name;
}

static void append_bytes(GString *text, const uint8_t *bytes, size_t size)
{
	static const char digits[] = "0123456789abcdef";

	size = MIN(size, CAPTURE_BYTES_MAX);
	while (size > 1 && !bytes[size - 1])
		size--;
	for (size_t i = 0; i < size; i++) {
		g_string_append_c(text, digits[bytes[i] >> 4]);
		g_string_append_c(text, digits[bytes[i] & 0xf]);
	}
}

void capture_append(GString *text, const struct capture *capture)
{
	char rate[G_ASCII_DTOSTR_BUF_SIZE];

	g_string_append_printf(text, GUID_FORMAT " %u %s ", capture->guid, capture->port,
			       name_of(capture->kind));
	if (capture->kind >= CAPTURE_COUNTER)
		g_string_append_printf(text, "%" PRIu64 " ", capture->total);
	if (capture->kind >= CAPTURE_BIT_ERROR_RATE)
		g_string_append(text, g_ascii_formatd(rate, sizeof(rate), "%.4g", capture->rate));
	else
		append_bytes(text, capture->bytes, capture->size);
	g_string_append_c(text, '\n');
}

static bool take_bytes(const char *word, uint8_t *bytes, size_t *size)
{
	memset(bytes, 0, CAPTURE_BYTES_MAX);
	for (*size = 0; *word; word += 2) {
		if (*size == CAPTURE_BYTES_MAX || !g_ascii_isxdigit(word[0]) ||
		    !g_ascii_isxdigit(word[1]))
			return false;
		bytes[(*size)++] =
			g_ascii_xdigit_value(word[0]) << 4 | g_ascii_xdigit_value(word[1]);
	}
	return true;
}

static bool take_rate(const char *word, double *rate)
{
	char *end;

	*rate = g_ascii_strtod(word, &end);
	return !*end && isfinite(*rate) && *rate >= 0;
}

/* Returns what is wrong with the words after the name, or NULL. */
static const char *take_value(char **words, unsigned count, struct capture *capture, uint8_t *bytes)
{
	if (capture->kind >= CAPTURE_COUNTER)
		return count == 2 && text_to_number(words[0], UINT64_MAX, &capture->total) &&
				       take_rate(words[1], &capture->rate)
			       ? NULL
			       : "expected a counter's total and its rise a second";
	if (capture->kind == CAPTURE_BIT_ERROR_RATE)
		return count == 1 && take_rate(words[0], &capture->rate)
			       ? NULL
			       : "expected a rate such as 1e-6";
	return count == 1 && take_bytes(words[0], bytes, &capture->size)
		       ? NULL
		       : "expected one word of up to 4,096 bytes in hexadecimal";
}

static const char *take_line(char *line, capture_taker *take, void *context)
{
	char *words[WORDS_MAX + 1], *rest;
	uint8_t bytes[CAPTURE_BYTES_MAX];
	struct capture capture = { .bytes = bytes };
	unsigned count = 0;
	uint64_t port;

	line[strcspn(line, "#")] = '\0';
	while (count <= WORDS_MAX && (words[count] = strtok_r(count ? NULL : line, " \t", &rest)))
		count++;
	if (!count)
		return NULL;
	if (count < 3 || !text_to_number(words[0], UINT64_MAX, &capture.guid) ||
	    !text_to_number(words[1], UINT8_MAX, &port))
		return "expected a node's GUID, a port's number, a name and a value";
	capture.port = port;
	while (capture.kind < KINDS && g_ascii_strcasecmp(words[2], name_of(capture.kind)) != 0)
		capture.kind++;
	if (capture.kind == KINDS)
		return NULL;

	const char *problem = take_value(words + 3, count - 3, &capture, bytes);

	return problem ? problem : take(context, &capture);
}

bool capture_read(const char *file, const char *text, capture_taker *take, void *context,
		  GError **error)
{
	AUTO_LINES lines;

	lines_init(&lines, file, text);
	for (char *line; (line = lines_next(&lines));) {
		const char *problem = take_line(line, take, context);

		if (problem)
			return error_at(error, file, lines.number, "%s", problem);
	}
	return true;
}
