/*
 * The agenda says when a pass is wanted, and for which nodes. It listens to discovery's news, so a
 * pass costs what changed.
 */
#pragma once

#include "smp/failing.h"

struct agenda {
	struct context *context;
	const struct failing *failing;
	struct agenda_node {
		bool changed, in_work;
	} * nodes;
	GArray *changed;    /* nodes, for the next pass */
	GArray *work;	    /* for the pass that is running */
	GArray *unfinished; /* left by the last one */
	uint64_t wanted_us; /* since when, or by when; NEVER if no pass is wanted */
	uint64_t began_us;
	bool running;
	bool overlapped;   /* discovery ran during this pass, which skips what is being read */
	bool progress;	   /* routes or link states changed, which is worth announcing */
	bool outward_news; /* readers have news, such as a new name, that no Set may show */
};

void agenda_init(struct agenda *agenda, const struct failing *failing);
void agenda_clear(struct agenda *agenda);

/* Each asks for another pass: now, by some time, for a node, or for every node. */
void agenda_want(struct agenda *agenda);
void agenda_want_by(struct agenda *agenda, uint64_t time_us);
void agenda_want_node(struct agenda *agenda, uint32_t node);
void agenda_want_all(struct agenda *agenda);

/* Each adds to the pass that is running, between two of its phases. */
void agenda_include(struct agenda *agenda, uint32_t node);
void agenda_include_all(struct agenda *agenda);

void agenda_begin_pass(struct agenda *agenda);

/* The nodes for which `is_finished` is false, or all if it is NULL, come back in the next pass. */
void agenda_end_pass(struct agenda *agenda, bool (*is_finished)(const void *owner, uint32_t node),
		     const void *owner);
