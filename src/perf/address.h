/* The addresses at which the manager's own port reaches other ports' general services. */
#pragma once

#include "plan/published.h"
#include "transport/transport.h"

struct mad_address perf_agent_address(const struct published *view, uint32_t port);

/* Where our own port holds a P_Key, as a full member if it is one; -1 if it does not. */
int perf_own_pkey_index(const struct published *view, uint16_t pkey);
