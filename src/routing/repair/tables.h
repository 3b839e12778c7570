/*
 * Turns tables that partly work into whole ones that are safe on one VL. The tables may be the
 * previous routes, an engine's incomplete work or another manager's. The request's scope says which
 * of the routes that work may move. It runs on any thread.
 */
#pragma once

#include "routing/verify/incremental.h"

/* What may happen to a route that works. Each step allows more than the last. */
enum repair_scope {
	REPAIR_KEEP_ALL,
	REPAIR_KEEP_SAFE,    /* those that close a credit loop move */
	REPAIR_KEEP_ORDERED, /* those that the order forbids move; this cannot fail */
	REPAIR_IGNORE_LOOPS, /* all stay, and credit loops are left to the verifier */
};

struct repair_request {
	const struct net *net;
	const struct lft_set *tables;
	uint32_t *rank;		       /* a rooted order, which gets fitted to the tables */
	const struct routes *previous; /* its tree and its adapters' routes come first; or NULL */
	const struct verified_tables *verified; /* for REPAIR_KEEP_ALL only; may be NULL */
	bool only_needed; /* if all that is missing is routes that nothing needs, leave them out */
	enum repair_scope scope;
	unsigned threads;
};

/* Replaces the tables of `routes`, and its tree unless it has one. On failure they stay. */
bool repair_tables(const struct repair_request *request, struct routes *routes);
