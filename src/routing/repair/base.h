/*
 * The base is what routes hand on to the routing that follows them. It holds the up/down order that
 * they follow, what the verifier learnt about them, what is left to improve, the jobs that they are
 * fitted to, and each entry's home: the port that the engine gave it, to which it returns when a
 * failure or a job is over. Its routes own it, and it is as immutable as they are.
 */
#pragma once

#include "routing/verify/incremental.h"
#include "settings/routing.h"

/* What a repair leaves for later, in the order in which it is done. */
enum chore {
	CHORE_BALANCE = 1,     /* there is a new cable or rate, so the engine must find new homes */
	CHORE_GO_HOME = 2,     /* some way home may have opened */
	CHORE_RELIEVE = 4,     /* some link may be much fuller than it need be */
	CHORE_COMPARE = 8,     /* it seems so, and the engine must say how full it need be */
	CHORE_CHECK_JOBS = 16, /* some job may have lost speed */
};

/* How far repairs have taken the routes from home. All 0 at home. */
struct wear {
	uint32_t repairs;     /* after a change of inter-switch links */
	uint32_t compared_at; /* how many there were at the last comparison with a fresh routing, */
	uint64_t fresh_peak;  /* and its fullest link: see relief_peak */
};

/* A job that is slower than this after a repair is fitted again. */
struct job_claim {
	/* Until the first check after a takeover: 0 for what it has, or infinite for its best. */
	double speed;
	bool unmet; /* since a repair; otherwise the claim follows what other jobs leave to it */
};

struct repair_base {
	struct routing_settings *settings;
	bool rerun;	  /* these routes cannot be repaired */
	bool credit_loop; /* they have one, which the operator tolerates */
	unsigned chores;
	struct wear wear;
	uint32_t *rank, *home_rank; /* for each switch of the routes' graph; see order.h */
	/* The fabric as the engine last saw it, and each LID's first routes since. Shares rows. */
	struct graph *home_graph;
	struct lft_set home;
	uint32_t channel_count, usual_rate_mbps, home_usual_rate_mbps; /* of their nets */
	struct verified_tables verified; /* owns its net; all NULL unless the routes are sound */
	GPtrArray *jobs;		 /* see jobs/traffic.h; shared, and may be NULL */
	struct job_claim *claims;	 /* one for each */
	struct footprints *footprints;	 /* see jobs/footprints.h; may be NULL */
	/* Tables for the jobs, of which only a part could be installed yet; or none. A repair drops
	 * them. */
	struct lft_set job_goal;
};

/* Accepts NULL, and may return it. */
static inline const struct verified_tables *repair_base_verified(const struct routes *routes)
{
	return routes && routes->repair_base && routes->repair_base->verified.turns
		       ? &routes->repair_base->verified
		       : NULL;
}

/* Gives a base to routes that are at home. `rank` is by node. */
void repair_base_start(struct routes *routes, const struct net *net,
		       const struct routing_settings *settings, const uint32_t *rank);

/* Gives one to routes that were made from those that `parent` belongs to. */
void repair_base_continue(struct routes *routes, const struct net *net,
			  const struct repair_base *parent, const uint32_t *rank);

/* Takes the homes of another base for the same graph. */
void repair_base_move_home(struct repair_base *base, const struct repair_base *other);

/* Notes that the routes are fitted to these jobs, and how fast they run on these tables. */
void repair_base_set_jobs(struct repair_base *base, const struct net *net,
			  const struct lft_set *tables, const GPtrArray *jobs);

/* Rates jobs on these tables, and keeps their footprints. The caller frees the array. */
struct job_speed *repair_base_rate_jobs(struct repair_base *base, const struct net *net,
					const struct lft_set *tables, const GPtrArray *jobs);

/* The present or the home order, made rooted. New switches come last. The caller frees it. */
uint32_t *repair_base_rank(const struct repair_base *base, const struct net *net, bool home);

/* Tables in which the routes to a set of LIDs have gone home, wherever the way is open. */
struct lft_set repair_base_restore(const struct repair_base *base, const struct net *net,
				   const struct lft_set *tables, const uint64_t *lids,
				   unsigned threads);

/* Tables in which the switches and LIDs that have returned have their home entries. */
struct lft_set repair_base_welcome(const struct repair_base *base, const struct net *net,
				   const struct lft_set *tables, unsigned threads);
