/* SL2VL and VL arbitration tables. They are never read: what was not written is unknown. */
#pragma once

#include "sm/walker.h"

extern const struct source sl2vl_source, vlarb_source;

/* Routes that rely on lanes need the tables. Plain QoS does not keep a failing port down. */
bool qos_allows_traffic(const struct sm *sm, uint32_t port);

/* Whether a trunk of this switch carries traffic without the SL2VL tables that the routes need. */
bool qos_lanes_lag(const struct sm *sm, uint32_t node);
