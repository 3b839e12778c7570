/* When end ports, and the SA as a whole, enter and leave service. */
#pragma once

#include "sm/walker.h"

/* Puts the end ports that are addressed, routed and Active in service. */
extern const struct source serving_source;

void serving_end(struct sm *sm, uint32_t port);

/* Lets the SA and the performance manager work, or tells them what changed. */
void serving_start(struct sm *sm);
void serving_stop(struct sm *sm);

/* Members cannot be told another SL, so a group whose SL the routes make unsafe starts anew. */
void serving_end_unsafe_groups(struct sm *sm);
