/* Counts the routes of some hosts, or of a job, that leave by each port. Any thread. */
#pragma once

#include "report/snapshot.h"
#include "routing/jobs/traffic.h"

struct usage {
	const struct snapshot *snapshot;
	uint64_t *routes;     /* by port */
	GArray *used;	      /* the ports (uint32_t) that have any */
	uint64_t undelivered; /* routes that the tables drop */
	GHashTable *port_of_guid;
};

struct usage usage_new(const struct snapshot *snapshot);
void usage_clear(struct usage *usage);

/* Counts from zero again. */
void usage_reset(struct usage *usage);

/* Adds a route for each ordered pair of these end ports (uint32_t) that are in service. */
void usage_add_pairs(struct usage *usage, const GArray *hosts);

/* Adds those that a job's pattern uses. */
void usage_add_job(struct usage *usage, const struct job_traffic *traffic);

/* The fabric port of one of a job's ports, or NO_INDEX. */
uint32_t usage_job_port(struct usage *usage, const struct job_traffic *traffic, uint32_t index);
