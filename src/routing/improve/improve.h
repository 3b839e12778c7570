/*
 * The work that no repair waits for: fitting routes to jobs, using a new cable, sending routes home
 * and lightening the fullest links. Each step does one of these, and takes only the changes that
 * can be installed with no route blanked. Any thread.
 */
#pragma once

#include "routing/auto/levels.h"
#include "routing/request.h"

struct improvement {
	const struct routing_request *request;
	const struct levels *levels;
	const struct routes *fresh; /* the engine's, if improve_needs_engine; may still be NULL */
	GPtrArray *notices;

	/* As in struct routing_result. */
	uint64_t moved_entries;
	bool for_jobs;
};

bool improve_is_due(const struct routes *routes, const GPtrArray *jobs);

/* Whether the next step would use routes that the engine has made afresh. */
bool improve_needs_engine(const struct routes *routes, const GPtrArray *jobs);

/* Routes made from request->previous, which are yet to be verified. */
struct routes *improve_step(struct improvement *improvement);

/* Why jobs cannot be fitted into these routes, as a static string; NULL if they can. */
const char *improve_refuses_jobs(const struct routes *routes);

/* Fits all jobs together into routes that an engine has just made. */
void improve_fit_afresh(const struct levels *levels, const GPtrArray *jobs, struct routes *routes);

/* Takes adopted routes as fitted to the request's jobs, unless those had to be repaired. Cheap. */
void improve_adopt_jobs(const struct net *net, const struct routing_request *request,
			struct routes *routes);
