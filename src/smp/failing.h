/*
 * The nodes on which a step failed. Each is tried again with back-off, and is reported if it keeps
 * failing. The rest of the fabric waits only for the first few quick retries, so that a hiccup
 * leaves no trace.
 */
#pragma once

#include "smp/dr_paths.h"

/* Retries this soon after a first failure are waited for. */
enum { PATIENCE_MS = 300 };

struct failing {
	struct context *context;
	struct dr_paths *paths;
	struct failing_node {
		uint64_t since_us, retry_us;
		uint8_t tries;
		bool open;	     /* it has failed, and is not known to be well yet */
		bool awaits_retry;   /* its latest try failed too */
		bool timed_out;	     /* in that try */
		bool answered_probe; /* so a timeout is about one attribute and not the whole node
				      */
	} * nodes;
	GArray *open; /* those nodes */
	uint64_t deadline_us;
	uint64_t patience_us; /* a retry that is worth waiting for is due by then */
};

void failing_init(struct failing *failing, struct dr_paths *paths);
void failing_clear(struct failing *failing);

void failing_note(struct failing *failing, const struct step *step, bool timed_out,
		  const char *text);

/* A probe got through to the node, which ends its silence. */
void failing_probe_answered(struct failing *failing, uint32_t node);

/* When to try again after `tries` failures since `since_us`. A quick retry is waited for. */
uint64_t failing_retry_time(struct failing *failing, unsigned tries, uint64_t since_us);

/* Starts the retries that are due. */
void failing_run(struct failing *failing);

/* A node whose retry went through, and that has no work left, is well again. */
void failing_review(struct failing *failing, bool (*has_work)(const void *owner, uint32_t node),
		    const void *owner);

/* How long the node has been failing; 0 if it is not. */
uint64_t failing_age_us(const struct failing *failing, uint32_t node);

static inline bool failing_is_patient(const struct failing *failing)
{
	return failing->context->now_us < failing->patience_us;
}
