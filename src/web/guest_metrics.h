/* The number of SR-IOV guests on each host. Any thread. */
#pragma once

#include "rpc/json.h"

/* From the result of `partitions`. With `only_problems`, of the ports on which a guest waits. */
void guest_metrics_write(const json_t *partitions, bool only_problems, GString *out);
