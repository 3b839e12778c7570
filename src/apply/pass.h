/*
 * A pass takes the nodes that changed through the phases. Bring-up, repair, reload, restart and
 * takeover are all passes, and differ only in how much there is to do.
 */
#pragma once

#include "apply/phases.h"
#include "discovery/discovery.h"

struct pass {
	struct parts *parts;
	struct context *context;
	struct discovery *discovery;
	struct walker *walker;
	struct phase *phases;
	const struct phase *phase; /* NULL between passes */
	bool subnet_up;		   /* a pass has configured the subnet since we became master */
	bool went_through, announce;
	unsigned unannounced;
	uint64_t tickets, taken, served; /* requests: made, in the running pass, and dealt with */
	uint64_t generation;		 /* rises whenever a pass that changed something ends */
	uint64_t sets_before;
};

/* What the election allows. */
enum pass_leave {
	PASS_ALLOWED,
	PASS_NOT_YET,	/* none may begin, as another manager has yet to say what it is */
	PASS_CONTESTED, /* nor go on, since our tables and a rival's were never verified together */
};

void pass_init(struct pass *pass, struct parts *parts, struct discovery *discovery,
	       struct walker *walker);
void pass_clear(struct pass *pass);

/* Asks for a pass, and returns the ticket that it will serve. */
uint64_t pass_ticket(struct pass *pass);

/* Returns true if it moved on, so that there may be more to send. */
bool pass_run(struct pass *pass, enum pass_leave leave);
uint64_t pass_deadline(const struct pass *pass);

/* Whether one is running, wanted or still to be announced. */
bool pass_is_pending(const struct pass *pass);

/* Call when none is pending: the nodes whose retries went through are well again. */
void pass_review_failing(struct pass *pass);
