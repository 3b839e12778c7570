/*
 * Moves one branch of a destination's tree onto the cheapest path that is left to it. A table has
 * one entry for a LID, so where the path meets another branch it must follow that one.
 *
 * A channel costs nothing much while its load stays within the limit of every job that uses it.
 * Beyond that it costs more the fuller it is, and the longer it has been too full. One thread.
 */
#pragma once

#include "routing/jobs/choices.h"
#include "routing/jobs/loads.h"
#include "routing/repair/draft.h"

struct channel_price {
	double limit;	/* the lowest among the jobs that use it */
	double history; /* rises in each round that it ends too full */
	uint32_t users; /* jobs */
	bool reserved;	/* a job that keeps apart uses it */
};

struct table_change {
	uint32_t sw;
	uint16_t lid;
	uint8_t was;
};

struct path_search {
	struct job_loads *loads; /* of the draft's tables */
	struct choices *choices;
	struct draft *draft;
	struct channel_price *prices;
	GArray *journal; /* struct table_change, for undoing */
	uint64_t *
		*touched; /* for each LID: NULL, or a bit for each node whose entry was ever set */

	/* The job in hand. */
	double limit;
	bool keeps_apart;
	double *own; /* its own load on each channel, if it keeps apart */

	struct visit *visits; /* private */
	uint32_t stamp;
};

void path_search_init(struct path_search *search, struct job_loads *loads, struct choices *choices,
		      struct draft *draft);
void path_search_clear(struct path_search *search);

/* Whether the job in hand has a reason to leave a channel. */
bool path_search_dislikes(const struct path_search *search, uint32_t channel);

/* Moves the flow that passes a node, in the tree that was last followed, and updates the tree. */
void path_search_move(struct path_search *search, const struct destination *destination,
		      uint32_t node);

/* Routes a sender that the tree and the loads do not hold yet. */
void path_search_add(struct path_search *search, const struct destination *destination,
		     const struct sender *sender);

/* Makes a channel the entry for a LID at its node. It changes no load. */
void path_search_set(struct path_search *search, unsigned lid, uint32_t channel);
