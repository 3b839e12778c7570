/* The metrics of those who use the fabric. Any thread. */
#pragma once

#include "rpc/json.h"

/* From the result of `partitions`. */
void tenant_metrics_write(const json_t *partitions, GString *out);
