/*
 * A dry run. The real passes run on the real fabric's answers, but each Set is only counted and
 * taken to have worked, so the report is what a start would do and not a second opinion.
 */
#pragma once

#include "routing/routing.h"
#include "sm/step.h"

struct rehearsal *rehearsal_new(void);
void rehearsal_free(struct rehearsal *rehearsal);

/* Counts a Set, and gives the reply of a device that obeys it. */
void rehearsal_pretend(struct sm *sm, const struct step *step, uint8_t *reply);

/* Starts a job that rates the installed routes beside fresh ones. Only the first call counts. */
void rehearsal_rate(struct sm *sm, const struct routing_request *request);
bool rehearsal_is_rating(const struct sm *sm);
