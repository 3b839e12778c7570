/* A dry run rates the installed routes beside fresh ones, in a job. */
#pragma once

#include "base/job.h"
#include "routing/routing.h"

struct routes_rating {
	bool is_rated, credit_loop;
	uint64_t unreachable_pairs;
	double bandwidth;
	const char *engine; /* of fresh routes */
};

struct ratings {
	struct job_runner *jobs;
	struct routes_rating installed, fresh;
	bool new_lids; /* the installed routes were made for other LIDs than they are rated with */
	bool begun, running;
};

void ratings_start(struct ratings *ratings, const struct routing_request *request);
