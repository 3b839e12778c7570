/*
 * Balancing as OpenSM documents it for minhop and its relatives: among the legal next hops, each
 * switch takes the port with the fewest LIDs so far. Any thread.
 */
#pragma once

#include "routing/engine.h"
#include "routing/hints.h"
#include "routing/ways.h"

enum balance_choice {
	BALANCE_EACH_LID,
	BALANCE_EACH_SWITCH,	/* the LIDs of one switch all go through the same neighbour */
	BALANCE_FIRST_IN_ORDER, /* the neighbour is the first in the order of search */
};

struct balance {
	enum balance_choice choice;
	const uint32_t *rank;	  /* the turn rule; NULL for shortest paths, by the hop weights */
	const uint8_t *dimension; /* for each channel, searched lowest first; may be NULL */
	/* Replaces the search: fills `nodes`, `first_hop` and `hops` as ways_select would. */
	void (*list_ways)(void *context, uint32_t destination, struct ways *ways);
	void *context;
};

/* Overwrites the entries for which there is a way. */
void balance_ports(const struct engine_input *input, const struct routing_hints *hints,
		   const struct balance *balance, struct routes *routes);

/*
 * Every target of the net, as an endpoint, in the order to route them: those of the order file,
 * then class by class, with the switches that have the most hosts first. The caller frees it.
 */
uint32_t *balance_order(const struct net *net, const struct routing_hints *hints);
