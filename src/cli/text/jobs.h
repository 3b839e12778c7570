/* How the speeds of jobs read as text. */
#pragma once

#include "cli/text/show.h"

/* A table of jobs that have "name", "speed_before" and "speed". */
void show_job_changes(const json_t *jobs, struct output *out);
