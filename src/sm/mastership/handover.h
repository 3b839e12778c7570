/* What this manager says to others to move mastership: SMInfo Sets, and trap 144. */
#pragma once

#include "sm/mastership/peers.h"

/* Offers mastership, unless an offer is under way or this peer has just failed to take one. */
void handover_offer(struct sm *sm, struct peer *heir);

/* Whether the peer has failed to take it so often that the subnet should not wait. */
bool handover_is_refused(const struct peer *heir);

/* For a manager that is stopping: offers it to the best peer that has not yet failed to take it. */
void handover_bequeath(struct sm *sm);

/* A Set whose outcome changes nothing here. */
void handover_tell(struct sm *sm, uint32_t port, enum sm_control control);

/* Makes a worse master look at us again, at growing intervals from handover_prod_soon on. */
void handover_prod(struct sm *sm, const struct peer *master);
void handover_prod_soon(struct sm *sm);
