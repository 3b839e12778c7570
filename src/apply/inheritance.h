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
	bool expected;	    /* the next pass has to decide whether to keep the installed keys */
	bool restored;	    /* from the cache folder, and no other master was seen since */
	bool has_looked;    /* at the keys that were installed when this manager became master */
	bool missed_master; /* the ports name one that we never met */
	bool tenants_are_current; /* the tenant store lacks no change of the former master */
	bool *confirmed;     /* by endpoint: its port's state was read again after its P_Keys */
	uint64_t give_up_us; /* on the tables that are in doubt; 0 until one is */
};

void inheritance_init(struct inheritance *inheritance, struct planner *planner);

/*
 * Once the tables are read, even with no other master about. A manager with no partition rules must
 * not open the partitions that it finds. And if the ports name another master, that one may have
 * changed the tenants since our copy was made.
 */
void inheritance_look(struct inheritance *inheritance);

/*
 * In a new master's first pass, once the tables are read: decides whether to keep them. False if
 * that should wait for news of a link.
 */
bool inheritance_settle(struct inheritance *inheritance);

/* The operator has reloaded, so on a master the policy is meant. A standby compares anew. */
void inheritance_follow_reload(struct inheritance *inheritance);

/* Another manager's copy has changed the tenants, which may have ended the difference. */
void inheritance_follow_tenants(struct inheritance *inheritance);

/* Refuses a change to a tenant that would not take effect, or would take a key from inheritors. */
bool inheritance_admits_tenant(const struct inheritance *inheritance, uint16_t pkey,
			       GError **error);
