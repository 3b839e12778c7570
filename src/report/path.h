/* Describes each link that a packet crosses. It is quick, and runs on the core's thread. */
#pragma once

#include "rpc/json.h"
#include "sm/sm.h"

json_t *report_hops(const struct sm *sm, uint32_t source, uint16_t lid, unsigned sl);
