/*
 * Lays the traffic of jobs over a set of forwarding tables, and keeps the load on each channel.
 *
 * Tables forward by destination, so all of a job's flows to one LID form a tree, and the flows from
 * one switch travel as one. The unit of work is therefore a destination with its sending switches,
 * which keeps all-to-all traffic from costing the square of its hosts. One thread at a time.
 */
#pragma once

#include "routing/jobs/footprints.h"

/* Loads that differ by less than this are equal. */
#define LOAD_EPSILON 1e-6

struct sender {
	uint32_t node;
	double weight;
};

struct sender_range {
	uint32_t first, end;
};

struct destination {
	uint32_t node;
	uint16_t lid;
	bool member;
	struct sender_range senders[2]; /* of all-to-all traffic, and of single flows */
};

struct job_load {
	const struct job_traffic *traffic;
	uint32_t first_destination, end_destination;
	uint64_t *by_lid; /* their indices in the lower half, in the order that reads tables fastest
			   */
	uint32_t absent;  /* ports that are not in the net */
	double host_load; /* on the fullest link to an adapter, which no routing can lower */
	double least_weight; /* of a single flow */
	GArray *channels;    /* that it used when last listed */
};

/* A node's part in the tree of the destination that was last followed. */
struct branch {
	uint32_t next;	  /* a channel; NO_INDEX where the packets leave the net */
	uint32_t feeders; /* channels and senders that lead here; 0 if it is not in the tree */
	double flow;
	bool sends, listed; /* it has senders of its own; it is in `tree` */
	bool disliked;	    /* for the planner's use */
};

struct job_loads {
	const struct net *net;
	const struct lft_set *tables;
	struct job_load *jobs;
	unsigned job_count;
	GArray *destinations, *senders;
	double *load;	  /* for each channel, from all jobs */
	double *slowness; /* for each channel: 1, or more if it is slower than the usual one */

	struct branch *branches;   /* for each node */
	uint32_t *tree, tree_size; /* nodes, each after the one that it forwards to */
	bool *listed;
	struct footprints *footprints; /* on the tables as they were at first; NULL without jobs */
	uint64_t work; /* steps so far, by which callers bound their time without a clock */
};

/*
 * Borrows all that it is given. The tables must not forward in a circle. `known` may be NULL, or
 * from other tables and jobs.
 */
struct job_loads *job_loads_new(const struct net *net, const struct lft_set *tables,
				const GPtrArray *jobs, const struct footprints *known);
void job_loads_free(struct job_loads *loads);

static inline const struct destination *job_loads_destination(const struct job_loads *loads,
							      uint32_t index)
{
	return &g_array_index(loads->destinations, struct destination, index);
}

/* Reads one destination's tree from the tables, into `tree` and `branches`. */
void job_loads_follow(struct job_loads *loads, const struct destination *destination);

/* Adds the flows of that tree, times `factor`, to an array with a load for each channel. */
void job_loads_add_tree(const struct job_loads *loads, double factor, double *load);

/* Renews the job's list of channels. Adds its flows to `load`, unless that is NULL. */
void job_loads_list_channels(struct job_loads *loads, struct job_load *job, double *load);

/* The load on the job's fullest link. */
double job_loads_peak(const struct job_loads *loads, const struct job_load *job);

struct job_speed {
	double speed; /* one over the load on its fullest link; 0 if it has no traffic at all */
	double best;  /* what the links to its own adapters would allow */
	uint32_t links,
		shared_links; /* directions of inter-switch links; those that others use too */
	uint32_t absent;      /* ports */
};

/* Rates each job with all of them running. The caller frees the array. */
struct job_speed *job_loads_rate(const struct job_loads *loads);

/* Adds to a set the LIDs of the members of those `jobs` that are not in `except`. */
void job_add_lids(const struct net *net, const GPtrArray *jobs, const GPtrArray *except,
		  uint64_t *lids);
