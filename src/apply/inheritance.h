/*
 * This module looks after the P_Keys that a former master installed. If this manager's policy
 * differs from them, a takeover must not open isolation by surprise, so they stay in force until
 * the operator reloads. The keys themselves are in the store, since a restart is no reason to drop
 * them.
 */
#pragma once

#include "apply/planner.h"

struct inheritance {
	struct planner *planner;
	struct ledger *ledger;
	struct store *store;
	bool expected;	     /* the next pass has to decide whether to keep the installed keys */
	bool restored;	     /* from the cache folder, and no other master was seen since */
	bool *confirmed;     /* by endpoint: its port's state was read again after its P_Keys */
	uint64_t give_up_us; /* on the tables that are in doubt; 0 until one is */
};

void inheritance_init(struct inheritance *inheritance, struct planner *planner);

/*
 * In a new master's first pass, once the tables are read: decides whether to keep them. False if
 * that should wait for news of a link.
 */
bool inheritance_settle(struct inheritance *inheritance);

/* The operator has reloaded, so on a master the policy is meant. A standby compares anew. */
void inheritance_follow_reload(struct inheritance *inheritance);
