/*
 * A job as the operator gave it, with its names turned into port GUIDs and its pattern into
 * traffic. It is immutable once made and reference-counted, and so safe on any thread.
 */
#pragma once

#include "config/flows_file.h"
#include "fabric/fabric.h"
#include "routing/jobs/traffic.h"

enum { JOB_NAME_MAX = 64, JOB_PORTS_MAX = UINT16_MAX };

struct job_spec {
	char *name;
	char *hosts;   /* a host list in rank order, for people to read */
	char *pattern; /* NULL if the job has only flows of its own */
	uint32_t rank_count;
	uint32_t own_flows; /* the first so many of the traffic's are from a flows file */
	int64_t started_us; /* since 1970 */
	struct job_traffic *traffic;
};

/* Give `hosts`, `flows` or both; or else `tenant_ports`. */
struct job_order {
	const char *name;
	const char *const *hosts; /* host lists, ended by NULL */
	const char *pattern;	  /* NULL for the default, or with flows for none */
	const struct flows_file *flows;
	const GArray *tenant_ports; /* uint32_t, of the fabric */
	int64_t wall_us;
};

/* The error has a code. */
struct job_spec *job_spec_resolve(const struct fabric *fabric, const struct job_order *order,
				  GError **error);

/* With no ports, for a reader to fill in. */
struct job_spec *job_spec_new(const char *name);
struct job_spec *job_spec_ref(const struct job_spec *spec);
void job_spec_unref(struct job_spec *spec); /* accepts NULL */

bool job_name_check(const char *name, GError **error);
uint32_t job_spec_member_count(const struct job_spec *spec);
