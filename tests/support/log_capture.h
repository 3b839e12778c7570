/* A log that keeps its lines for a test to search. WEFT_TEST_LOG=1 also prints them. */
#pragma once

#include "base/log.h"

struct log_capture {
	struct log log;
	GPtrArray *lines;
};

void log_capture_init(struct log_capture *capture);
void log_capture_clear(struct log_capture *capture);

/* How many lines contain `text`. */
unsigned log_capture_count(const struct log_capture *capture, const char *text);
