#include "routing/repair/lid_router.h"

#include "routing/order.h"

/* More than any load, so that a port's LIDs share a link only where they must. */
#define SIBLING_COST (UINT64_C(1) << 48)

enum turn_rule {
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

struct lid_router {
	struct lid_router_setup setup;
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

struct lid_router *lid_router_new(const struct lid_router_setup *setup)
{
	const struct net *net = setup->net;
	struct lid_router *router = g_new0(struct lid_router, 1);

	router->setup = *setup;
	router->flow_cost = g_new(uint32_t, net->channel_count);
	router->siblings = g_new0(uint8_t, net->channel_count);
	router->depth = g_new(uint32_t, net->node_count);
	router->due = g_new0(uint32_t, net->node_count);
	router->routes = g_new(struct route, net->node_count);
	router->known = g_new(uint32_t, net->node_count);
	router->waiting = g_new(uint32_t, net->node_count);
	router->path = g_new(uint32_t, net->node_count);
	for (uint32_t channel = 0; channel < net->channel_count; channel++)
		router->flow_cost[channel] = net_flow_cost(net, channel);
	for (uint32_t node = 0; node < net->node_count; node++)
		router->slack += (uint64_t)setup->senders[node] * NET_USUAL_COST / 4;
	return router;
}

void lid_router_free(struct lid_router *router)
{
	g_free(router->flow_cost);
	g_free(router->siblings);
	g_free(router->depth);
	g_free(router->due);
	g_free(router->routes);
	g_free(router->known);
	g_free(router->waiting);
	g_free(router->path);
	g_free(router);
}

/* The route of the node that a channel enters. */
static struct route *beyond(const struct lid_router *router, uint32_t channel)
{
	return &router->routes[router->setup.net->channels[channel].to];
}

static uint64_t route_cost(const struct lid_router *router, uint32_t channel)
{
	return (router->setup.survey->loads[channel] + 1) * router->flow_cost[channel] +
	       router->siblings[channel] * SIBLING_COST + beyond(router, channel)->cost;
}

static void set_route(struct lid_router *router, uint32_t node, uint32_t channel)
{
	router->routes[node].next = channel;
	router->routes[node].cost = route_cost(router, channel);
	router->depth[node] = router->depth[router->setup.net->channels[channel].to] + 1;
	router->known[router->known_count++] = node;
}

static void read_route(struct lid_router *router, uint32_t start)
{
	const struct net *net = router->setup.net;
	uint32_t length = 0;

	for (uint32_t node = start; router->depth[node] == UNREAD; length++) {
		router->path[length] =
			table_channel(net, &router->setup.draft->tables, node, router->lid);
		router->routes[node] = (struct route){ 0 };
		node = net->channels[router->path[length]].to;
	}
	while (length--)
		set_route(router, net->channels[router->path[length]].from, router->path[length]);
}

static inline uint32_t depth_of(struct lid_router *router, uint32_t node)
{
	if (router->depth[node] == UNREAD)
		read_route(router, node);
	return router->depth[node];
}

static void start_lid(struct lid_router *router, unsigned lid)
{
	const struct lid_router_setup *setup = &router->setup;
	const struct graph_endpoint *owner = net_owner(setup->net, lid);
	uint32_t destination = setup->net->node_of_switch[owner->sw];

	router->lid = lid;
	router->guarded = setup->cdg && owner->kind != ENDPOINT_SWITCH;
	router->waiting_count = 0;
	for (uint32_t node = 0; node < setup->net->node_count; node++) {
		router->depth[node] = UNREAD;
		if (!survey_arrives(setup->survey, node, lid) && node != destination) {
			router->depth[node] = NO_INDEX;
			router->waiting[router->waiting_count++] = node;
		}
	}
	router->depth[destination] = 0;
	router->routes[destination] = (struct route){ .next = NO_INDEX, .carried = true };
	router->known[0] = destination;
	router->known_count = 1;
}

static void read_all(struct lid_router *router)
{
	for (uint32_t node = 0; node < router->setup.net->node_count; node++)
		depth_of(router, node);
}

/* Adds every turn of the route that starts with a channel, or none. */
static bool carry(struct lid_router *router, uint32_t first)
{
	struct cdg *cdg = router->setup.cdg;
	size_t mark = cdg_mark(cdg);

	for (uint32_t in = first; beyond(router, in)->next != NO_INDEX;
	     in = beyond(router, in)->next) {
		if (!cdg_add(cdg, in, beyond(router, in)->next)) {
			cdg_undo(cdg, mark);
			return false;
		}
		if (beyond(router, in)->carried)
			break;
	}
	for (struct route *route = beyond(router, first); !route->carried;
	     route = beyond(router, route->next))
		route->carried = true;
	return true;
}

static bool is_familiar(const struct lid_router *router, uint32_t in)
{
	const struct lid_router_setup *setup = &router->setup;
	uint32_t out = beyond(router, in)->next;

	return out == NO_INDEX || !setup->cdg || order_allows(setup->net, setup->rank, in, out) ||
	       cdg_has(setup->cdg, in, out);
}

/* Lists the channels that give a node a route of this depth, and notes when more may. */
static unsigned list_choices(struct lid_router *router, uint32_t node, uint32_t depth,
			     enum turn_rule rule, uint32_t *choices)
{
	const struct net *net = router->setup.net;
	uint32_t due = NO_INDEX;
	unsigned count = 0;

