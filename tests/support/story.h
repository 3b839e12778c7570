/* A fabric that lives through a series of faults, with routing but no manager. */
#pragma once

#include "routing/routing.h"
#include "support/damage.h"

struct story {
	struct graph *whole;
	struct damage damage;
	struct routing_settings *settings;
	struct routing_result first, last; /* `last` starts empty */
	struct rng rng;
	const GPtrArray *jobs;
	bool check_transitions;
	uint64_t improved_entries; /* moved after the last repair */
};

/* Takes over the graph. With `vls`, QoS is on and `auto` may use eight. */
void story_start(struct story *story, struct graph *whole, const char *engine, bool vls);
void story_end(struct story *story);
const struct routes *story_routes(const struct story *story);

/* Repairs the routes for the damage as it now is. Returns how many entries moved that worked. */
unsigned story_repair(struct story *story, bool restart);

/* Improves them until there is nothing left to do. No step may blank a route or change an SL. */
void story_settle(struct story *story);

/* Both. `last` then has the final routes, and else describes the repair. */
unsigned story_step(struct story *story, bool restart);

void story_random_fault(struct story *story);
void story_undo_faults(struct story *story);

bool story_is_home(const struct story *story);
