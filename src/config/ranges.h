/* Sets of numbers, written as "1, 5-9" and kept as arrays of ranges. Any thread. */
#pragma once

#include "base/base.h"

/* Both ends included. */
struct range {
	uint64_t first, last;
};

GArray *ranges_new(void);
void ranges_add(GArray *ranges, uint64_t first, uint64_t last);

/* Adds the numbers of a list, each at most `max`, with `base` added to them. */
bool ranges_parse(GArray *ranges, const char *text, uint64_t max, uint64_t base);

/* The same for P_Keys, whose membership bit is dropped. */
bool ranges_parse_pkeys(GArray *ranges, const char *text);

/* Sorts and merges. Call it once all are added, and before ranges_contain. */
void ranges_settle(GArray *ranges);

bool ranges_contain(const GArray *ranges, uint64_t value);
