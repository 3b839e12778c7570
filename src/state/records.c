#include "state/records.h"

#include "config/words.h"

static void read_lines(struct lines *lines, record_reader *read, void *target, GPtrArray *notices)
{
	unsigned damaged = 0, first_damaged = 0;

	for (char *line; (line = lines_next(lines));)
		if (*words_uncomment(line) && !read(target, line) && !damaged++)
			first_damaged = lines->number;
	if (damaged == 1)
		notices_add(notices, "%s:%u: skipped a line that is damaged or contradicts another",
			    lines->file, first_damaged);
	else if (damaged)
		notices_add(notices,
			    "%s:%u: skipped this and %u more lines that are damaged or contradict "
			    "others",
			    lines->file, first_damaged, damaged - 1);
}

void records_read(const char *file, const char *text, record_reader *read, void *target,
		  GPtrArray *notices)
{
	AUTO_LINES lines;

	lines_init(&lines, file, text ? text : "");
	read_lines(&lines, read, target, notices);
}

/* NULL if the file has nothing but blank lines and comments. */
static char *first_line(struct lines *lines, const char *file, const char *text)
{
	char *line;

	lines_init(lines, file, text ? text : "");
	while ((line = lines_next(lines)) && !*words_uncomment(line))
		continue;
	return line;
}

static bool check_version(const struct lines *lines, char *header, GError **error)
{
	return (words_equal(words_take(&header), lines->file) && strcmp(header, "1") == 0) ||
	       error_at(error, lines->file, lines->number,
			"expected '%s 1': the file is damaged, or of a later version", lines->file);
}

bool records_read_versioned(const char *file, const char *text, record_reader *read, void *target,
			    GPtrArray *notices, GError **error)
{
	AUTO_LINES lines;
	char *header = first_line(&lines, file, text);

	if (!header)
		return true;
	if (strstr(header, TEXT_DAMAGE)) {
		notices_add(notices, "%s: its first line is damaged, so all of it is skipped",
			    file);
		return true;
	}
	if (!check_version(&lines, header, error))
		return false;
	read_lines(&lines, read, target, notices);
	return true;
}

bool records_read_whole(const char *file, const char *text, record_reader *read, void *target,
			GError **error)
{
	AUTO_LINES lines;
	char *line = first_line(&lines, file, text);

	if (line && !check_version(&lines, line, error))
		return false;
	while ((line = lines_next(&lines)))
		if (strstr(line, TEXT_DAMAGE) || (*words_uncomment(line) && !read(target, line)))
			return error_at(error, file, lines.number, "the line is damaged");
	return true;
}

bool records_take_number(char **rest, uint64_t min, uint64_t max, uint64_t *value)
{
	return words_to_number(words_take(rest), min, max, value);
}

bool records_take_link_end(char **rest, struct link_end *end)
{
	char *port = words_take(rest);
	const char *guid = strsep(&port, ":");
	uint64_t number;

	if (!port || !words_to_number(guid, 1, UINT64_MAX, &end->guid) ||
	    !words_to_number(port, 0, UINT8_MAX, &number))
		return false;
	end->port = number;
	return true;
}
