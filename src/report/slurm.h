/* The fabric as a topology.conf for Slurm's tree plugin. Any thread. */
#pragma once

#include "report/snapshot.h"

char *slurm_format(const struct snapshot *snapshot);
