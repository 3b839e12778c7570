/*
 * The P_Keys that a former master installed. If this manager's policy differs from them, a takeover
 * must not open isolation by surprise: they stay in force until the operator reloads.
 */
#pragma once

#include "plan/pkeys.h"

struct sm;

/* The keys themselves are in the store, since a restart is no reason to drop them. */
struct inheritance {
	bool expected;
	bool restored;	     /* from the cache folder, and no other master was seen since */
	uint64_t give_up_us; /* on the tables that are in doubt; 0 until one is */
};

/* Once the store is loaded. */
void inheritance_restore(struct sm *sm);

/* Another manager is or was master. */
void inheritance_expect(struct sm *sm, uint64_t master_guid);

/* Raises or closes the alarm. Returns whether the policy differs from what was noted. */
bool inheritance_compare(struct sm *sm);

bool inheritance_is_open(const struct sm *sm);

/*
 * In a new master's first pass, once the tables are read: decides whether to keep them. False if
 * that should wait for news of a link.
 */
bool inheritance_settle(struct sm *sm);

/* The operator reloaded, so the policy is meant. */
void inheritance_release(struct sm *sm);

/* The keys that an end port is to hold, by policy or by inheritance. */
void inheritance_grant(const struct sm *sm, uint32_t port, struct pkey_set *set);
