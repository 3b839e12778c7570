#include "support/log_capture.h"

#include <stdio.h>
#include <string.h>

static void keep_line(void *context, enum log_level level, const char *line)
{
	struct log_capture *capture = context;

	if (g_getenv("WEFT_TEST_LOG"))
		fprintf(stderr, "0x%02x %s\n", level, line);
	g_ptr_array_add(capture->lines, g_strdup(line));
}

void log_capture_init(struct log_capture *capture)
{
	capture->log = (struct log){ keep_line, capture, LOG_MASK_DEFAULT };
	capture->lines = g_ptr_array_new_with_free_func(g_free);
}

void log_capture_clear(struct log_capture *capture)
{
	g_ptr_array_unref(capture->lines);
}

unsigned log_capture_count(const struct log_capture *capture, const char *text)
{
	unsigned count = 0;

	for (unsigned i = 0; i < capture->lines->len; i++)
		count += strstr(capture->lines->pdata[i], text) != NULL;
	return count;
}
