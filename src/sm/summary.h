/* The line that says the subnet is up, what it holds, and what is degraded. */
#pragma once

struct sm;

void summary_log(const struct sm *sm);
