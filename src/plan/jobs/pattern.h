/*
 * A pattern says how the ranks of a job talk: "ring", "ring:STRIDE", "grid:DATAxPIPELINE" or
 * "all-to-all", or several with weights, as in "ring=3,all-to-all=1". Traffic stays on its rail,
 * and the weights are scaled so that an adapter sends at most what its link carries. Any thread.
 */
#pragma once

#include "routing/jobs/traffic.h"

#define PATTERN_DEFAULT "all-to-all"

/* Adds the pattern's traffic between the members, whose ranks are below `rank_count`. */
bool pattern_apply(const char *pattern, uint32_t rank_count, struct job_traffic *traffic,
		   GError **error);
