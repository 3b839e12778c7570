/* Shares a loop among threads that live only as long as it does. */
#pragma once

#include "base/base.h"

/* The workers worth starting for about `steps` simple operations: 1 to `threads`. */
unsigned parallel_workers(unsigned threads, uint64_t steps);

/*
 * Calls `run` for each item below `count`, in any order. `worker` is below `workers` and names the
 * calling thread's scratch space. Results must not depend on which worker got which item.
 */
void parallel_for(unsigned workers, uint32_t count,
		  void (*run)(void *context, unsigned worker, uint32_t item), void *context);
