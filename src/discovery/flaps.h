/* A link that keeps falling is held out of the routes, for longer each time that it happens. */
#pragma once

#include "fabric/context.h"

struct flaps {
	struct context *context;
	GTree *by_port; /* under the lower of the link's two port indices */
	uint64_t deadline_us;
};

void flaps_init(struct flaps *flaps, struct context *context);
void flaps_clear(struct flaps *flaps);

/* Call for each end that is seen to fall, while the link is still recorded. */
void flaps_link_fell(struct flaps *flaps, uint32_t port);

bool flaps_hold(const struct flaps *flaps, uint32_t port);

/* Ends the hold on the link at this port, or on all for NO_INDEX. */
void flaps_release(struct flaps *flaps, uint32_t port);

void flaps_run(struct flaps *flaps);
