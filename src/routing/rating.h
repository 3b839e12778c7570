/*
 * Rates routes by the bandwidth that they give to traffic between hosts. The figures are computed
 * from the tables with fixed random numbers, so they repeat exactly. It runs on any thread.
 */
#pragma once

#include "routing/verify/verify.h"

struct rating {
	struct verdict verdict;
	uint32_t hosts;
	uint64_t unreachable_pairs; /* of a host and a LID of another */
	uint64_t max_link_load; /* the most such pairs on one direction of an inter-switch link */
	double mean_hops;	/* inter-switch links crossed */
	/* The mean share of a link of the usual rate that a flow gets in random permutations. */
	double bandwidth;
	/* When every host sends to the one a fixed distance further on in the host order: */
	double shift_bandwidth;
	unsigned worst_shift; /* the most flows on one link */
};

void rating_measure(const struct routes *routes, unsigned threads, struct rating *rating);
void rating_clear(struct rating *rating);

/* Only the bandwidth, from this many permutations. */
double rating_bandwidth(const struct net *net, const struct routes *routes, unsigned permutations);

/* The ordered pairs of hosts between which the tables deliver nothing, by the base LID. */
uint64_t rating_pairs_cut_off(const struct graph *graph, const struct lft_set *tables);
