#include "base/printable.h"

static bool is_printable(gunichar character)
{
	GUnicodeType type = g_unichar_type(character);

	return type != G_UNICODE_CONTROL && type != G_UNICODE_FORMAT &&
	       type != G_UNICODE_LINE_SEPARATOR && type != G_UNICODE_PARAGRAPH_SEPARATOR;
}

char *text_printable(const char *raw, size_t length)
{
	const char *end = raw + strnlen(raw, length);
	GString *text = g_string_sized_new(end - raw);

	while (raw < end) {
		gunichar character = g_utf8_get_char_validated(raw, end - raw);

		if (g_unichar_validate(character) && is_printable(character)) {
			g_string_append_unichar(text, character);
			raw = g_utf8_next_char(raw);
		} else {
			g_string_append_printf(text, "\\x%02x", (unsigned char)*raw++);
		}
	}
	return g_string_free(text, FALSE);
}
