/*
 * The router decides when the fabric has to be routed, and runs that as a job. It keeps the job's
 * result until the transition takes it.
 */
#pragma once

#include "apply/ledger.h"
#include "routing/routing.h"

struct router {
	struct ledger *ledger;
	struct table *lft;
	struct store *store;
	struct job_runner *jobs;
	unsigned threads;

	struct graph *attempted;      /* the graph last routed, with or without success */
	struct routing_result result; /* has routes from the job's end until they are taken */
	unsigned serial;	      /* of the job whose result is awaited */
	bool routing;		      /* that job is running */
	bool graph_stale;	      /* the fabric may no longer give `attempted` */
	bool rerun, rebalance;
	uint64_t blocked_since_us, started_us;
};

void router_init(struct router *router, struct ledger *ledger, struct store *store,
		 struct job_runner *jobs, unsigned threads);
void router_clear(struct router *router);

/* Starts a routing job if one is needed. False if that has to wait until more is known. */
bool router_start(struct router *router);

/* Whether the plan's routes were made for another fabric, or for other tables, than there are. */
bool router_is_behind(const struct router *router);
