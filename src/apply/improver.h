/*
 * The improver runs the routing that nothing waits for: fitting routes to jobs, a better balance,
 * and a fresh routing that the operator asked for. It has a worker of its own, and no pass waits
 * for it, so a repair overtakes it.
 *
 * An improvement is a safe step from one set of installed routes, so it is given up when those
 * change, and made again. A fresh routing is not: the router repairs it for whatever has happened.
 */
#pragma once

#include "apply/router.h"

struct improver {
	struct router *router;
	struct improving_job *running; /* the one whose result is awaited, or NULL */
	struct routing_result result;  /* has routes from the job's end until a pass takes them */
	struct routes *source;	       /* what `running` or `result` starts from */
	bool wanted;		       /* there may be something to start */
	bool failed;		       /* it would fail again until the routes or the jobs change */
};

void improver_init(struct improver *improver, struct router *router);
void improver_clear(struct improver *improver);

/* Starts a job, if there is something to improve and the switches are at rest. */
void improver_run(struct improver *improver);

/* The set of running jobs has changed. */
void improver_follow_jobs(struct improver *improver);

/* In a pass, after router_start: gives the router the result, unless a repair has overtaken it. */
void improver_hand_over(struct improver *improver);

/* Whether routes are being made, or wait to be installed. */
bool improver_is_busy(const struct improver *improver);
