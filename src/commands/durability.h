/*
 * A command that changes the manager's documents answers only once the disk and the standbys have
 * the change, or says that they do not.
 */
#pragma once

#include "commands/call.h"

enum { DURABILITY_PATIENCE_S = 15 };

/* Call right after the change. */
void durability_begin(struct call *call, uint64_t patience_us);

/*
 * True if the call should wait, in which case it now awaits `step`. That is while patience lasts,
 * and either a write or a copy is under way or the caller has `other_reason`.
 */
bool durability_awaits(struct call *call, bool other_reason, call_step *step);

/* Adds "stored", "store_failure" and "standbys" to a result, and returns the first. */
bool durability_describe(const struct call *call, json_t *result);

/* A step for after snapshot_run: does the last two for the snapshot's result, and answers. */
void durability_answer(struct call *call);
