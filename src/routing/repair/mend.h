/* Turns tables that partly work, from any source, into whole ones that are safe on one lane. */
#pragma once

#include "routing/verify/precedent.h"

/* What may happen to a route that works. Each step allows more than the last. */
enum mend_licence {
	MEND_KEEP_ALL,
	MEND_KEEP_SAFE,	   /* those that close a credit loop move */
	MEND_KEEP_ORDERED, /* those that the order forbids move; this cannot fail */
	MEND_IGNORE_LOOPS, /* all stay, and credit loops are left to the verifier */
};

struct mend_request {
	const struct net *net;
	const struct lft_set *tables;
	uint32_t *rank;		       /* a rooted order, which gets fitted to the tables */
	const struct routes *previous; /* its tree and its adapters' routes come first; or NULL */
	const struct precedent *precedent; /* for MEND_KEEP_ALL only; may be NULL */
	bool frugal; /* if all that is missing is routes that nothing needs, leave them out */
	enum mend_licence licence;
	unsigned threads;
};

/* Replaces the tables of `routes`, and its tree unless it has one. On failure they stay. */
bool mend_routes(const struct mend_request *request, struct routes *routes);
