/*
 * This module brings the switches' multicast tables in line with the SA's groups. It runs beside
 * the pass, so that joins go on while routes are computed, and in batches, so that a crowd of joins
 * costs few trees.
 */
#pragma once

#include "apply/ledger.h"

struct multicast {
	struct ledger *ledger;
	struct table *mft;
	struct walker *walker;
	struct routes *routes; /* whose trees are in use */
	enum { MULTICAST_IDLE, MULTICAST_PRUNING, MULTICAST_GROWING } stage;
	bool redo;		  /* every group's tree is to be computed again */
	bool urgent, must_finish; /* the pass waits for the next batch, or for this one */
	GPtrArray *exits;	  /* for each MLID, a GArray of struct multicast_exit or NULL */
	bool *is_waiting;	  /* by node */
	GArray *waiting;	  /* switches' nodes, for the next batch */
	GArray *batch;
	uint16_t first_changed; /* taken from the SA to learn that there is work; or 0 */
	uint64_t next_batch_us, stuck_since_us;
};

void multicast_init(struct multicast *multicast, struct ledger *ledger, struct walker *walker);
void multicast_clear(struct multicast *multicast);

/* From now on groups use the trees of these routes; with NULL they are not forwarded at all. */
void multicast_use(struct multicast *multicast, const struct routes *routes);

/* Makes sure that the switches hold nothing but what the present trees allow. */
void multicast_start(struct multicast *multicast);

/* Whether the trees in use must go before `next` is installed, beyond what routing checked. */
bool multicast_conflicts(const struct multicast *multicast, const struct routes *previous,
			 const struct routes *next);

void multicast_run(struct multicast *multicast);
uint64_t multicast_deadline(const struct multicast *multicast);
bool multicast_is_busy(const struct multicast *multicast);

/* Whether what the last start or change of trees asked for is still being written. */
bool multicast_holds_pass(const struct multicast *multicast);

/* Whether a switch may still hold a part of a former tree. */
bool multicast_is_stuck(const struct multicast *multicast);