	FOR_CHANNELS(channel, net, node) {
		uint32_t rest = depth_of(router, net->channels[channel].to);

		if (rest == depth - 1 && (rule != FAMILIAR_TURNS || is_familiar(router, channel)))
			choices[count++] = channel;
		else if (rest != NO_INDEX && rest >= depth)
			due = MIN(due, rest + 1);
	}
	router->due[node] = due;
	return count;
}

/*
 * Flows to one LID never compete in a permutation, so it pays to bundle them and leave other links
 * to other LIDs: each node on the way that no earlier choice passes counts as some load.
 */
static uint64_t choice_cost(const struct lid_router *router, uint32_t channel, uint32_t depth)
{
	uint64_t cost = route_cost(router, channel);

	for (; channel != NO_INDEX; channel = beyond(router, channel)->next)
		cost += beyond(router, channel)->chosen_at < depth ? router->slack : 0;
	return cost;
}

/* The cheapest, unless the entry that is there will do, which costs no write. */
static unsigned best_choice(const struct lid_router *router, uint32_t node, uint32_t depth,
			    const uint32_t *choices, unsigned count)
{
	uint32_t present =
		table_channel(router->setup.net, &router->setup.draft->tables, node, router->lid);
	uint64_t least = UINT64_MAX;
	unsigned best = 0;

	for (unsigned i = 0; i < count; i++)
		if (choices[i] == present)
			return i;
	/* Each LID starts at another, so that ties do not all fall to one link. */
	for (unsigned tried = 0; tried < count; tried++) {
		unsigned i = (router->lid + tried) % count;
		uint64_t cost = choice_cost(router, choices[i], depth);

		if (cost < least) {
			least = cost;
			best = i;
		}
	}
	return best;
}

static void attach(struct lid_router *router, uint32_t node, uint32_t channel, bool carried)
{
	const struct net *net = router->setup.net;

	router->routes[node] = (struct route){ .carried = carried, .fresh = true };
	set_route(router, node, channel);

	uint32_t depth = router->depth[node];

	for (; channel != NO_INDEX; channel = beyond(router, channel)->next) {
		uint32_t *chosen_at = &beyond(router, channel)->chosen_at;

		*chosen_at = router->setup.senders[node] ? NO_INDEX : MAX(*chosen_at, depth);
	}
	FOR_CHANNELS(back, net, node) {
		uint32_t *due = &router->due[net->channels[back].to];

		*due = MIN(*due, depth + 1);
	}
}

static bool try_node(struct lid_router *router, uint32_t node, uint32_t depth, enum turn_rule rule)
{
	uint32_t choices[UINT8_MAX + 1];
	unsigned count = list_choices(router, node, depth, rule, choices);
	bool checked =
		router->guarded && (rule == SAFE_TURNS || router->setup.net->nodes[node].adapters);

	while (count) {
		unsigned best = best_choice(router, node, depth, choices, count);

		if (!checked || carry(router, choices[best])) {
			attach(router, node, choices[best], checked);
			return true;
		}
		choices[best] = choices[--count];
	}
	return false;
}

/* Gives routes to the waiting nodes, shortest first. False if one that sends data gets none. */
static bool grow(struct lid_router *router, enum turn_rule rule)
{
	for (uint32_t i = 0; i < router->waiting_count; i++)
		router->due[router->waiting[i]] = 1;
	for (uint32_t depth = 1; depth != NO_INDEX;) {
		uint32_t left = 0;

		for (uint32_t i = 0; i < router->waiting_count; i++) {
			uint32_t node = router->waiting[i];

			if (router->due[node] > depth || !try_node(router, node, depth, rule))
				router->waiting[left++] = node;
		}
		router->waiting_count = left;
		depth = NO_INDEX;
		for (uint32_t i = 0; i < left; i++)
			depth = MIN(depth, router->due[router->waiting[i]]);
	}
	for (uint32_t i = 0; i < router->waiting_count; i++)
		if (router->guarded && router->setup.net->nodes[router->waiting[i]].adapters)
			return false;
	return true;
}

/* Leaves only the entries that adapters send by, so that the others can make way. */
static void release_idle(struct lid_router *router)
{
	uint32_t kept = 0;

	read_all(router);
	for (uint32_t i = router->known_count; i-- > 1;) {
		uint32_t node = router->known[i];
		struct route *route = &router->routes[node];

		route->carried |= router->setup.net->nodes[node].adapters > 0;
		beyond(router, route->next)->carried |= route->carried;
	}
	for (uint32_t i = 0; i < router->known_count; i++) {
		uint32_t node = router->known[i];

		if (router->routes[node].carried) {
			router->known[kept++] = node;
		} else {
			router->depth[node] = NO_INDEX;
			router->waiting[router->waiting_count++] = node;
		}
	}
	router->known_count = kept;
}

static void count_siblings(struct lid_router *router, unsigned lid, int change)
{
	const struct net *net = router->setup.net;
	const struct graph_endpoint *owner = net_owner(net, lid);

	for (unsigned other = owner->lid; other < owner->lid + graph_lid_count(owner); other++) {
		for (uint32_t node = 0; other != lid && node < net->node_count; node++) {
			uint32_t channel =
				table_channel(net, &router->setup.draft->tables, node, other);

			if (channel != NO_INDEX)
				router->siblings[channel] += change;
		}
	}
}

/* Writes the fresh entries, and counts their load. */
static void commit(struct lid_router *router)
{
	const struct lid_router_setup *setup = &router->setup;
	const struct graph_endpoint *owner = net_owner(setup->net, router->lid);

	for (uint32_t i = router->known_count; i-- > 1;) {
		uint32_t node = router->known[i];
		struct route *route = &router->routes[node];

		if (route->fresh) {
			draft_set(setup->draft, setup->net->nodes[node].sw, router->lid,
				  setup->net->channels[route->next].port);
			route->flow += endpoint_is_host(owner) ? setup->senders[node] : 0;
		}
		setup->survey->loads[route->next] += route->flow;
		beyond(router, route->next)->flow += route->flow;
	}
	draft_set(setup->draft, owner->sw, router->lid, owner->port);
}

static bool attempt(struct lid_router *router, unsigned lid, enum turn_rule rule, bool keep_idle)
{
	size_t mark = router->setup.cdg ? cdg_mark(router->setup.cdg) : 0;

	start_lid(router, lid);
	if (!keep_idle)
		release_idle(router);
	if (!grow(router, rule)) {
		cdg_undo(router->setup.cdg, mark);
		return false;
	}
	grow(router, ANY_TURNS);
	commit(router);
	return true;
}

bool lid_router_route(struct lid_router *router, unsigned lid)
{
	count_siblings(router, lid, 1);

	bool grown = attempt(router, lid, FAMILIAR_TURNS, true) ||
		     attempt(router, lid, SAFE_TURNS, true) ||
		     attempt(router, lid, FAMILIAR_TURNS, false) ||
		     attempt(router, lid, SAFE_TURNS, false);

	count_siblings(router, lid, -1);
	return grown;
}

void lid_router_drop_unsafe(struct lid_router *router, unsigned lid, const bool *senders)
{
	const struct net *net = router->setup.net;

	start_lid(router, lid);
	read_all(router);
	for (uint32_t i = 1; router->guarded && i < router->known_count; i++) {
		uint32_t node = router->known[i], channel = router->routes[node].next;

		if (router->depth[net->channels[channel].to] == NO_INDEX) {
			router->depth[node] = NO_INDEX;
		} else if (senders[node] && !carry(router, channel)) {
			router->depth[node] = NO_INDEX;
			draft_set(router->setup.draft, net->nodes[node].sw, lid, LFT_DROP);
		}
	}
}

void lid_router_drop_forbidden(struct lid_router *router, unsigned lid)
{
	const struct net *net = router->setup.net;

	start_lid(router, lid);
	read_all(router);
	for (uint32_t i = 1; router->guarded && i < router->known_count; i++) {
		uint32_t node = router->known[i], in = router->routes[node].next;
		uint32_t out = beyond(router, in)->next;

		if (out != NO_INDEX && !order_allows(net, router->setup.rank, in, out))
			draft_set(router->setup.draft, net->nodes[node].sw, lid, LFT_DROP);
	}
}
