/* Reads a moment as an operator types it. Any thread. */
#pragma once

#include "base/base.h"

/*
 * An age such as "90s", "30m", "2h", "3d" or "1w"; "now", "today" or "yesterday"; a time of today;
 * or an ISO 8601 date with or without a time. Without a zone it is local. Times are milliseconds
 * since 1970. The error's code is ERROR_USAGE.
 */
bool when_parse(const char *text, int64_t now_ms, int64_t *time_ms, GError **error);
