/* When to try again after a failure: at first within milliseconds, and then ever more slowly. */
#pragma once

#include "base/base.h"

/* The wait is 10, 40, 160 and 640 ms, and then doubles up to 30 s. */
static inline uint64_t backoff_retry_us(uint64_t now_us, unsigned tries)
{
	enum { FIRST_MS = 10, LAST_MS = 30000, GRID_PER_WAIT = 10 };
	uint64_t wait_ms = (uint64_t)FIRST_MS << MIN(tries <= 3 ? 2 * tries : tries + 3, 16);
	uint64_t wait_us = MS(MIN(wait_ms, LAST_MS));

	/* Retries fall on a grid, so that thousands of them cost a few looks at their list. */
	uint64_t grid_us = wait_us / GRID_PER_WAIT;

	return (now_us + wait_us) / grid_us * grid_us;
}
