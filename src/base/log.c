#include "base/log.h"

#include "base/text.h"

enum { LIMIT_PER_WINDOW = 10, LIMIT_WINDOW_S = 60 };

G_GNUC_PRINTF(4, 0)
static void write_line(struct log *log, enum log_level level, unsigned withheld, const char *format,
		       va_list arguments)
{
	if (!((log->mask | LOG_LEVEL_SYSTEM) & level))
		return;

	g_autoptr(GString) raw = g_string_new(NULL);

	g_string_vprintf(raw, format, arguments);
	if (withheld)
		g_string_append_printf(raw, " (%u earlier messages like this were withheld)",
				       withheld);

	g_autofree char *line = text_printable(raw->str, raw->len);

	log->write(log->context, level, line);
}

void log_write(struct log *log, enum log_level level, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	write_line(log, level, 0, format, arguments);
	va_end(arguments);
}

void log_limited(struct log *log, struct log_limit *limit, uint64_t now_us, enum log_level level,
		 const char *format, ...)
{
	va_list arguments;

	if (now_us >= limit->window_end_us) {
		limit->window_end_us = now_us + SECONDS(LIMIT_WINDOW_S);
		limit->written = 0;
	}
	if (limit->written == LIMIT_PER_WINDOW) {
		limit->withheld++;
		return;
	}
	va_start(arguments, format);
	write_line(log, level, limit->withheld, format, arguments);
	va_end(arguments);
	limit->written++;
	limit->withheld = 0;
}
