/*
 * The jobs that run. No two have one name or one member. A set is immutable and reference-counted,
 * and so safe on any thread: a change makes a new one.
 */
#pragma once

#include "plan/jobs/spec.h"

enum { JOBS_MAX = 8192, JOBS_FLOWS_MAX = 4000000 };

struct job_set {
	GPtrArray *specs;   /* struct job_spec, oldest first */
	GPtrArray *traffic; /* theirs in that order, as routing takes it */
};

struct job_set *job_set_new(void);
struct job_set *job_set_ref(const struct job_set *set);
void job_set_unref(struct job_set *set); /* accepts NULL */

static inline const struct job_spec *job_set_at(const struct job_set *set, unsigned index)
{
	return set->specs->pdata[index];
}

/* The job's index, or NO_INDEX. */
uint32_t job_set_find(const struct job_set *set, const char *name);

/* Of specs from the oldest to the newest. One that shares a name or a member with a newer is left
 * out. */
struct job_set *job_set_of(const GPtrArray *specs);

/* With one more job, to which others give way as above. Fails past the limits, with a code. */
struct job_set *job_set_with(const struct job_set *set, const struct job_spec *spec,
			     GError **error);
struct job_set *job_set_without(const struct job_set *set, const char *name);

/* The specs that are in `set` but not in `other`, borrowed. */
GPtrArray *job_set_subtract(const struct job_set *set, const struct job_set *other);

/* The time of a new job: now, or if the clock is behind, just after that of the newest. */
int64_t job_set_next_time(const struct job_set *set, int64_t wall_us);
