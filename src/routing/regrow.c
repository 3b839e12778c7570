#include "routing/regrow.h"

#include "routing/order.h"

/* More than any load, so that a port's LIDs share a link only where they must. */
#define SIBLING_COST (UINT64_C(1) << 48)

enum licence {
	FAMILIAR_TURNS, /* those that the order allows or that routes take already */
	SAFE_TURNS,	/* any that closes no cycle */
	ANY_TURNS,	/* for nodes that only send management packets */
};

struct regrow {
	struct regrow_setup setup;
	struct column column;
	uint64_t slack; /* the cost on one link of a quarter of the flows to one LID */
	bool guarded;	/* the LID is an adapter's, so its turns must be accepted */
	/* For each node. */
	uint64_t *cost;	   /* of its route */
	bool *carried;	   /* the turns of its route are known to be in the dependency graph */
	uint32_t *due;	   /* the next depth at which it may find a route */
	uint32_t *waiting; /* a list of those without a route */
	uint32_t *flow;
	uint32_t *chosen_at; /* the greatest depth at which a new route chose to pass through it */
	/* For each channel. */
	uint32_t *flow_cost;
	uint8_t *siblings; /* other LIDs of the same port that use it */
};

struct regrow *regrow_new(const struct regrow_setup *setup)
{
	const struct net *net = setup->net;
	struct regrow *regrow = g_new0(struct regrow, 1);

	regrow->setup = *setup;
	column_init(&regrow->column, net);
	regrow->cost = g_new(uint64_t, net->node_count);
	regrow->carried = g_new(bool, net->node_count);
	regrow->due = g_new(uint32_t, net->node_count);
	regrow->waiting = g_new(uint32_t, net->node_count);
	regrow->chosen_at = g_new(uint32_t, net->node_count);
	regrow->flow = g_new0(uint32_t, net->node_count);
	regrow->flow_cost = g_new(uint32_t, net->channel_count);
	regrow->siblings = g_new0(uint8_t, net->channel_count);
	for (uint32_t channel = 0; channel < net->channel_count; channel++)
		regrow->flow_cost[channel] = net_flow_cost(net, channel);
	for (uint32_t node = 0; node < net->node_count; node++)
		regrow->slack += (uint64_t)setup->senders[node] * NET_USUAL_COST / 4;
	return regrow;
}

void regrow_free(struct regrow *regrow)
{
	column_clear(&regrow->column);
	g_free(regrow->cost);
	g_free(regrow->carried);
	g_free(regrow->due);
	g_free(regrow->waiting);
	g_free(regrow->flow);
	g_free(regrow->chosen_at);
	g_free(regrow->flow_cost);
	g_free(regrow->siblings);
	g_free(regrow);
}

/* Adds every turn of the route that starts with a channel, or none. */
static bool carry(struct regrow *regrow, uint32_t first)
{
	const struct channel *channels = regrow->setup.net->channels;
	const uint32_t *next = regrow->column.next;
	struct cdg *cdg = regrow->setup.cdg;
	size_t mark = cdg_mark(cdg);

	for (uint32_t in = first; next[channels[in].to] != NO_INDEX; in = next[channels[in].to]) {
		if (!cdg_add(cdg, in, next[channels[in].to])) {
			cdg_undo(cdg, mark);
			return false;
		}
		if (regrow->carried[channels[in].to])
			break;
	}
	for (uint32_t in = first; in != NO_INDEX && !regrow->carried[channels[in].from];
	     in = next[channels[in].to])
		regrow->carried[channels[in].from] = true;
	return true;
}

static uint64_t route_cost(const struct regrow *regrow, uint32_t channel)
{
	return (regrow->setup.loads[channel] + 1) * regrow->flow_cost[channel] +
	       regrow->siblings[channel] * SIBLING_COST +
	       regrow->cost[regrow->setup.net->channels[channel].to];
}

static bool is_familiar(const struct regrow *regrow, uint32_t in)
{
	const struct regrow_setup *setup = &regrow->setup;
	uint32_t out = regrow->column.next[setup->net->channels[in].to];

	return out == NO_INDEX || !setup->cdg || order_allows(setup->net, setup->rank, in, out) ||
	       cdg_has(setup->cdg, in, out);
}

/* Lists the channels that give a node a route of this depth, and notes when more may. */
static unsigned list_choices(struct regrow *regrow, uint32_t node, uint32_t depth,
			     enum licence licence, uint32_t *choices)
{
	const struct net *net = regrow->setup.net;
	uint32_t due = NO_INDEX;
	unsigned count = 0;

	FOR_CHANNELS(channel, net, node) {
		uint32_t beyond = regrow->column.depth[net->channels[channel].to];

		if (beyond == depth - 1 &&
		    (licence != FAMILIAR_TURNS || is_familiar(regrow, channel)))
			choices[count++] = channel;
		else if (beyond != NO_INDEX && beyond >= depth)
			due = MIN(due, beyond + 1);
	}
	regrow->due[node] = due;
	return count;
}

