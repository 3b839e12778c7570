#include "routing/precedent.h"

/* The same switch in the old net, or NO_INDEX. */
static uint32_t old_node(const struct net *old, const struct net *net, uint32_t node)
{
	uint32_t sw = net->nodes[node].sw;

	return sw < old->graph->switch_count ? old->node_of_switch[sw] : NO_INDEX;
}

/* For each channel, the same one in the old net. NULL if there is a new channel or new sender. */
static uint32_t *match_channels(const struct net *old, const struct net *net)
{
	g_autofree uint32_t *match = g_new(uint32_t, net->channel_count + 1);

	for (uint32_t node = 0; node < net->node_count; node++) {
		uint32_t was = old_node(old, net, node);

		if (was == NO_INDEX || (net->nodes[node].adapters && !old->nodes[was].adapters))
			return NULL;
		FOR_CHANNELS(channel, net, node) {
			match[channel] = net_channel(old, was, net->channels[channel].port);
			if (match[channel] == NO_INDEX ||
			    old->channels[match[channel]].to !=
				    old_node(old, net, net->channels[channel].to))
				return NULL;
		}
	}
	return g_steal_pointer(&match);
}

static void add_changed_owners(const struct net *old, const struct net *net, uint64_t *lids)
{
	for (unsigned lid = 1; lid <= net->graph->lid_top; lid++) {
		const struct graph_endpoint *now = net_owner(net, lid), *then = net_owner(old, lid);

		if (now && (!then || then->sw != now->sw || then->port != now->port ||
			    then->kind != now->kind))
			lid_set_add(lids, lid);
	}
}

static void add_lost_exits(const struct net *old, const struct net *net,
			   const struct lft_set *tables, uint64_t *lids)
{
	for (uint32_t i = 0; i < old->channel_count; i++) {
		const struct channel *channel = &old->channels[i];
		uint32_t sw = old->nodes[channel->from].sw;
		uint32_t node = sw < net->graph->switch_count ? net->node_of_switch[sw] : NO_INDEX;

		if (node == NO_INDEX || net_channel(net, node, channel->port) != NO_INDEX)
			continue;
		for (unsigned lid = 1; lid <= net->graph->lid_top; lid++)
			if (lft_row_port(lft_set_row(tables, sw), lid) == channel->port)
				lid_set_add(lids, lid);
	}
}

static void inherit_turns(const struct precedent *precedent, const uint32_t *match,
			  struct turns *turns)
{
	const struct net *net = turns->net, *old = precedent->net;
	size_t words = turns->words;

	for (uint32_t in = 0; in < net->channel_count; in++) {
		uint32_t node = net->channels[in].to;

		if (net_degree(net, node) == net_degree(old, old->channels[match[in]].to)) {
			for (size_t i = 0; i < words; i++)
				turns->bits[in * words + i] |=
					precedent->turns
						->bits[match[in] * precedent->turns->words + i];
			continue;
		}
		FOR_CHANNELS(out, net, node)
			if (turns_has(precedent->turns, match[in], match[out]))
				turns_add(turns, in, out);
	}
}

bool precedent_survey(const struct precedent *precedent, struct survey *survey,
		      const struct net *net, const struct lft_set *tables,
		      struct survey_options options)
{
	g_autofree uint32_t *match = precedent ? match_channels(precedent->net, net) : NULL;
	g_autofree uint64_t *lids = match ? lid_set_changes(net, precedent->tables, tables) : NULL;

	if (match) {
		add_changed_owners(precedent->net, net, lids);
		add_lost_exits(precedent->net, net, tables, lids);
	}
	options.lids = lids;
	survey_take(survey, net, tables, options);
	if (match)
		inherit_turns(precedent, match, survey->turns);
	return match;
}
