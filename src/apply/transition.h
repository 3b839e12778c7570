/*
 * A transition takes the switches from what they hold to new routes, through the steps that routing
 * verified. No step begins until every switch that carries traffic holds the one before.
 */
#pragma once

#include "apply/multicast.h"
#include "apply/planner.h"
#include "apply/router.h"
#include "apply/service.h"

struct transition {
	struct ledger *ledger;
	struct planner *planner;
	struct router *router;
	struct multicast *multicast;
	struct service *service;

	struct routing_result result;	/* the latest that has routes */
	unsigned step;			/* interim_count for the routes themselves */
	bool published, ever_published; /* these routes, and any */
	bool clear_multicast;		/* groups must be off their trees before the last step */
};

void transition_init(struct transition *transition, struct planner *planner, struct router *router,
		     struct multicast *multicast, struct service *service);
void transition_clear(struct transition *transition);

/* Puts the router's new routes in the plan, if it has any. */
void transition_begin(struct transition *transition);

/* Moves on from an interim step, if every switch with traffic holds it. */
bool transition_next_step(struct transition *transition);

/*
 * Where SLs depend on the routes, the SA switches to them around the writing of SL2VL tables. The
 * second call returns whether that changed the plan, so that those tables are due again.
 */
void transition_before_sl2vl(struct transition *transition);
bool transition_after_sl2vl(struct transition *transition);

/* The last step has been sent: the SA answers from these routes, and groups move to their trees. */
void transition_publish(struct transition *transition);

/* Whether every switch that is not stuck holds the published routes. Looks at each switch. */
bool transition_has_reached_all(const struct transition *transition);

/* Whether every switch holds the routes, and no newer ones are under way. Looks at each switch. */
bool transition_is_confirmed(const struct transition *transition);