/*
 * Flows to one LID never compete in a permutation, so it pays to bundle them and leave other links
 * to other LIDs: each node on the way that an earlier choice passes makes up for a little load.
 */
static uint64_t choice_cost(const struct regrow *regrow, uint32_t channel)
{
	const struct channel *channels = regrow->setup.net->channels;
	uint32_t depth = regrow->column.depth[channels[channel].to] + 1;
	uint64_t cost = route_cost(regrow, channel);

	for (; channel != NO_INDEX; channel = regrow->column.next[channels[channel].to])
		cost += regrow->chosen_at[channels[channel].to] < depth ? regrow->slack : 0;
	return cost;
}

/* The cheapest, unless the entry that is there will do, which costs no write. */
static unsigned best_choice(const struct regrow *regrow, uint32_t node, const uint32_t *choices,
			    unsigned count)
{
	const struct regrow_setup *setup = &regrow->setup;
	unsigned lid = regrow->column.lid, best = 0;
	uint32_t present = table_channel(setup->net, &setup->draft->tables, node, lid);
	uint64_t least = UINT64_MAX;

	for (unsigned i = 0; i < count; i++) {
		uint64_t cost = choice_cost(regrow, choices[i]);

		if (choices[i] == present)
			return i;
		if (cost < least) {
			least = cost;
			best = i;
		}
	}
	return best;
}

static void attach(struct regrow *regrow, uint32_t node, uint32_t channel, uint32_t depth)
{
	const struct net *net = regrow->setup.net;
	struct column *column = &regrow->column;

	column->next[node] = channel;
	column->depth[node] = depth;
	column->arriving[column->arriving_count++] = node;
	regrow->cost[node] = route_cost(regrow, channel);
	for (; channel != NO_INDEX; channel = column->next[net->channels[channel].to]) {
		uint32_t *chosen_at = &regrow->chosen_at[net->channels[channel].to];

		*chosen_at = regrow->setup.senders[node] ? NO_INDEX : MAX(*chosen_at, depth);
	}
	FOR_CHANNELS(back, net, node) {
		uint32_t *due = &regrow->due[net->channels[back].to];

		*due = MIN(*due, depth + 1);
	}
}

static bool try_node(struct regrow *regrow, uint32_t node, uint32_t depth, enum licence licence)
{
	uint32_t choices[UINT8_MAX + 1];
	unsigned count = list_choices(regrow, node, depth, licence, choices);
	bool checked = regrow->guarded &&
		       (licence == SAFE_TURNS || regrow->setup.net->nodes[node].adapters);

	while (count) {
		unsigned best = best_choice(regrow, node, choices, count);

		if (!checked || carry(regrow, choices[best])) {
			attach(regrow, node, choices[best], depth);
			return true;
		}
		choices[best] = choices[--count];
	}
	return false;
}

/* Gives routes to the nodes without, shortest first. False if an adapter's node gets none. */
static bool grow(struct regrow *regrow, enum licence licence)
{
	const struct net *net = regrow->setup.net;
	uint32_t count = 0;

	for (uint32_t node = 0; node < net->node_count; node++) {
		regrow->due[node] = 1;
		regrow->chosen_at[node] = 0;
		if (regrow->column.depth[node] == NO_INDEX)
			regrow->waiting[count++] = node;
	}
	for (uint32_t depth = 1; depth != NO_INDEX;) {
		uint32_t left = 0, soonest = NO_INDEX;

		for (uint32_t i = 0; i < count; i++) {
			uint32_t node = regrow->waiting[i];

			if (regrow->due[node] > depth || !try_node(regrow, node, depth, licence))
				regrow->waiting[left++] = node;
		}
		count = left;
		for (uint32_t i = 0; i < count; i++)
			soonest = MIN(soonest, regrow->due[regrow->waiting[i]]);
		depth = soonest;
	}
	for (uint32_t i = 0; i < count; i++)
		if (regrow->guarded && net->nodes[regrow->waiting[i]].adapters)
			return false;
	return true;
}

static void read_lid(struct regrow *regrow, unsigned lid)
{
	const struct regrow_setup *setup = &regrow->setup;

	column_read(&regrow->column, &setup->draft->tables, lid);
	memset(regrow->carried, 0, setup->net->node_count * sizeof(bool));
	regrow->guarded = setup->cdg && net_owner(setup->net, lid)->kind != ENDPOINT_SWITCH;
}

/* Leaves only the entries that adapters send by, so that the others can make way. */
static void release_idle(struct regrow *regrow)
{
	const struct net *net = regrow->setup.net;
	struct column *column = &regrow->column;

	for (uint32_t i = column->arriving_count; i-- > 1;) {
		uint32_t node = column->arriving[i];

		if (regrow->carried[node] |= net->nodes[node].adapters > 0)
			regrow->carried[net->channels[column->next[node]].to] = true;
		else
			column->next[node] = NO_INDEX;
	}
	column_trace(column);
}

