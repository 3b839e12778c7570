#include "routing/jobs/search.h"

#include <math.h>

/* What a channel costs, where one flow too many on it costs 2. */
#define HISTORY_COST 0.2   /* for each round that it ended too full */
#define FULLNESS_COST 0.05 /* when it is full, so that flows spread while there is room */
#define SHARING_COST 0.3   /* to a tenant, if another job uses it */
#define OPENING_COST 0.1   /* to a tenant if it is unused, and to others if a tenant has it */

/* The cheapest way on from a node, once the search has been there. */
struct visit {
	uint32_t stamp, next;
	double cost; /* infinite while the node is being searched, so that no path circles */
};

struct query {
	struct path_search *search;
	const struct destination *destination;
	double weight;
};

void path_search_init(struct path_search *search, struct job_loads *loads, struct choices *choices,
		      struct draft *draft)
{
	const struct net *net = loads->net;

	*search = (struct path_search){
		.loads = loads,
		.choices = choices,
		.draft = draft,
		.prices = g_new0(struct channel_price, net->channel_count + 1),
		.journal = g_array_new(false, false, sizeof(struct table_change)),
		.touched = g_new0(uint64_t *, net->graph->lid_top + 1),
		.own = g_new0(double, net->channel_count + 1),
		.visits = g_new0(struct visit, net->node_count),
	};
}

void path_search_clear(struct path_search *search)
{
	for (unsigned lid = 0; lid <= search->loads->net->graph->lid_top; lid++)
		g_free(search->touched[lid]);
	g_free(search->touched);
	g_free(search->prices);
	g_array_unref(search->journal);
	g_free(search->own);
	g_free(search->visits);
}

static bool is_shared(const struct path_search *search, uint32_t channel)
{
	return search->loads->load[channel] - search->own[channel] > LOAD_EPSILON;
}

bool path_search_dislikes(const struct path_search *search, uint32_t channel)
{
	const struct job_loads *loads = search->loads;

	return loads->load[channel] * loads->slowness[channel] >
		       MIN(search->limit, search->prices[channel].limit) * (1 + LOAD_EPSILON) ||
	       (search->keeps_apart && is_shared(search, channel));
}

/* Grows with the square of the excess, so that two links at 2 are better than one at 3. */
static double penalty(double fullness)
{
	return fullness > 1 + LOAD_EPSILON ? fullness * (fullness - 1) : 0;
}

/* For each unit of the flow's weight, as a share of the job's limit. */
static double channel_cost(const struct query *query, uint32_t channel)
{
	const struct path_search *search = query->search;
	const struct channel_price *price = &search->prices[channel];
	double load = search->loads->load[channel];
	double scale = search->loads->slowness[channel] /
		       (load > LOAD_EPSILON ? MIN(search->limit, price->limit) : search->limit);
	double before = load * scale, after = (load + query->weight) * scale;
	double cost = price->history * HISTORY_COST;

	if (after > 1)
		cost += (penalty(after) - penalty(before)) * (1 + price->history) * search->limit /
			query->weight;
	if (!search->keeps_apart)
		return cost + FULLNESS_COST * before * before +
		       (price->reserved ? OPENING_COST : 0);
	if (is_shared(search, channel))
		return cost + SHARING_COST;
	return cost + (load > LOAD_EPSILON ? 0 : OPENING_COST);
}

static double search_from(const struct query *query, uint32_t node);

static void try_channel(const struct query *query, uint32_t channel,
			struct visit *best) /* NOLINT(misc-no-recursion) */
{
	double cost = channel_cost(query, channel);

	query->search->loads->work++;
	if (cost >= best->cost)
		return;
	cost += search_from(query, query->search->loads->net->channels[channel].to);
	if (cost < best->cost) {
		best->cost = cost;
		best->next = channel;
	}
}

