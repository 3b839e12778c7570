#include "routing/jobs/choices.h"

struct choices *choices_new(const struct net *net, const uint32_t *rank, const bool *wanted)
{
	struct choices *choices = g_new(struct choices, 1);
	struct ways *ways = ways_new(net, rank);
	g_autofree uint32_t *nodes = g_new(uint32_t, net->node_count);
	uint32_t count = 0;

	*choices =
		(struct choices){ net, net->max_degree / 64 + 1, g_new(uint32_t, net->node_count),
				  g_ptr_array_new_with_free_func(g_free) };
	for (uint32_t node = 0; node < net->node_count; node++) {
		choices->slot[node] = wanted[node] ? count : NO_INDEX;
		if (wanted[node])
			nodes[count++] = node;
	}
	for (uint32_t first = 0; first < count; first += WAYS_BATCH) {
		ways_find(ways, nodes + first, MIN(count - first, WAYS_BATCH));
		g_ptr_array_add(choices->towards,
				g_memdup2(ways->towards, net->channel_count * sizeof(uint64_t)));
	}
	choices->masks = g_new0(uint64_t, (size_t)count * net->node_count * choices->words + 1);
	ways_free(ways);
	return choices;
}

void choices_free(struct choices *choices)
{
	g_free(choices->slot);
	g_ptr_array_unref(choices->towards);
	g_free(choices->masks);
	g_free(choices);
}

bool choices_allow(const struct choices *choices, uint32_t destination, uint32_t channel)
{
	uint32_t slot = choices->slot[destination];
	const uint64_t *towards = choices->towards->pdata[slot / WAYS_BATCH];

	return towards[channel] >> slot % WAYS_BATCH & 1;
}

const uint64_t *choices_mask(struct choices *choices, uint32_t destination, uint32_t node)
{
	const struct net *net = choices->net;
	uint32_t slot = choices->slot[destination];
	uint64_t *mask = &choices->masks[((size_t)slot * net->node_count + node) * choices->words];

	if (*mask)
		return mask;

	const uint64_t *towards = choices->towards->pdata[slot / WAYS_BATCH];

	towards += net->nodes[node].first_channel;
	for (unsigned ordinal = 0, degree = net_degree(net, node); ordinal < degree; ordinal++)
		mask[ordinal / 64] |= (towards[ordinal] >> slot % WAYS_BATCH & 1) << ordinal % 64;
	return mask;
}
