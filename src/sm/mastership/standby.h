/* A standby's preparation for taking over: it follows the master's LIDs, P_Keys and registrations.
 */
#pragma once

#include "sa/mirror.h"

struct sm;

struct standby {
	struct mirror *mirror;
	uint64_t rounds; /* of the mirror, that have been taken in */
	uint64_t warm_by_us, deadline_us;
	bool warming; /* it would be handed mastership, and its first copy is under way */
};

void standby_begin(struct sm *sm);
void standby_run(struct sm *sm);

/* Gives the SA what the former master held, and forgets it. */
void standby_hand_over(struct sm *sm);
