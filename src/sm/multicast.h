/*
 * Brings the switches' multicast tables in line with the SA's groups. It runs beside the pass, so
 * joins go on while routes are computed, and in batches, so a crowd of joins costs few trees.
 */
#pragma once

#include "routing/routes.h"

struct sm;

struct multicast *multicast_new(void);
void multicast_free(struct multicast *multicast);

/* From now on groups use the trees of these routes; with NULL they are not forwarded at all. */
void multicast_use(struct sm *sm, const struct routes *routes);

/* Makes sure that the switches hold nothing but what the present trees allow. */
void multicast_start(struct sm *sm);
void multicast_stop(struct sm *sm);

/* Whether the trees in use must go before `next` is installed, beyond what routing checked. */
bool multicast_conflicts(const struct sm *sm, const struct routes *previous,
			 const struct routes *next);

/* Has every group's tree computed again. */
void multicast_redo(struct sm *sm);

/* Takes the switch into the next batch if it needs anything. */
void multicast_review_switch(struct sm *sm, uint32_t node);

void multicast_run(struct sm *sm);
uint64_t multicast_deadline(const struct sm *sm);
bool multicast_is_busy(const struct sm *sm);

/* Whether what the last start or change of trees asked for is still being written. */
bool multicast_holds_pass(const struct sm *sm);

/* Whether a switch may still hold a part of a former tree. */
bool multicast_is_stuck(const struct sm *sm);

/* How many blocks of each table are managed; 0 before the start. */
unsigned multicast_blocks(const struct sm *sm);
