/*
 * A survey follows LIDs from every switch, 256 of them at a time. It finds which arrive, which
 * turns they take and, if asked, how much they load each channel. The verifier, the repair and the
 * rating all rest on it. It runs on any thread.
 */
#pragma once

#include "routing/turns.h"
#include "routing/verify/lid_set.h"

struct survey_options {
	const uint64_t *lids;	 /* the set to follow; NULL for all */
	const uint32_t *senders; /* the hosts to assume on each node; NULL if no loads are wanted */
	unsigned threads;
};

struct survey {
	const struct net *net;
	struct turns *turns; /* taken by routes between adapters that arrive */
	uint64_t *loads;     /* the pairs of hosts on each channel */
	uint64_t *strays;    /* the set of LIDs in use that some node does not reach */
	uint64_t *faults;    /* those of them that are missed from a node which needs them */
	uint64_t *circles;   /* the set of LIDs that are forwarded in a circle somewhere */

	uint16_t *lids; /* those followed, rising */
	uint32_t lid_count;
	uint16_t *place;   /* for each of them, where it is in `lids` */
	uint64_t *arrives; /* for each 64 places and each node: the LIDs that the node reaches */
};

void survey_take(struct survey *survey, const struct net *net, const struct lft_set *tables,
		 struct survey_options options);
void survey_clear(struct survey *survey);

/* Whether a node must reach a LID in use. Between switches, only a manager's packets travel. */
bool survey_is_needed(const struct net *net, uint32_t node, unsigned lid);

/* For a LID that was followed. */
static inline bool survey_arrives(const struct survey *survey, uint32_t node, unsigned lid)
{
	size_t place = survey->place[lid];

	return survey->arrives[place / 64 * survey->net->node_count + node] & BIT(place % 64);
}
