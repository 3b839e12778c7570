/* A dry run rates the installed routes beside fresh ones, in a job. */
#pragma once

#include "base/job.h"
#include "routing/routing.h"

struct ratings {
	struct job_runner *jobs;
	GPtrArray *lines;
	bool begun, running;
};

/* `new_lids` says that the request's graph has other LIDs than the installed routes were made for.
 */
void ratings_start(struct ratings *ratings, const struct routing_request *request, bool new_lids);
