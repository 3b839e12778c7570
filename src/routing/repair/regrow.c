#include "routing/repair/regrow.h"

#include "routing/order.h"

/* More than any load, so that a port's LIDs share a link only where they must. */
#define SIBLING_COST (UINT64_C(1) << 48)

enum licence {
	FAMILIAR_TURNS, /* those that the order allows or that routes take already */
	SAFE_TURNS,	/* any that closes no cycle */
	ANY_TURNS,	/* for nodes that only send management packets */
};

/* The depth of a node whose route works, but has not been read, since few of them matter. */
#define UNREAD (NO_INDEX - 1)

/* A node's route to the LID at hand. Only `depth` is valid for a node that is unread or has none.
 */
struct route {
	uint32_t next; /* a channel; NO_INDEX at the destination */
	uint32_t flow;
	uint64_t cost;
	uint32_t chosen_at; /* the greatest depth from which a new route chose to pass through it */
	bool carried;	    /* its turns are known to be in the dependency graph */
	bool fresh;
};

struct regrow {
	struct regrow_setup setup;
	uint64_t slack;	     /* the cost on one link of a quarter of the flows to one LID */
	uint32_t *flow_cost; /* for each channel */
	uint8_t *siblings;   /* for each channel: other LIDs of the same port that use it */

	unsigned lid;
	bool guarded; /* the LID is an adapter's, so its turns must be accepted */
	/* For each node. */
	uint32_t *depth; /* channels to the destination; UNREAD; or NO_INDEX without a route */
	uint32_t *due;	 /* without a route: the next depth at which it may find one */
	struct route *routes;
	/* Lists of nodes. */
	uint32_t *known;   /* with a depth, each after the one it forwards to */
	uint32_t *waiting; /* without a route */
	uint32_t *path;
	uint32_t known_count, waiting_count;
};

struct regrow *regrow_new(const struct regrow_setup *setup)
{
	const struct net *net = setup->net;
	struct regrow *regrow = g_new0(struct regrow, 1);

	regrow->setup = *setup;
	regrow->flow_cost = g_new(uint32_t, net->channel_count);
	regrow->siblings = g_new0(uint8_t, net->channel_count);
	regrow->depth = g_new(uint32_t, net->node_count);
	regrow->due = g_new0(uint32_t, net->node_count);
	regrow->routes = g_new(struct route, net->node_count);
	regrow->known = g_new(uint32_t, net->node_count);
	regrow->waiting = g_new(uint32_t, net->node_count);
	regrow->path = g_new(uint32_t, net->node_count);
	for (uint32_t channel = 0; channel < net->channel_count; channel++)
		regrow->flow_cost[channel] = net_flow_cost(net, channel);
	for (uint32_t node = 0; node < net->node_count; node++)
		regrow->slack += (uint64_t)setup->senders[node] * NET_USUAL_COST / 4;
	return regrow;
}

void regrow_free(struct regrow *regrow)
{
	g_free(regrow->flow_cost);
	g_free(regrow->siblings);
	g_free(regrow->depth);
	g_free(regrow->due);
	g_free(regrow->routes);
	g_free(regrow->known);
	g_free(regrow->waiting);
	g_free(regrow->path);
	g_free(regrow);
}

/* The route of the node that a channel enters. */
static struct route *beyond(const struct regrow *regrow, uint32_t channel)
{
	return &regrow->routes[regrow->setup.net->channels[channel].to];
}

static uint64_t route_cost(const struct regrow *regrow, uint32_t channel)
{
	return (regrow->setup.survey->loads[channel] + 1) * regrow->flow_cost[channel] +
	       regrow->siblings[channel] * SIBLING_COST + beyond(regrow, channel)->cost;
}

static void set_route(struct regrow *regrow, uint32_t node, uint32_t channel)
{
	regrow->routes[node].next = channel;
	regrow->routes[node].cost = route_cost(regrow, channel);
	regrow->depth[node] = regrow->depth[regrow->setup.net->channels[channel].to] + 1;
	regrow->known[regrow->known_count++] = node;
}

static void read_route(struct regrow *regrow, uint32_t start)
{
	const struct net *net = regrow->setup.net;
	uint32_t length = 0;

	for (uint32_t node = start; regrow->depth[node] == UNREAD; length++) {
		regrow->path[length] =
			table_channel(net, &regrow->setup.draft->tables, node, regrow->lid);
		regrow->routes[node] = (struct route){ 0 };
		node = net->channels[regrow->path[length]].to;
	}
	while (length--)
		set_route(regrow, net->channels[regrow->path[length]].from, regrow->path[length]);
}

