/*
 * The router decides when the fabric has to be routed, and runs that as a job. It keeps the job's
 * result until the transition takes it. Once there are routes it only repairs, and leaves all
 * slower work to improver.h.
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
	struct routes *unchanged; /* have the plan's tables, and know more about them; or NULL */
	struct routes *proposal;  /* made afresh, and waiting to be repaired and installed */
	unsigned serial;	  /* of the job whose result is awaited */
	bool routing;		  /* that job is running */
	bool graph_stale;	  /* the fabric may no longer give `attempted` */
	bool rerun, rebalance;
	uint64_t started_us;

	/* Routing waits for what could hide a loop. A deadline is 0 while there is no such thing.
	 */
	uint64_t *awaited_until_us; /* by switch */
	uint64_t retries_until_us;  /* for failed requests, before the first routes */
	uint64_t waiting_until_us;  /* for all of them together */
	bool has_unknowns;
};

void router_init(struct router *router, struct ledger *ledger, struct store *store,
		 struct job_runner *jobs, unsigned threads);
void router_clear(struct router *router);

/* Starts a routing job if one is needed. False if that has to wait until more is known. */
bool router_start(struct router *router);

/* Whether the plan's routes were made for another fabric, or for other tables, than there are. */
bool router_is_behind(const struct router *router);

/* The latest routes, from which the next ones start. NULL before the first. */
const struct routes *router_routes(const struct router *router);

/* For the improver. It gives a step from the latest routes, which this empties; */
void router_take(struct router *router, struct routing_result *result);
/* or one that moves nothing; or a fresh routing, which may have failed. */
void router_note_unchanged(struct router *router, const struct routes *routes);
void router_propose(struct router *router, const struct routing_result *result);
void router_log_notices(const struct router *router, const struct routing_result *result);
