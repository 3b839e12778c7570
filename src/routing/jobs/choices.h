/*
 * The hops that a job's routes may choose from: for any node and destination, the channels that
 * start a shortest path which the up/down order allows. They are the ways of ways.h, found on
 * demand and kept. One thread at a time.
 */
#pragma once

#include "routing/ways.h"

struct choices {
	const struct net *net;
	unsigned words;	    /* in a mask */
	uint32_t *slot;	    /* for each node: its number among the destinations, or NO_INDEX */
	GPtrArray *towards; /* as in struct ways, for each batch of slots */
	uint64_t *masks;    /* for each slot and node; 0 until asked for */
};

/* `wanted` has a flag for each node that will be a destination. */
struct choices *choices_new(const struct net *net, const uint32_t *rank, const bool *wanted);
void choices_free(struct choices *choices);

/* `words` words, with a bit for the ordinal of each channel. */
const uint64_t *choices_mask(struct choices *choices, uint32_t destination, uint32_t node);

bool choices_allow(const struct choices *choices, uint32_t destination, uint32_t channel);
