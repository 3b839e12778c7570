/*
 * The job keeper owns the set of running jobs. It publishes it, keeps it equal to the jobs'
 * document, and tells the improver of each change. The core's thread only.
 */
#pragma once

#include "apply/improver.h"
#include "state/documents.h"

struct job_keeper {
	struct documents *documents;
	struct published *published;
	struct improver *improver;
	struct job_set *jobs;
	uint64_t merge_count; /* of the document, when it was last read */
};

void job_keeper_init(struct job_keeper *keeper, struct documents *documents,
		     struct published *published, struct improver *improver);
void job_keeper_clear(struct job_keeper *keeper);

/* Follows the changes that came from other managers. */
void job_keeper_run(struct job_keeper *keeper);

/* Makes these the jobs that run, and stores the difference. */
void job_keeper_set(struct job_keeper *keeper, const struct job_set *jobs);
