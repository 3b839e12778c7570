/*
 * Where the core's messages go. The program supplies the sink and adds the time.
 * Each message is one line of printable text, whatever its arguments held. Never pass a key.
 */
#pragma once

#include "base/base.h"

/* The bits of OpenSM's log mask. */
enum log_level {
	LOG_LEVEL_ERROR = 0x01,
	LOG_LEVEL_INFO = 0x02,
	LOG_LEVEL_VERBOSE = 0x04,
	LOG_LEVEL_DEBUG = 0x08,
	LOG_LEVEL_ROUTING = 0x40,
	LOG_LEVEL_SYSTEM = 0x80, /* always logged, and shown on the terminal */
};

#define LOG_MASK_DEFAULT (LOG_LEVEL_ERROR | LOG_LEVEL_INFO)

struct log {
	void (*write)(void *context, enum log_level level, const char *line);
	void *context;
	unsigned mask;
};

void log_write(struct log *log, enum log_level level, const char *format, ...) G_GNUC_PRINTF(3, 4);

#define log_error(log, ...) log_write(log, LOG_LEVEL_ERROR, __VA_ARGS__)
#define log_info(log, ...) log_write(log, LOG_LEVEL_INFO, __VA_ARGS__)
#define log_verbose(log, ...) log_write(log, LOG_LEVEL_VERBOSE, __VA_ARGS__)
#define log_system(log, ...) log_write(log, LOG_LEVEL_SYSTEM, __VA_ARGS__)

/* Bounds a kind of message that outsiders can provoke. Start from all zeros. */
struct log_limit {
	uint64_t window_end_us;
	unsigned written;
	unsigned withheld;
};

/* Writes up to ten messages a minute; the next one written says how many were withheld. */
void log_limited(struct log *log, struct log_limit *limit, uint64_t now_us, enum log_level level,
		 const char *format, ...) G_GNUC_PRINTF(5, 6);
