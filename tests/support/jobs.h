/* Jobs for tests, and their speeds by a plain count that shares no code with the planner. */
#pragma once

#include "plan/jobs/set.h"
#include "support/scenario.h"

/* Each walks every flow, the all-to-all ones too, and counts all links as equally fast. */
double job_speed_in_routes(const struct routes *routes, const GPtrArray *jobs, unsigned index);
double job_speed_in_sim(const struct sim *sim, const GPtrArray *jobs, unsigned index);

/* Tells a running manager of a job. NULL if it does not know the hosts; else valid while it runs.
 */
const struct job_spec *manager_start_job(struct manager *manager, const char *name,
					 const char *hosts, const char *pattern);
void manager_end_job(struct manager *manager, const char *name);
