/* The fabric as a topology.conf for Slurm's tree plugin. Any thread. */
#pragma once

#include "report/snapshot.h"

char *slurm_format(const struct snapshot *snapshot);

/* For topology/block, with a block for each leaf of that tree. */
char *slurm_format_blocks(const struct snapshot *snapshot);
