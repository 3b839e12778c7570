/* What this manager says to others to move mastership: Sets of SMInfo, and trap 144. */
#pragma once

#include "election/remote_sms.h"

struct handover {
	struct remote_sms *sms;
	bool offering;	      /* an offer of mastership is under way */
	bool needs_successor; /* we are stopping as master, and nobody has taken over yet */
	unsigned reminders;   /* tries left to tell the master we yielded to that we wrote too */
	unsigned trap_gap_ms;
	uint64_t trap_us;
	uint64_t preferred_guid; /* gets the first offer at a stop, if it stands by; or 0 */
};

/* Offers mastership, unless an offer is under way or this one has just failed to take one. */
void handover_offer(struct handover *handover, struct remote_sm *successor);

/* Whether it has failed to take it so often that the subnet should not wait. */
bool handover_is_refused(const struct remote_sm *successor);

/* For a manager that is stopping: offers it to the best one that has not yet failed to take it. */
void handover_at_stop(struct handover *handover);

/* A Set whose outcome changes nothing here. */
void handover_tell(struct handover *handover, uint32_t port, enum sm_control control);

/* Trap 144 makes a worse master look at us again. It is sent at growing intervals, or soon. */
void handover_send_trap(struct handover *handover, const struct remote_sm *master);
void handover_trap_soon(struct handover *handover);
