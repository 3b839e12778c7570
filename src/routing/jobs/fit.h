/*
 * The job planner. It fits the routes to a job's hosts to the job's traffic, with the other jobs
 * running, and changes no entry for any other LID.
 *
 * Each job has a limit, at first the load on its own adapters' links. Flows that each fill a link
 * get paths by edge colouring. Then, in rounds, every flow on a link that is over the limit of a
 * job on it takes its cheapest path again, while such links grow dearer (the negotiation of
 * McMurchie and Ebeling's PathFinder). When that stalls, the job that is furthest from its limit
 * gets a higher one, which leaves room for the others. The best round is kept, so the result is
 * never worse than the start. It is pure, and runs on any thread.
 */
#pragma once

#include "routing/auto/levels.h"
#include "routing/jobs/footprints.h"

struct fit_request {
	const struct levels *levels;
	const uint32_t *rank;	      /* the up/down order that new paths follow */
	const struct lft_set *tables; /* in which every adapter is reached */
	const GPtrArray *jobs;	      /* all that run */
	const GPtrArray
		*staying; /* those whose routes must stay; NULL moves all, with more effort */
	/* Nothing moves unless the jobs' speeds, as shares of their best, gain this much in sum. */
	double least_gain;
	const struct footprints *known; /* may be NULL */
};

/* The result shares its unchanged rows with the request's tables, and is yet to be verified. */
struct lft_set fit_jobs(const struct fit_request *request);
