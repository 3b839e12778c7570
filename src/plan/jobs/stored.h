/*
 * Jobs as a document (state/documents.h), which outlives a restart and is copied to the standbys.
 * A job is one entry of JSON with its pattern, hosts, ports and own flows, and more entries if it
 * is long.
 */
#pragma once

#include "plan/jobs/set.h"
#include "state/documents.h"

#define JOBS_DOCUMENT "jobs"

void jobs_store(struct documents *documents, const struct job_spec *spec);
void jobs_erase(struct documents *documents, const struct job_spec *spec);

/*
 * The jobs of the document, less those that cannot be read. Those of `known` that have not changed
 * keep their identity. Entries that lost their hosts to a newer job are appended to `beaten`.
 */
struct job_set *jobs_load(const struct documents *documents, const struct job_set *known,
			  GPtrArray *beaten);
