/* The fabric as a topology.conf for Slurm's tree plugin. Any thread. */
#pragma once

#include "control/operator/survey.h"

char *slurm_format(const struct survey *survey);
