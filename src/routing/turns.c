#include "routing/turns.h"

struct turns *turns_new(const struct net *net)
{
	unsigned words = MAX(net->max_degree + 63, 64) / 64;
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
