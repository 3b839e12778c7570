/*
 * This is routing's front door. routing_run takes a graph and what the switches hold, and gives
 * verified routes and a safe way to install them. It first tries to repair the previous routes, or
 * to adopt the installed ones, and runs the engines only if neither will serve. A repair moves only
 * what is broken. What merely makes routes better is left to routing_improve, which can be given
 * up.
 *
 * Nothing under routing/ reads a file or the clock, so all of it can run on a worker thread.
 */
#pragma once

#include "routing/jobs/traffic.h"
#include "routing/request.h"

void routing_run(const struct routing_request *request, struct routing_result *result);

/* Whether routing_improve has anything left to do. It is cheap. */
bool routing_can_improve(const struct routes *routes, const GPtrArray *jobs);

/*
 * Takes one step from `previous`, which every switch must hold, towards routes that suit the jobs
 * and the cables better. The result never has an interim step, and keeps every SL.
 * Of the request it reads only `previous`, `threads`, `jobs` and `abandoned`.
 */
void routing_improve(const struct routing_request *request, struct routing_result *result);

/* Whether the routes have moved all that they will for the start of a job, or for its end. */
bool routing_has_followed_job(const struct routes *routes, const struct job_traffic *job,
			      bool running);

/* The settings that the routes were made under, or NULL. */
const struct routing_settings *routing_settings_of(const struct routes *routes);

/* Why jobs cannot be fitted into these routes, as a static string; NULL if they can. */
const char *routing_refuses_jobs(const struct routes *routes);

/* Rates each job with all of them running; see jobs/loads.h. The caller frees the array. */
struct job_speed *routing_job_speeds(const struct routes *routes, const GPtrArray *jobs);

/* The ordered pairs of hosts that blanked entries cut off while `after` replaces `before`. */
uint64_t routing_pairs_cut_off(const struct routes *before, const struct routes *after);

void routing_result_clear(struct routing_result *result);
