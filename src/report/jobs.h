/* Describes jobs and how fast the routes let them run. Any thread. */
#pragma once

#include "plan/jobs/set.h"
#include "report/snapshot.h"

/* All jobs, or with the argument "name" one job and its ports. */
snapshot_report report_jobs;

/* The start of a job, or what it would be. */
struct job_start {
	const struct job_spec *spec;
	const struct job_set *earlier, *jobs;
	const struct routes *before, *after; /* `after` is NULL for a dry run, which works it out */
};

json_t *report_job_start(const struct job_start *start, GError **error);

/* For each job its "name", "speed_before" and "speed". */
json_t *describe_job_changes(const struct job_set *jobs, const struct routes *before,
			     const struct routes *after);
