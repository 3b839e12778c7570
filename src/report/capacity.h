/*
 * Estimates from the cabling alone what taking switches and links out would cost, with no routing.
 *
 * Every host sends at its link's rate to the others, evenly over the shortest paths. Where that
 * loads a link to u times its rate, a flow on it shares it with a Poisson number of others, whose
 * mean is u. Tables route by destination, though, so on its way down the flow is one of no fewer
 * than u. It gets what the worst link of its path leaves it, and the bandwidth is the mean over all
 * flows. Any thread.
 *
 * A set `out` has a flag for each port. A switch's port 0 stands for the switch, and either end of
 * a link for the link.
 */
#pragma once

#include "report/snapshot.h"

struct capacity_link {
	uint32_t port, far; /* fabric ports */
	uint32_t to;	    /* a switch */
	float rate, load;   /* in Mb/s; the load is that of the last estimate */
	bool usable;	    /* in the last estimate */
};

struct capacity {
	const struct snapshot *snapshot;
	struct capacity_link *links; /* each way, by switch, lost ones included */
	uint32_t *first_link;	     /* by switch, and one more */
	double whole;		     /* the bandwidth with nothing out; NAN until it is needed */
	uint64_t steps;		     /* the work of one estimate */
};

struct capacity *capacity_new(const struct snapshot *snapshot);
void capacity_free(struct capacity *capacity);

/* A new set of what carries no traffic now: it is lost, not Active, held out or drained. */
bool *capacity_out_now(const struct snapshot *snapshot);

/* The same once all that is drained is unplugged. A held link then serves if it is the only way. */
bool *capacity_out_unplugged(const struct snapshot *snapshot);

/* The share of the whole fabric's bandwidth that is left without `out`, from 0 to 1. */
double capacity_kept(struct capacity *capacity, const bool *out);

/* What a flow gets on a link with this load, as a multiple of its rate. */
double capacity_share(double load);

/* Whether the port has a live link that is not out, between nodes that are not. */
bool capacity_may_cross(const struct fabric *fabric, const bool *out, uint32_t port);

/* A new set of the end ports that `origin`, an end port or NO_INDEX, reaches without `out`. */
bool *capacity_reach(const struct fabric *fabric, const bool *out, uint32_t origin);

/* Whether it is the port of a host or a router that is in service. */
bool capacity_is_host_port(const struct snapshot *snapshot, uint32_t port);

static inline uint32_t switch_port0(const struct fabric *fabric, uint32_t sw)
{
	return fabric->nodes[fabric->switches[sw].node].first_port;
}
