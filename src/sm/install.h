/*
 * From a changed fabric to routes on the switches: when to route, the job that does it, and the
 * steps of the transition that the job returned.
 */
#pragma once

#include "routing/routing.h"

struct sm;

struct install {
	struct routing_result result;	/* the latest that has routes */
	unsigned step;			/* interim_count for the routes themselves */
	struct graph *attempted;	/* the graph last routed, with or without success */
	unsigned serial;		/* of the job whose result is awaited */
	bool published, ever_published; /* this plan, and any */
	bool routing, job_ended, rebalance, rerun;
	bool clear_multicast;
	uint64_t blocked_since_us, started_us;
};

void install_reset(struct sm *sm);

/* Starts a routing job if one is needed. False if it has to wait until more is known. */
bool install_route(struct sm *sm);

/* The routes that are installed or being installed; NULL before the first. */
const struct routes *install_plan(const struct sm *sm);

/* The switch's row in the current step. False if the plan leaves the switch out. */
bool install_row(const struct sm *sm, uint32_t node, const struct lft_row **row);

bool install_is_interim(const struct sm *sm);

/* Moves on from an interim step, if every switch with traffic holds it. */
bool install_next_step(struct sm *sm);

/* Takes down the links of a switch that has been refusing its tables for some seconds. */
void install_isolate_if_stuck(struct sm *sm, uint32_t node);

/* Whether every switch holds the routes, but for those that have been failing for a while. */
bool install_is_everywhere(const struct sm *sm);

/* The same with no exception, and no newer routes are under way. */

bool install_is_confirmed(const struct sm *sm);

/* The last step has been sent: the SA answers from these routes. */
void install_publish(struct sm *sm);

/* The SA does so sooner, once the interim steps are done, if SLs depend on the routes. */
void install_switch_lanes(struct sm *sm, bool mapped);

/* The plan has lanes, and hosts still send on whichever SLs a former master gave them. */
bool install_inherits_lanes(const struct sm *sm);

/* A switch holds entries that we did not write. */
void install_found_foreign(struct sm *sm);

/* Whether the plan was verified with this port's link, and whether its routes use that trunk. */
bool install_covers(const struct sm *sm, uint32_t port);
bool install_uses(const struct sm *sm, uint32_t port);

/* Whether a switch's tables are fit for traffic from one more trunk, or end port. */
bool install_admits(const struct sm *sm, uint32_t node, bool trunk);

/* The SL on which an end port reaches the manager. */
uint8_t install_sm_sl(const struct sm *sm, uint32_t port);
