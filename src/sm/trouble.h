/*
 * Nodes on which a step failed. Each is tried again, at first within milliseconds and then with
 * back-off, and is reported if it keeps failing. The rest of the fabric does not wait for it.
 */
#pragma once

#include "sm/step.h"

/* Retries this soon after a first failure are waited for, so that a hiccup leaves no trace. */
enum { PATIENCE_MS = 300 };

struct troubles *troubles_new(void);
void troubles_free(struct troubles *troubles);

void trouble_note(struct sm *sm, const struct step *step, bool timed_out, const char *text);

/* When to try again after `tries` failures since `since_us`. Quick retries are waited for. */
uint64_t trouble_retry_time(struct sm *sm, unsigned tries, uint64_t since_us);

/* Starts the retries that are due. */
void troubles_run(struct sm *sm);
uint64_t troubles_deadline(const struct sm *sm);

/* Call when no work is under way: a node whose retry went through is well again. */
void troubles_review(struct sm *sm);

bool troubles_are_open(const struct sm *sm);

/* How long the node has been failing; 0 if it is not. */
uint64_t trouble_age_us(const struct sm *sm, uint32_t node);
