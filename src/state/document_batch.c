#include "state/document_batch.h"

#include "config/words.h"

enum { NAME_BYTES_MAX = 32, CHECKSUM_DIGITS = 16 };

/* Leaves room to count on from any time that is accepted. */
#define TIME_MAX (UINT64_MAX / 2)

bool document_path_is_valid(const char *path)
{
	size_t name = strspn(path, G_CSET_a_2_z "-_"), length = strlen(path);

	for (const char *c = path; *c; c++)
		if (!g_ascii_isgraph(*c))
			return false;
	return name && name <= NAME_BYTES_MAX && path[name] == '/' &&
	       length - name - 1 <= DOCUMENT_KEY_MAX;
}

size_t batch_write_start(GString *text, bool whole)
{
	size_t start = text->len;

	g_string_append(text, whole ? "whole\n" : "changes\n");
	return start;
}

void batch_write_line(GString *text, const struct batch_line *line)
{
	const char *kind = line->value ? "set" : "unset";
	char head[64];

	g_snprintf(head, sizeof(head), "%s %" PRIx64 " %" PRIu64, line->path ? kind : "seen",
		   line->version.run, line->version.time_us);
	g_string_append(text, head);
	if (line->path)
		g_string_append(g_string_append_c(text, ' '), line->path);
	if (line->value && *line->value)
		g_string_append_uri_escaped(g_string_append_c(text, ' '), line->value,
					    " ,:=/\"{}[]", FALSE);
	g_string_append_c(text, '\n');
}

void batch_write_end(GString *text, size_t start)
{
	g_autofree char *sum = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str + start,
							     (gssize)(text->len - start));

	g_string_append_printf(text, "end %.*s\n", CHECKSUM_DIGITS, sum);
}

static void clear_line(void *data)
{
	struct batch_line *line = data;

	g_free(line->path);
	g_free(line->value);
}

static bool read_line(GArray *lines, char *rest)
{
	const char *kind = words_take(&rest);
	struct batch_line line = { 0 };
	bool sets = strcmp(kind, "set") == 0;

	if (!words_to_hex(words_take(&rest), &line.version.run) || !line.version.run ||
	    !words_to_number(words_take(&rest), 1, TIME_MAX, &line.version.time_us))
		return false;
	if (sets || strcmp(kind, "unset") == 0)
		line.path = g_strdup(words_take(&rest));
	if (sets)
		line.value = g_uri_unescape_string(rest, NULL);
	g_array_append_val(lines, line);
	if (!line.path)
		return strcmp(kind, "seen") == 0 && !*rest;
	return document_path_is_valid(line.path) && (sets ? line.value != NULL : !*rest);
}

enum batch_result batch_read(struct lines *lines, struct batch *batch, GError **error)
{
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
	unsigned first = 0, unreadable = 0;

	batch->lines = g_array_new(FALSE, FALSE, sizeof(struct batch_line));
	g_array_set_clear_func(batch->lines, clear_line);
	for (char *line; (line = lines_next(lines));) {
		if (!*line)
			continue;
		if (g_str_has_prefix(line, "end ") &&
		    strlen(line) >= strlen("end ") + CHECKSUM_DIGITS) {
			if (unreadable)
				error_at(error, lines->file, unreadable, "the line is damaged");
			else if (!first ||
				 strncmp(line + strlen("end "), g_checksum_get_string(sum),
					 CHECKSUM_DIGITS) != 0)
				error_at(error, lines->file, lines->number,
					 "the lines from %u on do not fit their checksum",
					 first ? first : lines->number);
			else
				return BATCH_MERGED;
			return BATCH_DAMAGED;
		}
		g_checksum_update(sum, (const guchar *)line, -1);
		g_checksum_update(sum, (const guchar *)"\n", 1);
		if (!first)
			batch->whole = strcmp(line, "whole") == 0;

		bool readable = first ? read_line(batch->lines, line)
				      : batch->whole || strcmp(line, "changes") == 0;

		first = first ? first : lines->number;
		if (!readable && !unreadable)
			unreadable = lines->number;
	}
	/* A write that was interrupted spoils only its last line. */
	if (unreadable && unreadable + 1 < lines->number) {
		error_at(error, lines->file, unreadable, "the line is damaged");
		return BATCH_DAMAGED;
	}
	return first ? BATCH_CUT_SHORT : BATCH_NONE;
}
