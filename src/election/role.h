/* What this manager is at the moment, and whom it follows. The election decides when that changes.
 */
#pragma once

#include "discovery/discovery.h"

struct role {
	struct context *context;
	struct discovery *discovery;
	enum sm_state state;
	uint8_t priority;
	uint32_t activity_count;
	uint64_t leader_guid; /* whom we stand by for, or were handed mastership by */
	bool leader_lost;     /* so its silence no longer counts as being busy */
	bool warming;	      /* a standby that would be handed mastership, at its first copy */
	bool dry_run;	      /* it takes no part, and may share its port with a real manager */
	char *note;	      /* why we are not master, or NULL */
};

/* Only records and tells. Takes `note`. */
void role_enter(struct role *role, enum sm_state state, char *note);

/* The one that counts in the election, which master_sm_priority raises while we are master. */
uint8_t role_priority(const struct role *role);

struct sm_info role_own_info(const struct role *role);

/* Master, and no rival was found in a whole survey. */
static inline bool role_may_write(const struct role *role)
{
	return role->discovery->survey.is_master;
}

/* Higher priority wins, then lower GUID. */
static inline bool sm_info_outranks(const struct sm_info *a, const struct sm_info *b)
{
	return a->priority != b->priority ? a->priority > b->priority : a->guid < b->guid;
}
