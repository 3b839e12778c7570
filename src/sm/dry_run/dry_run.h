/*
 * In a dry run the real passes run on the real fabric's answers, behind a stand-in that lets
 * nothing be written. So the report is what a start would do, and not a second opinion. This module
 * takes the election's place, by acting as master whoever else is there.
 */
#pragma once

#include "election/election.h"
#include "sm/dry_run/ratings.h"
#include "sm/dry_run/stand_in.h"

struct dry_run {
	struct stand_in *stand_in;
	struct election *election;
	struct ratings ratings;
	const char *outcome; /* what Weft would do in the election; NULL until that is known */
	char *role;	     /* the same as a sentence, with the reason */
	uint64_t patience_us;
};

struct dry_run *dry_run_new(struct stand_in *stand_in, struct election *election,
			    struct job_runner *jobs);
void dry_run_free(struct dry_run *dry_run);

/* Call after each turn of the election. */
void dry_run_run(struct dry_run *dry_run);

/* Whether the report would lack the rating, or the finding about a device that fails. */
bool dry_run_is_busy(const struct dry_run *dry_run);
