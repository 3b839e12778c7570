/*
 * This module keeps the published view. It decides when an endpoint, and the SA as a whole, enters
 * and leaves service, and tells the SA of each change.
 */
#pragma once

#include "apply/ledger.h"

struct service {
	struct ledger *ledger;
	struct published *published;
	GArray *rekeyed; /* endpoints in service whose P_Keys the SA has yet to hear of */
	bool settings_changed;
	bool withheld; /* the SA is never to answer, as in a dry run */
};

/* Puts the end ports that are addressed, routed and Active in service. Its owner is the service. */
extern const struct source_kind service_source;

void service_init(struct service *service, struct ledger *ledger);
void service_clear(struct service *service);

/* Lets the SA and the performance manager work, or tells the SA what changed. */
void service_start(struct service *service);

void service_add_guest(struct service *service, uint32_t endpoint);
void service_remove_guest(struct service *service, uint32_t endpoint);

/* Tells the SA of the endpoints whose P_Keys have changed. */
void service_follow_keys(struct service *service);

/* From now on the SA answers from these routes. */
void service_publish_routes(struct service *service, const struct routes *routes);
