/* Follows every LID from every switch, a block of 64 destination trees at a time. Any thread. */
#pragma once

#include "routing/turns.h"

/* Each mask has a bit for each LID of a block. */
struct survey {
	const struct net *net;
	struct turns *turns; /* taken by routes between adapters that arrive */
	uint64_t *loads;     /* if asked for: the pairs of hosts on each channel */
	uint64_t *arrives;   /* for each block and node: the LIDs that the node reaches */
	uint64_t *strays;    /* for each block: LIDs in use that some node does not reach */
	uint64_t *circles;   /* for each block: LIDs that are forwarded in a circle somewhere */
};

/* `senders` gives the hosts to assume on each node, or is NULL if no loads are wanted. */
void survey_take(struct survey *survey, const struct net *net, const struct lft_set *tables,
		 const uint32_t *senders, unsigned threads);
void survey_clear(struct survey *survey);

static inline uint64_t *survey_block(const struct survey *survey, uint32_t block)
{
	return &survey->arrives[(size_t)block * survey->net->node_count];
}

static inline bool survey_arrives(const struct survey *survey, uint32_t node, unsigned lid)
{
	return survey_block(survey, lid / LFT_BLOCK_LIDS)[node] & BIT(lid % LFT_BLOCK_LIDS);
}

static inline bool survey_has(const uint64_t *masks, unsigned lid)
{
	return masks[lid / LFT_BLOCK_LIDS] & BIT(lid % LFT_BLOCK_LIDS);
}