static void count_siblings(struct regrow *regrow, unsigned lid, int change)
{
	const struct net *net = regrow->setup.net;
	const struct graph_endpoint *owner = net_owner(net, lid);

	for (unsigned other = owner->lid; other < owner->lid + graph_lid_count(owner); other++) {
		for (uint32_t node = 0; other != lid && node < net->node_count; node++) {
			uint32_t channel =
				table_channel(net, &regrow->setup.draft->tables, node, other);

			if (channel != NO_INDEX)
				regrow->siblings[channel] += change;
		}
	}
}

/* Writes the entries of the nodes from `first` on in the order of arrival, and counts their load.
 */
static void commit(struct regrow *regrow, uint32_t first)
{
	const struct net *net = regrow->setup.net;
	const struct column *column = &regrow->column;
	const struct graph_endpoint *owner = net_owner(net, column->lid);

	for (uint32_t i = column->arriving_count; i-- > 1;) {
		uint32_t node = column->arriving[i], flow = regrow->flow[node];
		const struct channel *channel = &net->channels[column->next[node]];

		if (i >= first) {
			draft_set(regrow->setup.draft, net->nodes[node].sw, column->lid,
				  channel->port);
			flow += endpoint_is_host(owner) ? regrow->setup.senders[node] : 0;
		}
		regrow->setup.loads[column->next[node]] += flow;
		regrow->flow[channel->to] += flow;
		regrow->flow[node] = 0;
	}
	regrow->flow[column->destination] = 0;
	draft_set(regrow->setup.draft, owner->sw, column->lid, owner->port);
}

static bool attempt(struct regrow *regrow, unsigned lid, enum licence licence, bool keep_idle)
{
	const struct graph_endpoint *owner = net_owner(regrow->setup.net, lid);
	struct column *column = &regrow->column;
	size_t mark = regrow->setup.cdg ? cdg_mark(regrow->setup.cdg) : 0;

	read_lid(regrow, lid);
	/* If the last step is wrong, no route arrives, and none has had its turns accepted. */
	if (lft_row_port(regrow->setup.draft->tables.rows[owner->sw], lid) != owner->port) {
		memset(column->next, 0xff, column->net->node_count * sizeof(*column->next));
		column_trace(column);
	}
	if (!keep_idle)
		release_idle(regrow);

	uint32_t kept = column->arriving_count;

	regrow->cost[column->destination] = 0;
	for (uint32_t i = 1; i < kept; i++)
		regrow->cost[column->arriving[i]] =
			route_cost(regrow, column->next[column->arriving[i]]);
	if (!grow(regrow, licence)) {
		cdg_undo(regrow->setup.cdg, mark);
		return false;
	}
	if (column->arriving_count < column->net->node_count)
		grow(regrow, ANY_TURNS);
	commit(regrow, kept);
	return true;
}

bool regrow_lid(struct regrow *regrow, unsigned lid)
{
	count_siblings(regrow, lid, 1);

	bool grown = attempt(regrow, lid, FAMILIAR_TURNS, true) ||
		     attempt(regrow, lid, SAFE_TURNS, true) ||
		     attempt(regrow, lid, FAMILIAR_TURNS, false) ||
		     attempt(regrow, lid, SAFE_TURNS, false);

	count_siblings(regrow, lid, -1);
	return grown;
}

bool regrow_drop_unsafe(struct regrow *regrow, unsigned lid, const bool *senders)
{
	const struct net *net = regrow->setup.net;
	const struct column *column = &regrow->column;
	bool dropped = false;

	read_lid(regrow, lid);
	memset(regrow->due, 0, net->node_count * sizeof(*regrow->due));
	for (uint32_t i = 1; regrow->guarded && i < column->arriving_count; i++) {
		uint32_t node = column->arriving[i];

		/* Here `due` flags the nodes that have lost their route. */
		regrow->due[node] = regrow->due[net->channels[column->next[node]].to];
		if (!regrow->due[node] && senders[node] && !carry(regrow, column->next[node])) {
			draft_set(regrow->setup.draft, net->nodes[node].sw, lid, LFT_DROP);
			regrow->due[node] = dropped = true;
		}
	}
	return dropped;
}

bool regrow_drop_forbidden(struct regrow *regrow, unsigned lid)
{
	const struct net *net = regrow->setup.net;
	const struct column *column = &regrow->column;
	bool dropped = false;

	read_lid(regrow, lid);
	for (uint32_t i = 1; regrow->guarded && i < column->arriving_count; i++) {
		uint32_t node = column->arriving[i], in = column->next[node];
		uint32_t out = column->next[net->channels[in].to];

		if (out != NO_INDEX && !order_allows(net, regrow->setup.rank, in, out)) {
			draft_set(regrow->setup.draft, net->nodes[node].sw, lid, LFT_DROP);
			dropped = true;
		}
	}
	return dropped;
}
