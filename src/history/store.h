/* Writing to the history while keeping it within its limits of age and size. One thread at a time.
 */
#pragma once

#include "history/counters.h"

/* Beyond these the oldest events go, so that a search stays quick. */
enum { HISTORY_EVENTS_MAX = 250000 };

/*
 * Makes room, and then adds the events and a sweep's samples, both or neither. Either may be empty.
 * A damaged file is moved aside, and they go into a new one.
 */
bool history_store(struct database *database, const GArray *events, const GArray *samples,
		   int64_t now_ms, GError **error);
