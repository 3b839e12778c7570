#include "topology/scan.h"

#include <errno.h>

/* The length of the escape sequence that starts at `at`. */
static size_t escape_length(const char *at)
{
	size_t length = 2;

	if (at[1] == '[') {
		while (at[length] >= ' ' && at[length] < '@')
			length++;
	} else if (at[1] == ']') {
		length += strcspn(at + length, "\a");
	} else if (at[1] != '(') {
		return at[1] ? 2 : 1;
	}
	return length + (at[length] != '\0');
}

char *scan_next_line(struct lines *lines)
{
	char *line = lines_next(lines);
	char *to = line ? strchr(line, '\033') : NULL;

	if (!to)
		return line;
	for (const char *from = to; *from;)
		if (*from == '\033')
			from += escape_length(from);
		else
			*to++ = *from++;
	*to = '\0';
	return g_strstrip(line);
}

static void skip_space(char **at)
{
	while (g_ascii_isspace(**at))
		++*at;
}

bool scan_text(char **at, const char *text)
{
	skip_space(at);
	if (g_ascii_strncasecmp(*at, text, strlen(text)) != 0)
		return false;
	*at += strlen(text);
	return true;
}

bool scan_number(char **at, unsigned base, uint64_t max, uint64_t *value)
{
	char *end;

	skip_space(at);
	if (!g_ascii_isxdigit(**at))
		return false;
	errno = 0;

	uint64_t number = g_ascii_strtoull(*at, &end, base);

	if (end == *at || errno || number > max)
		return false;
	*value = number;
	*at = end;
	return true;
}

char *scan_quoted(char **at)
{
	char *start = *at;
	char *end = scan_text(&start, "\"") ? strchr(start, '"') : NULL;

	if (!end)
		return NULL;
	*end = '\0';
	*at = end + 1;
	return start;
}

uint8_t scan_width_of_lanes(uint64_t lanes)
{
	for (unsigned width = WIDTH_1X; width <= WIDTH_2X; width <<= 1)
		if (link_width_lanes(width) == lanes)
			return width;
	return 0;
}

uint8_t scan_width(char **at)
{
	char *rest = *at;
	uint64_t lanes;

	if (!scan_number(&rest, 10, UINT8_MAX, &lanes) || !scan_text(&rest, "x") ||
	    !scan_width_of_lanes(lanes))
		return 0;
	*at = rest;
	return scan_width_of_lanes(lanes);
}

enum link_speed scan_speed(char **at)
{
	/* FDR10 comes before FDR, so the longer name wins. */
	for (enum link_speed speed = SPEED_SDR; speed < SPEED_COUNT; speed++)
		if (scan_text(at, link_speed_name(speed)))
			return speed;
	return SPEED_UNKNOWN;
}
