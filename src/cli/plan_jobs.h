/* The jobs of `weft plan`: it starts them on routes that no fabric holds, and rates them. */
#pragma once

#include "plan/jobs/set.h"
#include "routing/routing.h"
#include "rpc/json.h"

/* What follows one --job on the command line. Any may be NULL. */
struct plan_job {
	const char *hosts, *pattern, *flows_path;
};

/* `options` holds struct plan_job. */
struct job_set *plan_jobs_resolve(const struct fabric *fabric, const GArray *options,
				  GError **error);

/* Replaces the routes by those that a manager would end up with when it has nothing else to do. */
void plan_settle(struct routing_result *result, const GPtrArray *jobs, unsigned threads);

/* Starts the jobs one by one, or `together` as `weft reroute` does, and describes them in `row`. */
void plan_jobs_start(const struct job_set *jobs, bool together,
		     const struct routing_request *request, struct routing_result *result,
		     json_t *row);
