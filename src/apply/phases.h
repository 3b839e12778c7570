/*
 * The phases are the order in which a subnet is configured. Each has all its answers before the
 * next begins. A table is written by naming it in one of them.
 */
#pragma once

#include "apply/activation.h"
#include "apply/guests.h"
#include "apply/improver.h"
#include "apply/inheritance.h"
#include "apply/rekeying.h"
#include "apply/transition.h"

/* The parts that the phases drive. */
struct parts {
	struct agenda agenda;
	struct takedown takedown;
	struct ledger ledger;
	struct planner planner;
	struct inheritance inheritance;
	struct router router;
	struct improver improver;
	struct multicast multicast;
	struct service service;
	struct rekeying rekeying;
	struct guests guests;
	struct transition transition;
	struct activation activation;
};

enum phase_scope { ON_CHANGED_NODES, ON_OWN_NODE, ON_SWITCHES };

enum phase_verdict {
	PHASE_GO,
	PHASE_SKIP,
	PHASE_REPEAT,
	PHASE_ABORT, /* the pass ends here; whoever says so arranges the next */
};

enum { PHASE_SOURCES_MAX = 6 };

/* Any member but the name may be left out. */
struct phase {
	const char *name;
	struct source sources[PHASE_SOURCES_MAX];
	enum phase_scope scope;
	enum phase_verdict (*begin)(struct parts *parts);
	bool (*waits)(const struct parts *parts);
	enum phase_verdict (*end)(struct parts *parts);
};

/* An array that ends with a phase that has no name. Free it with g_free. */
struct phase *phases_new(struct parts *parts);
