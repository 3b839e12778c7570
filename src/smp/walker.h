/*
 * A walker visits nodes and sends the SMPs that its sources ask for, many nodes at a time and a few
 * SMPs for each. On one node a source begins only when the one before has all its answers, and no
 * two walkers have SMPs out at once, so replies about one thing cannot overtake each other.
 */
#pragma once

#include "smp/sender.h"

enum source_scope {
	EACH_PORT,   /* every port of the node, and slot 0 */
	EACH_SWITCH, /* port 0, if the node is a switch */
	EACH_NODE,   /* any port by which the node can be reached */
};

/* A source knows one kind of thing on a node, and yields a step wherever it is not as it should be.
 */
struct source_kind {
	enum source_scope scope;
	/* Fills in the step and returns true if one is needed. Port, index and owner are set. */
	bool (*next_step)(void *owner, struct step *step);
	/* How many indices a port has; NULL for one. */
	uint32_t (*count)(void *owner, uint32_t port);
	/* Draws conclusions once the node has given its answers. May be NULL. */
	void (*review)(void *owner, uint32_t node);
	/*
	 * For SMPs that land on another node: false if this port needs none, else gives that node,
	 * or NO_INDEX if it is not known. May be NULL.
	 */
	bool (*lands_on)(void *owner, uint32_t port, uint32_t *target);
};

struct source {
	const struct source_kind *kind;
	void *owner;
};

/* All walkers together. They share the sender's window, and each device's small share of it. */
struct walkers;
struct walker;

struct walkers *walkers_new(struct sender *sender);
void walkers_free(struct walkers *walkers);

/* Sends as much as the window allows. */
void walkers_pump(struct walkers *walkers);
bool walkers_can_send(const struct walkers *walkers);
uint64_t walkers_deadline(const struct walkers *walkers);

/* Abandons every SMP in flight, and ends all visits. */
void walkers_stop(struct walkers *walkers);

/* A walker goes before those that are made after it, and lives as long as `walkers`. */
struct walker *walker_new(struct walkers *walkers);

/* This one goes after all that walker_new makes, and after the earlier ones of its kind. */
struct walker *walker_new_last(struct walkers *walkers);

/* Copies the sources. The walker must be idle. */
void walker_set_sources(struct walker *walker, const struct source *sources, unsigned count);

/* Has the node visited, or visited once more if a visit has begun. */
void walker_visit(struct walker *walker, uint32_t node);
bool walker_is_visiting(const struct walker *walker, uint32_t node);
bool walker_is_idle(const struct walker *walker);

/* Idle but for SMPs whose first try has gone unanswered. */
bool walker_is_stalled(const struct walker *walker);
