#include "routing/turns.h"

struct turns *turns_new(const struct net *net)
{
	unsigned words = net->max_degree / 64 + 1;
	struct turns *turns =
		g_malloc0(sizeof(*turns) + (size_t)net->channel_count * words * sizeof(uint64_t));

	turns->net = net;
	turns->words = words;
	return turns;
}

void turns_free(struct turns *turns)
{
	g_free(turns);
}

void turns_merge(struct turns *turns, const struct turns *more)
{
	for (size_t i = 0; i < (size_t)turns->net->channel_count * turns->words; i++)
		turns->bits[i] |= more->bits[i];
}

uint32_t turns_next(const struct turns *turns, uint32_t in, uint32_t out)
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
