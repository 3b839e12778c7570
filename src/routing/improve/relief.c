#include "routing/improve/relief.h"

#include "routing/order.h"
#include "routing/repair/draft.h"
#include "routing/verify/survey.h"

#define ROUND_GAIN 0.03 /* of the fullest link's load */
#define LEAST_GAIN 0.05 /* for which working routes are moved */

/* Work is counted in channels looked at, and bounds time without a clock. */
enum { WORK_MAX = 100000000, ROUNDS_MAX = 40 };

/* A node's route to the LID in hand. */
struct route {
	uint32_t next; /* a channel; NO_INDEX at the destination */
	uint32_t depth, feeders;
	uint32_t flow; /* hosts that send through it */
	bool crosses;  /* the link that is being lightened */
};

struct relief {
	const struct relief_request *request;
	const struct net *net;
	struct draft draft;
	uint64_t *loads; /* pairs of hosts, for each channel */
	uint64_t limit;	 /* for a load times the cost of a flow on its channel */
	struct route *routes;
	uint32_t *order; /* nodes, each before the one that it forwards to */
	uint64_t work;
};

static uint64_t cost_with(const struct relief *relief, uint32_t channel, uint32_t flow)
{
	return (relief->loads[channel] + flow) * net_flow_cost(relief->net, channel);
}

static uint64_t find_peak(const struct relief *relief)
{
	uint64_t peak = 0;

	for (uint32_t channel = 0; channel < relief->net->channel_count; channel++)
		peak = MAX(peak, cost_with(relief, channel, 0));
	return peak;
}

static struct route *beyond(const struct relief *relief, uint32_t channel)
{
	return &relief->routes[relief->net->channels[channel].to];
}

static void read_lid(struct relief *relief, unsigned lid, uint32_t full)
{
	const struct net *net = relief->net;
	uint32_t tail = 0;

	for (uint32_t node = 0; node < net->node_count; node++)
		relief->routes[node] =
			(struct route){ table_channel(net, &relief->draft.tables, node, lid),
					.flow = net->nodes[node].hosts };
	for (uint32_t node = 0; node < net->node_count; node++)
		if (relief->routes[node].next != NO_INDEX)
			beyond(relief, relief->routes[node].next)->feeders++;
	for (uint32_t node = 0; node < net->node_count; node++)
		if (!relief->routes[node].feeders)
			relief->order[tail++] = node;
	for (uint32_t head = 0; head < tail; head++) {
		const struct route *route = &relief->routes[relief->order[head]];

		if (route->next == NO_INDEX)
			continue;
		beyond(relief, route->next)->flow += route->flow;
		if (!--beyond(relief, route->next)->feeders)
			relief->order[tail++] = net->channels[route->next].to;
	}
	INVARIANT(tail == net->node_count);
	while (tail--) {
		struct route *route = &relief->routes[relief->order[tail]];

		if (route->next == NO_INDEX)
			continue;
		route->depth = beyond(relief, route->next)->depth + 1;
		route->crosses = route->next == full || beyond(relief, route->next)->crosses;
	}
	relief->work += 4 * (uint64_t)net->node_count;
}

static void add_flow(struct relief *relief, uint32_t channel, int64_t flow)
{
	for (; channel != NO_INDEX; channel = beyond(relief, channel)->next) {
		relief->loads[channel] += flow;
		beyond(relief, channel)->flow += flow;
	}
}

static bool is_allowed(const struct relief *relief, uint32_t in, uint32_t out)
{
	return order_allows(relief->net, relief->request->rank, in, out) ||
	       turns_has(relief->request->turns, in, out);
}

/* The cost of the fullest link on the way, or UINT64_MAX if the node may not go that way. */
static uint64_t cost_by(struct relief *relief, uint32_t node, uint32_t first)
{
	const struct net *net = relief->net;
	const struct route *route = &relief->routes[node];
	uint64_t most = 0;

	relief->work += route->depth;
	if (first == route->next || beyond(relief, first)->crosses ||
	    beyond(relief, first)->depth >= route->depth)
		return UINT64_MAX;
	for (uint32_t in = first; in != NO_INDEX; in = beyond(relief, in)->next) {
		most = MAX(most, cost_with(relief, in, route->flow));
		if (most > relief->limit || (beyond(relief, in)->next != NO_INDEX &&
					     !is_allowed(relief, in, beyond(relief, in)->next)))
			return UINT64_MAX;
	}
	FOR_CHANNELS(back, net, node) {
		uint32_t in = net->channels[back].reverse;

		if (beyond(relief, back)->next == in && beyond(relief, back)->flow &&
		    !is_allowed(relief, in, first))
			return UINT64_MAX;
	}
	return most;
}

