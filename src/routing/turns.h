/*
 * A turn is a pair of channels that a packet takes one after the other, and so a dependency between
 * their buffers. A set of turns holds, for each channel, a bit for each channel that leaves the
 * node it enters.
 */
#pragma once

#include "routing/net.h"

enum { TURNS_WORDS_MAX = 4 };

struct turn {
	uint32_t in, out; /* channels */
};

struct turns {
	const struct net *net;
	unsigned words; /* for each channel */
	uint64_t bits[];
};

struct turns *turns_new(const struct net *net);
void turns_free(struct turns *turns);
void turns_merge(struct turns *turns, const struct turns *more);

/* The first channel after `out` (NO_INDEX to begin) that `in` turns into; NO_INDEX at the end. */
static inline uint32_t turns_next(const struct turns *turns, uint32_t in, uint32_t out)
{
	const struct net *net = turns->net;
	uint32_t first = net->nodes[net->channels[in].to].first_channel;
	const uint64_t *bits = &turns->bits[(size_t)in * turns->words];

	for (unsigned at = out == NO_INDEX ? 0 : out - first + 1; at / 64 < turns->words;
	     at = (at / 64 + 1) * 64) {
		uint64_t rest = bits[at / 64] >> at % 64;

		if (rest)
			return first + at + __builtin_ctzll(rest);
	}
	return NO_INDEX;
}

#define FOR_TURNS(out, turns, in)                                               \
	for (uint32_t out = turns_next(turns, in, NO_INDEX); (out) != NO_INDEX; \
	     (out) = turns_next(turns, in, out))

static inline size_t turns_bit(const struct turns *turns, uint32_t in, uint32_t out)
{
	return (size_t)in * turns->words * 64 + turns->net->channels[out].ordinal;
}

static inline bool turns_has(const struct turns *turns, uint32_t in, uint32_t out)
{
	size_t bit = turns_bit(turns, in, out);

	return turns->bits[bit / 64] & BIT(bit % 64);
}

static inline void turns_add(struct turns *turns, uint32_t in, uint32_t out)
{
	size_t bit = turns_bit(turns, in, out);

	turns->bits[bit / 64] |= BIT(bit % 64);
}

static inline void turns_remove(struct turns *turns, uint32_t in, uint32_t out)
{
	size_t bit = turns_bit(turns, in, out);

	turns->bits[bit / 64] &= ~BIT(bit % 64);
}
