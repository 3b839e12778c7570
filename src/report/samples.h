/* Gives ports' counters in the compact form from which `weft web` makes its metrics. */
#pragma once

#include "report/snapshot.h"

/* One page of all ports, from this one on. On the core's thread, which is why pages are short. */
json_t *report_samples(const struct sm *sm, uint64_t port, bool port_guids);

/* Only the links with something wrong, all in one page. */
json_t *report_problem_samples(struct snapshot *snapshot);
