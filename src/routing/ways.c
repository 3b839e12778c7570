#include "routing/ways.h"

#include "routing/order.h"

/* A node joined the search for these destinations, all at one distance. */
struct arrival {
	uint32_t node;
	uint64_t destinations;
};

/* Each mask has a bit for each destination. */
struct node_masks {
	uint64_t reached;
	uint64_t descends; /* it has a shortest way that only goes down */
	uint64_t next;	   /* reached in this round */
	uint64_t entered;  /* a way comes down into it, so it must go on down */
};

struct ways_search {
	bool *leads_down; /* for each channel */
	/* For each node, what it reached in the last round: by any way, and by one that only
	 * descends. */
	uint64_t *offers;
	uint32_t *offer_of; /* for each channel: which of those it may take */
	struct node_masks *masks;
	GArray *arrivals; /* by rising distance */
};

struct ways *ways_new(const struct net *net, const uint32_t *rank)
{
	struct ways *ways = g_new0(struct ways, 1);
	struct ways_search *search = g_new0(struct ways_search, 1);

	ways->net = net;
	ways->towards = g_new(uint64_t, net->channel_count + 1);
	ways->nodes = g_new(uint32_t, net->node_count);
	ways->first_hop = g_new(uint32_t, net->node_count + 1);
	ways->hops = g_new(uint32_t, net->channel_count + 1);
	ways->search = search;
	search->leads_down = g_new(bool, net->channel_count);
	search->masks = g_new(struct node_masks, net->node_count);
	search->arrivals = g_array_new(false, false, sizeof(struct arrival));
	search->offers = g_new0(uint64_t, 2 * (size_t)net->node_count);
	search->offer_of = g_new(uint32_t, net->channel_count);
	for (uint32_t channel = 0; channel < net->channel_count; channel++) {
		search->leads_down[channel] = rank && !order_leads_up(net, rank, channel);
		search->offer_of[channel] =
			2 * net->channels[channel].to + search->leads_down[channel];
	}
	return ways;
}

void ways_free(struct ways *ways)
{
	g_free(ways->search->leads_down);
	g_free(ways->search->offers);
	g_free(ways->search->offer_of);
	g_free(ways->search->masks);
	g_array_unref(ways->search->arrivals);
	g_free(ways->search);
	g_free(ways->towards);
	g_free(ways->nodes);
	g_free(ways->first_hop);
	g_free(ways->hops);
	g_free(ways);
}

/* Finds the destinations that a node reaches through a neighbour of the last round. */
static void extend(struct ways *ways, uint32_t node, uint64_t wanted)
{
	const struct net *net = ways->net;
	struct ways_search *search = ways->search;
	const uint64_t *offers = search->offers;
	const uint32_t *offer_of = search->offer_of;
	uint64_t *restrict towards = ways->towards, found = 0, descends = 0;

	FOR_CHANNELS(channel, net, node) {
		uint64_t offered = offers[offer_of[channel]] & wanted;

		towards[channel] |= offered;
		found |= offered;
		descends |= offered & -(uint64_t)(offer_of[channel] % 2);
	}
	search->masks[node].next = found;
	search->masks[node].descends |= descends;
}

static bool finish_round(struct ways *ways)
{
	struct ways_search *search = ways->search;
	unsigned before = search->arrivals->len;

	for (uint32_t node = 0; node < ways->net->node_count; node++) {
		struct node_masks *masks = &search->masks[node];
		struct arrival arrival = { node, masks->next };

		search->offers[2 * (size_t)node] = masks->next;
		search->offers[2 * (size_t)node + 1] = masks->next & masks->descends;
		masks->reached |= masks->next;
		masks->next = 0;
		if (arrival.destinations)
			g_array_append_val(search->arrivals, arrival);
	}
	return search->arrivals->len > before;
}

/* A table cannot tell where a packet came from, so a node entered from above loses its ways up. */
static void forbid_valleys(struct ways *ways)
{
	const struct net *net = ways->net;
	struct ways_search *search = ways->search;

	for (uint32_t channel = 0; channel < net->channel_count; channel++)
		if (search->leads_down[channel])
			search->masks[net->channels[channel].to].entered |= ways->towards[channel];
	for (uint32_t channel = 0; channel < net->channel_count; channel++) {
		uint64_t entered = search->masks[net->channels[channel].from].entered;

		if (!search->leads_down[channel])
			ways->towards[channel] &= ~entered;
	}
}

void ways_find(struct ways *ways, const uint32_t *destinations, unsigned count)
{
	const struct net *net = ways->net;
	struct node_masks *masks = ways->search->masks;
	uint64_t all = count == WAYS_BATCH ? UINT64_MAX : BIT(count) - 1;

	memset(ways->towards, 0, net->channel_count * sizeof(*ways->towards));
	memset(masks, 0, net->node_count * sizeof(*masks));
	g_array_set_size(ways->search->arrivals, 0);
	for (unsigned i = 0; i < count; i++) {
		masks[destinations[i]].next |= BIT(i);
		masks[destinations[i]].descends |= BIT(i);
	}
	while (finish_round(ways))
		for (uint32_t node = 0; node < net->node_count; node++)
			if (masks[node].reached != all)
				extend(ways, node, ~masks[node].reached);
	forbid_valleys(ways);
}

void ways_select(struct ways *ways, unsigned index)
{
	const GArray *arrivals = ways->search->arrivals;
	uint32_t hop_count = 0;

	ways->node_count = 0;
	for (unsigned i = 0; i < arrivals->len; i++) {
		const struct arrival *arrival = &g_array_index(arrivals, struct arrival, i);

		if (!(arrival->destinations & BIT(index)))
			continue;
		ways->first_hop[ways->node_count] = hop_count;
		ways->nodes[ways->node_count++] = arrival->node;
		FOR_CHANNELS(channel, ways->net, arrival->node) {
			ways->hops[hop_count] = channel;
			hop_count += ways->towards[channel] >> index & 1;
		}
	}
	ways->first_hop[ways->node_count] = hop_count;
}
