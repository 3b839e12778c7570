/*
 * What routing knows of a job: its ports, and who sends how much to whom. A weight of 1 is all that
 * one link can carry. Ports are named by GUID, so the same traffic serves every graph of a fabric,
 * and a port that is absent just sends and receives nothing.
 *
 * It is immutable once filled in, and reference-counted, and so safe on any thread. Routing tells
 * jobs apart by address: a job that changes is a new one.
 */
#pragma once

#include "base/base.h"

struct job_flow {
	uint32_t source, target; /* indices of ports */
	float weight;
};

struct job_port {
	uint64_t guid;
	uint16_t rank, rail; /* of a member: its machine's place in the job, and its own in that */
	bool member; /* routes to it may move; otherwise it is an outsider, such as storage */
};

struct job_traffic {
	GArray *ports; /* struct job_port, each GUID once */
	GArray *flows; /* struct job_flow */
	/* Beside the flows, each member sends this much, split evenly over the rest of its rail. */
	double all_to_all;
	bool keeps_apart; /* a tenant, which also wants to share few links with other jobs */
};

struct job_traffic *job_traffic_new(void);
struct job_traffic *job_traffic_ref(const struct job_traffic *traffic);
void job_traffic_unref(struct job_traffic *traffic); /* accepts NULL */

static inline const struct job_port *job_traffic_port(const struct job_traffic *traffic,
						      uint32_t index)
{
	return &g_array_index(traffic->ports, struct job_port, index);
}

/* An array that owns references to jobs. No port may be a member of two of them. */
GPtrArray *job_list_new(void);

/* These take NULL for an empty list. */
static inline unsigned job_list_count(const GPtrArray *jobs)
{
	return jobs ? jobs->len : 0;
}

bool job_list_has(const GPtrArray *jobs, const struct job_traffic *traffic);
bool job_lists_equal(const GPtrArray *a, const GPtrArray *b); /* the same jobs in the same order */
