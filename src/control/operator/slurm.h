/* The fabric as a topology.conf for Slurm's tree plugin. Any thread. */
#pragma once

#include "control/operator/snapshot.h"

char *slurm_format(const struct snapshot *snapshot);
