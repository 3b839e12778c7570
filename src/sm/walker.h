/*
 * A walker visits nodes and sends the SMPs that its sources ask for, many nodes at a time and a few
 * SMPs for each. On one node a source begins only when the one before has all its answers, and no
 * two walkers have SMPs out at once, so replies about one thing cannot overtake each other.
 */
#pragma once

#include "sm/step.h"

/* In order of priority. */
enum walker_id { WALKER_DISCOVERY, WALKER_MULTICAST, WALKER_PASS, WALKERS };

/* A numbered series of things on a node that may each need an SMP. */
struct source {
	/* NULL for a source that sends nothing. */
	uint32_t (*count)(const struct sm *sm, uint32_t node);
	/* Compares have with want; if they differ, fills in the step and returns true. */
	bool (*next_step)(struct sm *sm, uint32_t node, uint32_t index, struct step *step);
	/* Draws conclusions once the series has its answers. May be NULL. */
	void (*review)(struct sm *sm, uint32_t node);
	/*
	 * For SMPs that land on another node: false if this index needs none, else gives that node,
	 * or NO_INDEX if it is not known. May be NULL.
	 */
	bool (*lands_on)(const struct sm *sm, uint32_t node, uint32_t index, uint32_t *target);
};

struct visit {
	uint32_t cursor;
	uint8_t source;
	bool open, queued, parked, again;
};

/* SMPs whose target is not known could all land on one device, so few are out at a time. */
enum { BLIND_SLOTS = 2 };

struct pacing {
	GQueue parked; /* nodes whose discovery waits for another node, or for a slot */
	uint64_t blind_until_us[BLIND_SLOTS];
};

struct walker {
	const struct source *const *sources; /* ends with NULL */
	GQueue queue;
	unsigned open_visits, in_flight, overdue;
};

/* Has the node visited, or visited once more if a visit has begun. */
void walker_visit(struct sm *sm, enum walker_id id, uint32_t node);

/* Sends as much as the window allows. */
void walkers_pump(struct sm *sm);
uint64_t walkers_deadline(const struct sm *sm);

/* Ends all visits. No SMP may be in flight. */
void walkers_stop(struct sm *sm);

bool walker_is_idle(const struct sm *sm, enum walker_id id);

/* Idle but for SMPs whose first try has gone unanswered. */
bool walker_is_stalled(const struct sm *sm, enum walker_id id);

void walker_step_overdue(struct sm *sm, struct step *step);
void walker_step_ended(struct sm *sm, struct step *step);