/* The entry that is there is tried first, and so wins a tie. The depth is a path's length. */
static double search_from(const struct query *query, uint32_t node) /* NOLINT(misc-no-recursion) */
{
	struct path_search *search = query->search;
	const struct destination *destination = query->destination;
	const struct net *net = search->loads->net;
	const struct branch *branch = &search->loads->branches[node];
	struct visit best = { search->stamp, NO_INDEX, INFINITY };

	if (node == destination->node)
		return 0;
	if (search->visits[node].stamp == search->stamp)
		return search->visits[node].cost;
	search->visits[node] = best;
	if (branch->feeders) {
		try_channel(query, branch->next, &best);
	} else {
		const uint64_t *mask = choices_mask(search->choices, destination->node, node);
		bool several = search->choices->words > 1 || *mask & (*mask - 1);
		uint32_t present =
			several && !search->keeps_apart
				? table_channel(net, &search->draft->tables, node, destination->lid)
				: NO_INDEX;

		if (present != NO_INDEX &&
		    choices_allow(search->choices, destination->node, present))
			try_channel(query, present, &best);
		for (unsigned word = 0; word < search->choices->words; word++)
			for (uint64_t rest = mask[word]; rest && best.cost > 0; rest &= rest - 1)
				try_channel(query,
					    net->nodes[node].first_channel + 64 * word +
						    __builtin_ctzll(rest),
					    &best);
	}
	search->visits[node] = best;
	return best.cost;
}

void path_search_set(struct path_search *search, unsigned lid, uint32_t channel)
{
	const struct net *net = search->loads->net;
	uint32_t node = net->channels[channel].from, sw = net->nodes[node].sw;
	struct table_change change = { sw, lid, lft_row_port(search->draft->tables.rows[sw], lid) };

	if (change.was == net->channels[channel].port)
		return;
	if (!search->touched[lid])
		search->touched[lid] = g_new0(uint64_t, net->node_count / 64 + 1);
	search->touched[lid][node / 64] |= BIT(node % 64);
	g_array_append_val(search->journal, change);
	draft_set(search->draft, sw, lid, net->channels[channel].port);
}

static void add_load(struct path_search *search, uint32_t channel, double weight)
{
	struct channel_price *price = &search->prices[channel];
	double *load = &search->loads->load[channel];

	if (weight > 0)
		price->limit =
			*load > LOAD_EPSILON ? MIN(price->limit, search->limit) : search->limit;
	*load += weight;
	if (search->keeps_apart)
		search->own[channel] += weight;
}

/* Takes away what flows on from a node, and frees the nodes that carried nothing else. */
static void lift(struct path_search *search, uint32_t node, double weight)
{
	struct branch *branches = search->loads->branches;
	bool freed = true;

	for (uint32_t next = branches[node].next; next != NO_INDEX;) {
		struct branch *branch = &branches[search->loads->net->channels[next].to];

		add_load(search, next, -weight);
		branch->flow -= weight;
		freed = freed && !--branch->feeders;
		next = branch->next;
	}
}

static void enlist(struct job_loads *loads, uint32_t node)
{
	if (!loads->branches[node].listed)
		loads->tree[loads->tree_size++] = node;
	loads->branches[node].listed = true;
}

/* Sends the weight from a node along the path that was found, or else by the tables. */
static void lay(const struct query *query, uint32_t node, bool found)
{
	struct path_search *search = query->search;
	struct job_loads *loads = search->loads;
	const struct destination *destination = query->destination;

	for (bool fresh = !loads->branches[node].feeders; node != destination->node;) {
		uint32_t next =
			found ? search->visits[node].next
			      : table_channel(loads->net, loads->tables, node, destination->lid);

		enlist(loads, node);
		loads->branches[node].next = next;
		path_search_set(search, destination->lid, next);
		add_load(search, next, query->weight);
		node = loads->net->channels[next].to;
		loads->branches[node].flow += query->weight;
		fresh = fresh && !loads->branches[node].feeders++;
	}
	enlist(loads, node);
	loads->branches[node].next = NO_INDEX;
}

static void route(const struct query *query, uint32_t node)
{
	query->search->stamp++;
	lay(query, node, isfinite(search_from(query, node)));
}

void path_search_move(struct path_search *search, const struct destination *destination,
		      uint32_t node)
{
	struct branch *branch = &search->loads->branches[node];
	uint32_t feeders = branch->feeders;

	lift(search, node, branch->flow);
	branch->feeders = 0;
	route(&(struct query){ search, destination, branch->flow }, node);
	branch->feeders = feeders;
}

void path_search_add(struct path_search *search, const struct destination *destination,
		     const struct sender *sender)
{
	struct branch *branch = &search->loads->branches[sender->node];

	route(&(struct query){ search, destination, sender->weight }, sender->node);
	branch->feeders++;
	branch->flow += sender->weight;
}
