#include "base/base.h"

#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>

void invariant_failed(const char *condition, const char *file, int line)
{
	fprintf(stderr, "weft: bug at %s:%d: expected %s\n", file, line, condition);
	abort();
}

G_GNUC_PRINTF(2, 0)
static void set_message(GError **error, const char *format, va_list arguments)
{
	g_autofree char *raw = g_strdup_vprintf(format, arguments);
	g_autofree char *message = text_printable(raw, strlen(raw));

	g_set_error_literal(error, g_quark_from_static_string("weft"), 0, message);
}

bool error_set(GError **error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	set_message(error, format, arguments);
	va_end(arguments);
	return false;
}

bool error_at(GError **error, const char *file, unsigned line, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	set_message(error, format, arguments);
	va_end(arguments);
	g_prefix_error(error, "%s:%u: ", file, line);
	return false;
}
