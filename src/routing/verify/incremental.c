#include "routing/verify/incremental.h"

/* The same switch in another net, or NO_INDEX. */
static uint32_t same_node(const struct net *other, const struct net *net, uint32_t node)
{
	uint32_t sw = net->nodes[node].sw;

	return sw < other->graph->switch_count ? other->node_of_switch[sw] : NO_INDEX;
}

/* For each channel, the same one in the old net or NO_INDEX. NULL if too much has changed. */
static uint32_t *match_channels(const struct net *old, const struct net *net)
{
	g_autofree uint32_t *match = g_new(uint32_t, net->channel_count + 1);

	for (uint32_t node = 0; node < net->node_count; node++) {
		uint32_t was = same_node(old, net, node);

		if (was == NO_INDEX || (net->nodes[node].adapters && !old->nodes[was].adapters))
			return NULL;
		FOR_CHANNELS(channel, net, node) {
			match[channel] = net_channel(old, was, net->channels[channel].port);
			if (match[channel] != NO_INDEX &&
			    old->channels[match[channel]].to !=
				    same_node(old, net, net->channels[channel].to))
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

/* Adds the LIDs that the tables send into a channel of `has` which `lacks` lacks. */
static void add_users(const struct net *has, const struct net *lacks, const struct lft_set *tables,
		      unsigned lid_top, uint64_t *lids)
{
	for (uint32_t i = 0; i < has->channel_count; i++) {
		const struct channel *channel = &has->channels[i];
		const struct lft_row *row = lft_set_row(tables, has->nodes[channel->from].sw);
		uint32_t node = same_node(lacks, has, channel->from);

		if (node == NO_INDEX || net_channel(lacks, node, channel->port) != NO_INDEX)
			continue;
		for (unsigned lid = 1; lid <= lid_top; lid++)
			if (lft_row_port(row, lid) == channel->port)
				lid_set_add(lids, lid);
	}
}

/* Copies the turns through one node: word by word, if it has the channels that it had. */
static void inherit_turns(const struct turns *old, const uint32_t *match, uint32_t node,
			  struct turns *turns)
{
	const struct net *net = turns->net;
	bool unchanged =
		net_degree(net, node) == net_degree(old->net, same_node(old->net, net, node));

	FOR_CHANNELS(out, net, node)
		unchanged &= match[out] != NO_INDEX;
	FOR_CHANNELS(back, net, node) {
		size_t in = net->channels[back].reverse, was = match[in];

		if (was == NO_INDEX)
			continue;
		if (unchanged) {
			for (unsigned i = 0; i < MIN(turns->words, old->words); i++)
				turns->bits[in * turns->words + i] |=
					old->bits[was * old->words + i];
			continue;
		}
		FOR_CHANNELS(out, net, node)
			if (match[out] != NO_INDEX && turns_has(old, was, match[out]))
				turns_add(turns, in, out);
	}
}

bool table_changes_find(struct table_changes *changes, const struct verified_tables *verified,
			const struct net *net, const struct lft_set *tables)
{
	*changes = (struct table_changes){ verified ? match_channels(verified->net, net) : NULL };
	if (!changes->match)
		return false;
	changes->lids = lid_set_changes(net, &verified->routes->lfts, tables);
	add_changed_owners(verified->net, net, changes->lids);
	add_users(verified->net, net, tables, net->graph->lid_top, changes->lids);
	add_users(net, verified->net, tables, net->graph->lid_top, changes->lids);
	return true;
}

void table_changes_clear(struct table_changes *changes)
{
	g_clear_pointer(&changes->match, g_free);
	g_clear_pointer(&changes->lids, g_free);
}

bool survey_incremental(const struct verified_tables *verified, struct survey *survey,
			const struct net *net, const struct lft_set *tables,
			struct survey_options options)
{
	struct table_changes changes;
	bool partial = table_changes_find(&changes, verified, net, tables);

	options.lids = changes.lids;
	survey_take(survey, net, tables, options);
	for (uint32_t node = 0; partial && node < net->node_count; node++)
		inherit_turns(verified->turns, changes.match, node, survey->turns);
	table_changes_clear(&changes);
	return partial;
}
