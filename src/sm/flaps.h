/* Links that keep falling are held out of the routes, for longer each time it happens again. */
#pragma once

#include "base/base.h"

struct sm;

struct flaps *flaps_new(void);
void flaps_free(struct flaps *flaps);

/* Call for each end that is seen to fall, while the link is still recorded. */
void flaps_link_fell(struct sm *sm, uint32_t port);

bool flaps_hold(const struct sm *sm, uint32_t port);

/* Ends the hold on the link at this port, or on all for NO_INDEX. */
void flaps_release(struct sm *sm, uint32_t port);

void flaps_run(struct sm *sm);
uint64_t flaps_deadline(const struct sm *sm);