static inline uint32_t depth_of(struct regrow *regrow, uint32_t node)
{
	if (regrow->depth[node] == UNREAD)
		read_route(regrow, node);
	return regrow->depth[node];
}

static void start_lid(struct regrow *regrow, unsigned lid)
{
	const struct regrow_setup *setup = &regrow->setup;
	const struct graph_endpoint *owner = net_owner(setup->net, lid);
	uint32_t destination = setup->net->node_of_switch[owner->sw];

	regrow->lid = lid;
	regrow->guarded = setup->cdg && owner->kind != ENDPOINT_SWITCH;
	regrow->waiting_count = 0;
	for (uint32_t node = 0; node < setup->net->node_count; node++) {
		regrow->depth[node] = UNREAD;
		if (!survey_arrives(setup->survey, node, lid) && node != destination) {
			regrow->depth[node] = NO_INDEX;
			regrow->waiting[regrow->waiting_count++] = node;
		}
	}
	regrow->depth[destination] = 0;
	regrow->routes[destination] = (struct route){ .next = NO_INDEX, .carried = true };
	regrow->known[0] = destination;
	regrow->known_count = 1;
}

static void read_all(struct regrow *regrow)
{
	for (uint32_t node = 0; node < regrow->setup.net->node_count; node++)
		depth_of(regrow, node);
}

/* Adds every turn of the route that starts with a channel, or none. */
static bool carry(struct regrow *regrow, uint32_t first)
{
	struct cdg *cdg = regrow->setup.cdg;
	size_t mark = cdg_mark(cdg);

	for (uint32_t in = first; beyond(regrow, in)->next != NO_INDEX;
	     in = beyond(regrow, in)->next) {
		if (!cdg_add(cdg, in, beyond(regrow, in)->next)) {
			cdg_undo(cdg, mark);
			return false;
		}
		if (beyond(regrow, in)->carried)
			break;
	}
	for (struct route *route = beyond(regrow, first); !route->carried;
	     route = beyond(regrow, route->next))
		route->carried = true;
	return true;
}

static bool is_familiar(const struct regrow *regrow, uint32_t in)
{
	const struct regrow_setup *setup = &regrow->setup;
	uint32_t out = beyond(regrow, in)->next;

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
		uint32_t rest = depth_of(regrow, net->channels[channel].to);

		if (rest == depth - 1 &&
		    (licence != FAMILIAR_TURNS || is_familiar(regrow, channel)))
			choices[count++] = channel;
		else if (rest != NO_INDEX && rest >= depth)
			due = MIN(due, rest + 1);
	}
	regrow->due[node] = due;
	return count;
}

/*
 * Flows to one LID never compete in a permutation, so it pays to bundle them and leave other links
 * to other LIDs: each node on the way that no earlier choice passes counts as some load.
 */
static uint64_t choice_cost(const struct regrow *regrow, uint32_t channel, uint32_t depth)
{
	uint64_t cost = route_cost(regrow, channel);

	for (; channel != NO_INDEX; channel = beyond(regrow, channel)->next)
		cost += beyond(regrow, channel)->chosen_at < depth ? regrow->slack : 0;
	return cost;
}

/* The cheapest, unless the entry that is there will do, which costs no write. */
static unsigned best_choice(const struct regrow *regrow, uint32_t node, uint32_t depth,
			    const uint32_t *choices, unsigned count)
{
	uint32_t present =
		table_channel(regrow->setup.net, &regrow->setup.draft->tables, node, regrow->lid);
	uint64_t least = UINT64_MAX;
	unsigned best = 0;

	for (unsigned i = 0; i < count; i++)
		if (choices[i] == present)
			return i;
	/* Each LID starts at another, so that ties do not all fall to one link. */
	for (unsigned tried = 0; tried < count; tried++) {
		unsigned i = (regrow->lid + tried) % count;
		uint64_t cost = choice_cost(regrow, choices[i], depth);

		if (cost < least) {
			least = cost;
			best = i;
		}
	}
	return best;
}

static void attach(struct regrow *regrow, uint32_t node, uint32_t channel, bool carried)
{
	const struct net *net = regrow->setup.net;

	regrow->routes[node] = (struct route){ .carried = carried, .fresh = true };
	set_route(regrow, node, channel);

	uint32_t depth = regrow->depth[node];

	for (; channel != NO_INDEX; channel = beyond(regrow, channel)->next) {
		uint32_t *chosen_at = &beyond(regrow, channel)->chosen_at;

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
		unsigned best = best_choice(regrow, node, depth, choices, count);

		if (!checked || carry(regrow, choices[best])) {
			attach(regrow, node, choices[best], checked);
			return true;
		}
		choices[best] = choices[--count];
	}
	return false;
}

