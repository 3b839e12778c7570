/*
 * The ports' counters over time. Time is cut into periods that do not overlap. Each sweep of the
 * performance manager adds one, and old ones are merged into ever longer ones, so that three months
 * take about 260 periods. A period holds a sample for each port, packed in rows of 64 by port id.
 */
#pragma once

#include "history/events.h"
#include "history/sample.h"

struct history_sample {
	struct history_port port, peer;
	struct sample_amounts amounts;
};

/* A GArray of struct history_sample that releases the names. */
GArray *history_samples_new(void);

/* Adds a period, and adds its errors to the cables' records. */
void history_counters_write(struct database *database, const GArray *samples, int64_t now_ms);

/* Merges one run of periods that has grown old enough. False if there is none. */
bool history_counters_thin(struct database *database, int64_t now_ms);

/* Drops the oldest period, if it began before then. */
bool history_counters_expire(struct database *database, int64_t before_ms);

struct history_point {
	int64_t start_ms, end_ms;
	struct sample_amounts amounts;
};

/* One port's struct history_point for each period that reaches into the window, oldest first. */
GArray *history_counters_series(struct database *database, const struct history_port *port,
				struct history_window window);

/*
 * A struct history_sample, with no peer, for each port that was measured in the periods that reach
 * into the window. `covered` gets the time from the first of these to the last; zeros if none.
 */
GArray *history_counters_totals(struct database *database, struct history_window window,
				struct history_window *covered);

/* The same without traffic, waits and corrected errors. */
GArray *history_counters_faults(struct database *database, struct history_window window);
