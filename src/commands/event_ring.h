/* Keeps the most recent lines of the log in memory, for `weft events`. The core's thread only. */
#pragma once

#include "base/log.h"

enum { EVENT_RING_SIZE = 4096 };

struct event {
	uint64_t sequence; /* from 1 */
	int64_t wall_us;   /* since 1970 */
	enum log_level level;
	char *text; /* printable */
};

/* Start from all zeros. */
struct event_ring {
	struct event events[EVENT_RING_SIZE];
	uint64_t newest; /* a sequence number; 0 while empty */
};

void event_ring_add(struct event_ring *ring, int64_t wall_us, enum log_level level,
		    const char *text);
void event_ring_clear(struct event_ring *ring);

/* The oldest event still held that is later than `sequence`, or NULL. */
const struct event *event_ring_after(const struct event_ring *ring, uint64_t sequence);
