/*
 * The planner owns the plan. Every new plan is adopted here, which tells the ledger what changed.
 * The planner itself keeps the addresses up to date with the fabric; the router brings the routes.
 */
#pragma once

#include "apply/ledger.h"

struct planner {
	struct plan plan;
	struct ledger *ledger;
	struct store *store;
	bool addresses_stale, has_numbered;
};

/* The ledger's plan must be the planner's. */
void planner_init(struct planner *planner, struct ledger *ledger, struct store *store);
void planner_clear(struct planner *planner);

/* Returns the aspects that changed. The caller puts the nodes that they concern on the agenda. */
unsigned planner_adopt(struct planner *planner, const struct plan *next);

/*
 * Takes the context's settings, and learns whether their M_Key has reached the disk. Returns true
 * if that changed the plan, which concerns every node.
 */
bool planner_follow_settings(struct planner *planner);

/* Takes settings that differ only in a tenant. The caller reconsiders the ports that it names. */
void planner_follow_tenants(struct planner *planner);

/* In a pass: plans LIDs if end ports have come or gone. True if any port's plan changed. */
bool planner_plan_addresses(struct planner *planner);
