/*
 * The recorder gathers events and counters on the core's thread, and has them written to the
 * history on a thread that nothing else waits for. If that fails or falls behind, it drops them,
 * raises a finding, and later records the gap.
 */
#pragma once

#include "history/store.h"
#include "perf/status.h"
#include "sm/sm.h"

struct recorder {
	struct sm *sm;
	struct job_runner *jobs;   /* the history's thread is its JOB_DISK queue */
	struct database *database; /* for that thread only; NULL if no history is kept */
	uint64_t now_us;
	int64_t wall_offset_us;

	/* The rest belongs to recorder.c. */
	GArray *events, *sweep, *swept;
	unsigned writes; /* under way */
	uint64_t write_began_us, lost;
};

/* Takes over the database, which may be NULL. */
struct recorder *recorder_new(struct sm *sm, struct job_runner *jobs, struct database *database);

/* Only once its jobs have run. */
void recorder_free(struct recorder *recorder);

/* The event is valid until the next call, and the caller may add to it. */
struct history_event *recorder_add(struct recorder *recorder, enum history_kind kind,
				   enum severity severity, const char *format, ...)
	G_GNUC_PRINTF(4, 5);

/* Names a port in an event, or its node if that is port 0. NO_INDEX adds nothing. */
void recorder_name_port(struct recorder *recorder, struct history_event *event, uint32_t port);

/* An event for what someone ordered at a port, which may be NO_INDEX, and at its far end. */
void recorder_add_order(struct recorder *recorder, enum history_kind kind, const char *who,
			uint32_t port, const char *text);

void recorder_add_interval(struct recorder *recorder, uint32_t port,
			   const struct perf_interval *interval);
void recorder_end_sweep(struct recorder *recorder);

/* Starts a write unless one is under way. With `now` it does anyway, so a query finds it all. */
void recorder_flush(struct recorder *recorder, bool now);

/* Why the history cannot be asked at present, or NULL. */
const char *recorder_obstacle(const struct recorder *recorder);
