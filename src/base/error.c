#include "base/error.h"

#include "base/printable.h"

#define DOMAIN g_quark_from_static_string("weft")

G_GNUC_PRINTF(3, 0)
static void set_message(GError **error, enum error_code code, const char *format, va_list arguments)
{
	g_autofree char *raw = g_strdup_vprintf(format, arguments);
	g_autofree char *message = text_printable(raw, strlen(raw));

	g_set_error_literal(error, DOMAIN, code, message);
}

bool error_set(GError **error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	set_message(error, ERROR_FAILED, format, arguments);
	va_end(arguments);
	return false;
}

bool error_at(GError **error, const char *file, unsigned line, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	set_message(error, ERROR_FAILED, format, arguments);
	va_end(arguments);
	g_prefix_error(error, "%s:%u: ", file, line);
	return false;
}

bool error_set_code(GError **error, enum error_code code, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	set_message(error, code, format, arguments);
	va_end(arguments);
	return false;
}

enum error_code error_code_of(const GError *error)
{
	return error->domain == DOMAIN ? error->code : ERROR_FAILED;
}

const char *error_code_name(enum error_code code)
{
	static const char *const names[ERROR_CODES] = {
		"failed",    "usage",	"denied",  "not_found", "ambiguous",   "not_master",
		"not_ready", "refused", "timeout", "busy",	"unreachable",
	};

	return names[code];
}