static bool divert(struct relief *relief, unsigned lid, uint32_t node)
{
	struct route *route = &relief->routes[node];
	uint32_t best = route->next;
	uint64_t least = UINT64_MAX;

	add_flow(relief, route->next, -(int64_t)route->flow);
	FOR_CHANNELS(channel, relief->net, node) {
		uint64_t cost = cost_by(relief, node, channel);

		best = cost < least ? channel : best;
		least = MIN(least, cost);
	}
	add_flow(relief, best, route->flow);
	route->next = best;
	draft_set(&relief->draft, relief->net->nodes[node].sw, lid,
		  relief->net->channels[best].port);
	return least != UINT64_MAX;
}

/* Nodes near the link come first, since they move most flows with one entry. */
static void lighten_by(struct relief *relief, uint32_t full, unsigned lid)
{
	read_lid(relief, lid, full);
	for (uint32_t i = relief->net->node_count;
	     i-- > 0 && cost_with(relief, full, 0) > relief->limit;) {
		uint32_t node = relief->order[i];
		struct route *route = &relief->routes[node];

		if (!route->crosses)
			continue;
		route->crosses = route->next == full || beyond(relief, route->next)->crosses;
		if (route->crosses && route->flow && divert(relief, lid, node))
			route->crosses = false;
	}
}

static bool lighten(struct relief *relief, uint32_t full)
{
	const struct net *net = relief->net;
	const struct channel *channel = &net->channels[full];

	for (uint32_t target = 0; cost_with(relief, full, 0) > relief->limit; target++) {
		if (target == net->target_count || relief->work > WORK_MAX || net_is_abandoned(net))
			return false;

		const struct graph_endpoint *owner = net_target(net, target);

		for (unsigned lid = owner->lid; lid < owner->lid + graph_lid_count(owner); lid++)
			if (endpoint_is_host(owner) && !lid_set_has(relief->request->pinned, lid) &&
			    table_channel(net, &relief->draft.tables, channel->from, lid) == full)
				lighten_by(relief, full, lid);
	}
	return true;
}

static bool run_round(struct relief *relief, uint64_t limit)
{
	relief->limit = limit;
	for (uint32_t channel = 0; channel < relief->net->channel_count; channel++)
		if (!lighten(relief, channel))
			return false;
	return true;
}

struct lft_set relief_plan(const struct relief_request *request)
{
	const struct net *net = request->net;
	g_autofree uint32_t *hosts = net_hosts(net);
	g_autofree struct route *routes = g_new0(struct route, net->node_count);
	g_autofree uint32_t *order = g_new0(uint32_t, net->node_count);
	struct relief relief = { request, net, .routes = routes, .order = order };
	struct lft_set best = lft_set_share(request->tables, net->graph->switch_count);
	struct survey survey;

	survey_take(&survey, net, request->tables,
		    (struct survey_options){ .senders = hosts, .threads = request->threads });
	relief.loads = survey.loads;
	draft_init(&relief.draft, request->tables, net->graph);

	uint64_t first = find_peak(&relief), peak = first;

	for (unsigned round = 0; round < ROUNDS_MAX && peak > request->enough &&
				 run_round(&relief, (double)peak * (1 - ROUND_GAIN));
	     round++) {
		peak = find_peak(&relief);
		if ((double)peak > (double)first * (1 - LEAST_GAIN))
			continue;
		lft_set_clear(&best);
		best = draft_finish(&relief.draft);
		draft_init(&relief.draft, &best, net->graph);
	}
	draft_clear(&relief.draft);
	survey_clear(&survey);
	return best;
}

uint64_t relief_peak(const struct net *net, const struct lft_set *tables, unsigned threads)
{
	g_autofree uint32_t *hosts = net_hosts(net);
	struct survey survey;

	survey_take(&survey, net, tables,
		    (struct survey_options){ .senders = hosts, .threads = threads });

	uint64_t peak = find_peak(&(struct relief){ .net = net, .loads = survey.loads });

	survey_clear(&survey);
	return peak;
}
