/*
 * A footprint is the load that one job puts on each channel. Laying a large job over the tables is
 * dear, and the start of another job moves none of its routes, so routes keep their jobs'
 * footprints for the next start. Footprints are immutable once they are shared, and are a shortcut
 * only: no result depends on whether they are there.
 */
#pragma once

#include "routing/jobs/traffic.h"
#include "routing/net.h"

struct footprint {
	GArray *channels; /* uint32_t */
	double *flows;	  /* one for each */
};

struct footprints {
	struct graph *graph;   /* whose net numbers the channels */
	struct lft_set tables; /* that they were read from; shares its rows */
	GPtrArray *jobs;
	struct footprint of[]; /* each job; it takes over what is put here */
};

struct footprints *footprints_new(const struct net *net, const struct lft_set *tables,
				  const GPtrArray *jobs);

/* A new reference if they were made for this net, and otherwise NULL. Both accept NULL. */
struct footprints *footprints_share(const struct footprints *footprints, const struct net *net);
void footprints_unref(struct footprints *footprints);

/* NULL if the job is not among them. */
const struct footprint *footprints_find(const struct footprints *footprints,
					const struct job_traffic *traffic);
