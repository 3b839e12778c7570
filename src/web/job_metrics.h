/* The metrics of the running jobs. Any thread. */
#pragma once

#include "rpc/json.h"

/* From the result of `jobs`. */
void job_metrics_write(const json_t *jobs, GString *out);
