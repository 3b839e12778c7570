/* P_Key tables, on end ports and on the switch ports that face them. */
#pragma once

#include "sm/walker.h"

extern const struct source pkey_read_source;
extern const struct source pkey_end_source;
extern const struct source pkey_facing_source;

bool partitions_are_read(const struct sm *sm, uint32_t port);

/*
 * A switch port with a live link to an end port. It is given its keys and enforces them without
 * waiting for that end, which could otherwise keep a partition by not answering.
 */
bool partitions_guard_live_end(const struct sm *sm, uint32_t port);
