/*
 * The plan is the desired state of the subnet. It is a small value whose parts are immutable and
 * shared, so a change is a new plan with one part replaced, and two plans show at a glance what
 * differs. What one port should hold is worked out from the plan and the fabric when it is needed.
 */
#pragma once

#include "plan/addresses.h"
#include "plan/pkeys.h"
#include "routing/routes.h"
#include "state/inherited_pkeys.h"

struct plan {
	const struct settings *settings;
	const struct address_plan *addresses; /* NULL before the first */

	/* A former master's P_Keys while they are in force, and so unchanging; else NULL. */
	const struct inherited_pkeys *inherited;

	const struct routes *routes;   /* NULL before the first */
	const struct lft_set *interim; /* the step on the way to them that is due, or NULL */

	/* The routes have VLs, and hosts still send on whichever SLs a former master gave them. */
	bool keeps_former_vls;
	bool m_key_stored; /* the configured key is on disk, and so may be installed */
};

/* What can differ between two plans. */
enum plan_aspect {
	PLAN_SETTINGS = 1,
	PLAN_ADDRESSES = 2,
	PLAN_INHERITED = 4,
	PLAN_ROUTES = 8,
	PLAN_VLS = 16, /* the routes' use of VLs */
	PLAN_M_KEY = 32,
};

unsigned plan_changes(const struct plan *before, const struct plan *after);

/* Takes references to the parts of `next`, and drops those of what it replaces. */
void plan_replace(struct plan *plan, const struct plan *next);

static inline const struct vl_plan *plan_vls(const struct plan *plan)
{
	return plan->routes ? plan->routes->vls : NULL;
}

/* An end port's address. It is blank for any other port. */
static inline struct planned_address plan_address(const struct plan *plan,
						  const struct fabric *fabric, uint32_t port)
{
	return address_plan_of(plan->addresses, fabric, fabric->ports[port].endpoint);
}

/* The P_Keys that an endpoint is to hold, by policy or by inheritance. */
void plan_grant(const struct plan *plan, const struct fabric *fabric, uint32_t endpoint,
		struct pkey_set *set);

/* Appends to `keys` (uint16_t) those of the guests on an end port; some may stand twice. */
void plan_grant_guests(const struct plan *plan, const struct fabric *fabric, uint32_t port,
		       GArray *keys);

/* Whether the routes include the switch. */
bool plan_has_switch(const struct plan *plan, const struct fabric *fabric, uint32_t node);

/* The forwarding table that such a switch is to hold in the current step. */
const struct lft_row *plan_row(const struct plan *plan, const struct fabric *fabric, uint32_t node);

/* A switch's port as the routes saw it; NULL if they leave the switch out. */
const struct graph_port *plan_graph_port(const struct plan *plan, const struct fabric *fabric,
					 uint32_t port);

/* Whether the routes were verified with this port's link and address. */
bool plan_covers(const struct plan *plan, const struct fabric *fabric, uint32_t port);

/* The SL on which an end port reaches the manager. */
uint8_t plan_sm_sl(const struct plan *plan, const struct fabric *fabric, uint32_t port);
