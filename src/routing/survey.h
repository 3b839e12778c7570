/* Follows every LID from every switch, one destination tree at a time. Any thread. */
#pragma once

#include "routing/turns.h"

struct survey {
	struct turns *turns;	  /* taken by routes between adapters that arrive */
	uint64_t *loads;	  /* if asked for: the pairs of hosts on each channel */
	uint32_t *strays;	  /* for each LID up to the top: the nodes that do not reach it */
	bool *circles;		  /* for each LID: it is forwarded in a circle somewhere */
	uint64_t lost_host_pairs; /* counted with the loads */
};

/* `senders` gives the hosts to assume on each node, or is NULL if no loads are wanted. */
void survey_take(struct survey *survey, const struct net *net, const struct lft_set *tables,
		 const uint32_t *senders, unsigned threads);
void survey_clear(struct survey *survey);
