#include "base/text.h"

#include <errno.h>
#include <stdio.h>

static GString *read_bytes(const char *path, size_t max_bytes, GError **error)
{
	g_autoptr(GString) text = g_string_new(NULL);
	FILE *file = fopen(path, "re");
	int failure = file ? 0 : errno;
	char chunk[16384];

	if (file) {
		for (size_t count;
		     text->len <= max_bytes && (count = fread(chunk, 1, sizeof(chunk), file));)
			g_string_append_len(text, chunk, (gssize)count);
		failure = ferror(file) ? errno : 0;
		fclose(file);
	}
	if (failure)
		g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(failure), "%s: %s", path,
			    g_strerror(failure));
	else if (text->len > max_bytes)
		g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED,
			    "%s: larger than the limit of %zu bytes", path, max_bytes);
	else
		return g_steal_pointer(&text);
	return NULL;
}

char *text_read_file(const char *path, size_t max_bytes, GError **error)
{
	g_autoptr(GString) text = read_bytes(path, max_bytes, error);

	if (text && strlen(text->str) == text->len)
		return g_string_free(g_steal_pointer(&text), FALSE);
	if (text)
		error_set(error, "%s: holds NUL bytes; save it as UTF-8 text, not UTF-16", path);
	return NULL;
}

char *text_read_damaged_file(const char *path, size_t max_bytes, GError **error)
{
	g_autoptr(GString) bytes = read_bytes(path, max_bytes, error);

	if (!bytes)
		return NULL;

	GString *text = g_string_sized_new(bytes->len);

	for (size_t at = 0; at < bytes->len; at++) {
		if (bytes->str[at])
			g_string_append_c(text, bytes->str[at]);
		else if (!at || bytes->str[at - 1])
			g_string_append(text, TEXT_DAMAGE);
	}
	return g_string_free(text, FALSE);
}

void lines_init(struct lines *lines, const char *file, const char *text)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";

	if (strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0)
		text += strlen(byte_order_mark);
	*lines = (struct lines){ .file = file, .rest = text, .line = g_string_new(NULL) };
}

void lines_clear(struct lines *lines)
{
	if (lines->line)
		g_string_free(lines->line, TRUE);
	lines->line = NULL;
}

char *lines_next(struct lines *lines)
{
	const char *end = lines->rest;

	if (!*end)
		return NULL;
	while (*end && *end != '\r' && *end != '\n')
		end++;
	g_string_truncate(lines->line, 0);
	g_string_append_len(lines->line, lines->rest, end - lines->rest);
	end += *end == '\r';
	end += *end == '\n';
	lines->rest = end;
	lines->number++;

	/* Text pasted from a web page has no-break spaces. */
	g_string_replace(lines->line, "\xc2\xa0", " ", 0);
	return g_strstrip(lines->line->str);
}

bool text_to_number(const char *word, uint64_t max, uint64_t *value)
{
	bool hex = g_ascii_strncasecmp(word, "0x", 2) == 0;
	guint64 parsed;

	if (!g_ascii_string_to_unsigned(word + (hex ? 2 : 0), hex ? 16 : 10, 0, max, &parsed, NULL))
		return false;
	*value = parsed;
	return true;
}
