/* The metrics of the manager itself. Any thread. */
#pragma once

#include "rpc/json.h"

/* From the result of `status`, which is NULL if the daemon did not answer. */
void manager_metrics_write(const json_t *status, GString *out);
