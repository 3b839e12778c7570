/* Writes and reads the plain values that the JSON of all commands shares. Any thread. */
#pragma once

#include <jansson.h>

#include "base/base.h"

json_t *describe_guid(uint64_t guid);
json_t *describe_pkey(uint16_t pkey);

/* ISO 8601 in UTC, from microseconds since 1970. */
json_t *describe_time(int64_t wall_us);

/* To four decimals, or four significant digits if that is finer. Null for NAN. */
json_t *describe_number(double value);

/* A string that may hold any bytes; and several, as an array. */
json_t *describe_text(const char *raw);
json_t *describe_texts(const GPtrArray *texts);

/* The members of an object: "", 0 or false if absent or of another type. */
const char *member_text(const json_t *object, const char *name);
int64_t member_integer(const json_t *object, const char *name);
double member_number(const json_t *object, const char *name);
bool member_flag(const json_t *object, const char *name);

static inline const char *plural(int64_t count)
{
	return count == 1 ? "" : "s";
}

/* Walks over a JSON array, declaring `item`. */
#define FOR_ITEMS(item, array)                                                                    \
	for (size_t item##_index = 0; item##_index < json_array_size(array); item##_index++)      \
		for (const json_t *item = json_array_get(array, item##_index); item; /* NOLINT */ \
		     (item) = NULL)