/* Gives routes to the waiting nodes, shortest first. False if one that sends data gets none. */
static bool grow(struct regrow *regrow, enum licence licence)
{
	for (uint32_t i = 0; i < regrow->waiting_count; i++)
		regrow->due[regrow->waiting[i]] = 1;
	for (uint32_t depth = 1; depth != NO_INDEX;) {
		uint32_t left = 0;

		for (uint32_t i = 0; i < regrow->waiting_count; i++) {
			uint32_t node = regrow->waiting[i];

			if (regrow->due[node] > depth || !try_node(regrow, node, depth, licence))
				regrow->waiting[left++] = node;
		}
		regrow->waiting_count = left;
		depth = NO_INDEX;
		for (uint32_t i = 0; i < left; i++)
			depth = MIN(depth, regrow->due[regrow->waiting[i]]);
	}
	for (uint32_t i = 0; i < regrow->waiting_count; i++)
		if (regrow->guarded && regrow->setup.net->nodes[regrow->waiting[i]].adapters)
			return false;
	return true;
}

/* Leaves only the entries that adapters send by, so that the others can make way. */
static void release_idle(struct regrow *regrow)
{
	uint32_t kept = 0;

	read_all(regrow);
	for (uint32_t i = regrow->known_count; i-- > 1;) {
		uint32_t node = regrow->known[i];
		struct route *route = &regrow->routes[node];

		route->carried |= regrow->setup.net->nodes[node].adapters > 0;
		beyond(regrow, route->next)->carried |= route->carried;
	}
	for (uint32_t i = 0; i < regrow->known_count; i++) {
		uint32_t node = regrow->known[i];

		if (regrow->routes[node].carried) {
			regrow->known[kept++] = node;
		} else {
			regrow->depth[node] = NO_INDEX;
			regrow->waiting[regrow->waiting_count++] = node;
		}
	}
	regrow->known_count = kept;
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

/* Writes the fresh entries, and counts their load. */
static void commit(struct regrow *regrow)
{
	const struct regrow_setup *setup = &regrow->setup;
	const struct graph_endpoint *owner = net_owner(setup->net, regrow->lid);

	for (uint32_t i = regrow->known_count; i-- > 1;) {
		uint32_t node = regrow->known[i];
		struct route *route = &regrow->routes[node];

		if (route->fresh) {
			draft_set(setup->draft, setup->net->nodes[node].sw, regrow->lid,
				  setup->net->channels[route->next].port);
			route->flow += endpoint_is_host(owner) ? setup->senders[node] : 0;
		}
		setup->survey->loads[route->next] += route->flow;
		beyond(regrow, route->next)->flow += route->flow;
	}
	draft_set(setup->draft, owner->sw, regrow->lid, owner->port);
}

static bool attempt(struct regrow *regrow, unsigned lid, enum licence licence, bool keep_idle)
{
	size_t mark = regrow->setup.cdg ? cdg_mark(regrow->setup.cdg) : 0;

	start_lid(regrow, lid);
	if (!keep_idle)
		release_idle(regrow);
	if (!grow(regrow, licence)) {
		cdg_undo(regrow->setup.cdg, mark);
		return false;
	}
	grow(regrow, ANY_TURNS);
	commit(regrow);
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

void regrow_drop_unsafe(struct regrow *regrow, unsigned lid, const bool *senders)
{
	const struct net *net = regrow->setup.net;

	start_lid(regrow, lid);
	read_all(regrow);
	for (uint32_t i = 1; regrow->guarded && i < regrow->known_count; i++) {
		uint32_t node = regrow->known[i], channel = regrow->routes[node].next;

		if (regrow->depth[net->channels[channel].to] == NO_INDEX) {
			regrow->depth[node] = NO_INDEX;
		} else if (senders[node] && !carry(regrow, channel)) {
			regrow->depth[node] = NO_INDEX;
			draft_set(regrow->setup.draft, net->nodes[node].sw, lid, LFT_DROP);
		}
	}
}

void regrow_drop_forbidden(struct regrow *regrow, unsigned lid)
{
	const struct net *net = regrow->setup.net;

	start_lid(regrow, lid);
	read_all(regrow);
	for (uint32_t i = 1; regrow->guarded && i < regrow->known_count; i++) {
		uint32_t node = regrow->known[i], in = regrow->routes[node].next;
		uint32_t out = beyond(regrow, in)->next;

		if (out != NO_INDEX && !order_allows(net, regrow->setup.rank, in, out))
			draft_set(regrow->setup.draft, net->nodes[node].sw, lid, LFT_DROP);
	}
}
