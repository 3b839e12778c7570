#include "routing/verify/survey.h"

#include "routing/parallel.h"

/* Where a port leads: to a node by the channel of this ordinal, or NOWHERE. */
struct step {
	uint32_t node : 24;
	uint32_t ordinal : 8;
};

enum { BATCH = 64, NOWHERE = (1 << 24) - 1 };

/* The LIDs of a batch that one node sends into one channel. */
struct bundle {
	uint64_t lids;
	uint32_t from;
	struct step step;
};

struct node_ports {
	const struct lft_row *row;
	uint32_t first_channel;
	uint32_t first_step;
	uint32_t last_port; /* one past the real ones, standing for all that do not exist */
	bool sends;	    /* it has adapters */
};

/* Masks of one node's LIDs. */
struct node_state {
	uint64_t delivers;
	uint64_t ends; /* known to be delivered or dropped in the end */
	uint64_t carries;
	uint64_t exits; /* a bit for the ordinal of each channel in use, modulo 64 */
};

/* One thread's work on one batch of 64 LIDs. Masks have a bit for each. */
struct walker {
	struct turns *turns;
	uint64_t *loads;
	uint8_t (*ports)[BATCH]; /* their entries in every table, close together */
	uint32_t (*flow)[BATCH];
	struct node_state *nodes;
	uint64_t *arrives;
	uint64_t in_use, adapters, hosts; /* the LIDs, by what owns them */
	struct bundle *open;		  /* whose fate is not known yet */
	struct bundle *arriving;	  /* each after those that take its LIDs further */
	size_t open_count, arriving_count;
};

struct outcome {
	uint64_t strays, faults, circles;
};

struct surveyor {
	const struct net *net;
	struct survey *survey;
	const uint32_t *senders;
	struct node_ports *nodes;
	struct step *steps;
	struct walker *walkers;
	struct outcome *outcomes; /* for each batch */
};

bool survey_is_needed(const struct net *net, uint32_t node, unsigned lid)
{
	const struct graph *graph = net->graph;
	const struct graph_endpoint *owner = net_owner(net, lid);
	const struct graph_endpoint *manager =
		graph->sm_endpoint == NO_INDEX ? NULL : &graph->endpoints[graph->sm_endpoint];

	return net->nodes[node].adapters || owner->kind != ENDPOINT_SWITCH ||
	       (manager && (manager == owner || manager->sw == net->nodes[node].sw));
}

static void map_ports(struct surveyor *surveyor, const struct lft_set *tables)
{
	const struct net *net = surveyor->net;
	uint32_t count = 0;

	surveyor->nodes = g_new(struct node_ports, net->node_count);
	surveyor->steps = g_new(struct step, net->graph->port_count + net->node_count);
	for (uint32_t node = 0; node < net->node_count; node++) {
		const struct net_node *own = &net->nodes[node];
		unsigned last_port = net->graph->switches[own->sw].port_count + 1;

		surveyor->nodes[node] =
			(struct node_ports){ lft_set_row(tables, own->sw), own->first_channel,
					     count, last_port, own->adapters };
		for (unsigned port = 0; port <= last_port; port++)
			surveyor->steps[count + port] = (struct step){ .node = NOWHERE };
		FOR_CHANNELS(i, net, node) {
			const struct channel *channel = &net->channels[i];

			surveyor->steps[count + channel->port] =
				(struct step){ channel->to, channel->ordinal };
		}
		count += last_port + 1;
	}
}

static void walker_init(struct walker *walker, const struct net *net, bool with_loads)
{
	size_t entries = (size_t)net->node_count * BATCH;

	walker->turns = turns_new(net);
	walker->loads = with_loads ? g_new0(uint64_t, net->channel_count + 1) : NULL;
	walker->flow = with_loads ? g_malloc0_n(net->node_count, sizeof(*walker->flow)) : NULL;
	walker->ports = g_malloc(entries);
	walker->nodes = g_new(struct node_state, net->node_count);
	walker->open = g_new(struct bundle, net->channel_count + 1);
	walker->arriving = g_new(struct bundle, entries + 1);
}

static void walker_finish(struct walker *walker, const struct net *net, struct survey *survey)
{
	turns_merge(survey->turns, walker->turns);
	for (uint32_t channel = 0; walker->loads && channel < net->channel_count; channel++)
		survey->loads[channel] += walker->loads[channel];
	turns_free(walker->turns);
	g_free(walker->loads);
	g_free(walker->flow);
	g_free(walker->ports);
	g_free(walker->nodes);
	g_free(walker->open);
	g_free(walker->arriving);
}

static void read_entries(const struct lft_row *row, const uint16_t *lids, unsigned count,
			 uint8_t *ports)
{
	if (row && count == BATCH && lids[BATCH - 1] - lids[0] == BATCH - 1 &&
	    lids[BATCH - 1] < row->blocks * LFT_BLOCK_LIDS) {
		memcpy(ports, row->ports + lids[0], BATCH);
		return;
	}
	memset(ports, LFT_DROP, BATCH);
	for (unsigned i = 0; i < count; i++)
		ports[i] = lft_row_port(row, lids[i]);
}

static void read_batch(const struct surveyor *surveyor, struct walker *walker, uint32_t batch)
{
	const struct net *net = surveyor->net;
	const uint16_t *lids = surveyor->survey->lids + batch * BATCH;
	unsigned count = MIN(surveyor->survey->lid_count - batch * BATCH, BATCH);

	for (uint32_t node = 0; node < net->node_count; node++) {
		read_entries(surveyor->nodes[node].row, lids, count, walker->ports[node]);
		walker->nodes[node] = (struct node_state){ 0 };
	}
	walker->in_use = walker->adapters = walker->hosts = 0;
	for (unsigned i = 0; i < count; i++) {
		const struct graph_endpoint *owner = net_owner(net, lids[i]);

		if (!owner)
			continue;

		uint32_t node = net->node_of_switch[owner->sw];

		walker->in_use |= BIT(i);
		walker->adapters |= owner->kind == ENDPOINT_SWITCH ? 0 : BIT(i);
		walker->hosts |= endpoint_is_host(owner) ? BIT(i) : 0;
		walker->nodes[node].delivers |= walker->ports[node][i] == owner->port ? BIT(i) : 0;
	}
	for (uint32_t node = 0; node < net->node_count; node++)
		walker->arrives[node] = walker->nodes[node].ends = walker->nodes[node].delivers;
	walker->open_count = walker->arriving_count = 0;
}

/* Opens the bundles of the nodes that have adapters, or of the others. */
static void make_bundles(const struct surveyor *surveyor, struct walker *walker, bool senders)
{
	struct bundle *open = walker->open + walker->open_count;
	uint64_t by_port[UINT8_MAX + 1] = { 0 };

	for (uint32_t node = 0; node < surveyor->net->node_count; node++) {
		const struct node_ports *own = &surveyor->nodes[node];
		const struct step *steps = &surveyor->steps[own->first_step];
		const uint8_t *ports = walker->ports[node];
		uint64_t ends = UINT64_MAX, exits = 0;

		if (own->sends != senders)
			continue;
#pragma GCC unroll 64
		for (unsigned i = 0; i < BATCH; i++)
			by_port[ports[i]] |= BIT(i);
		for (uint64_t rest = UINT64_MAX; rest;) {
			unsigned port = ports[__builtin_ctzll(rest)];
			struct step step = steps[MIN(port, own->last_port)];
			uint64_t lids = by_port[port];

			by_port[port] = 0;
			rest &= ~lids;
			if (step.node != NOWHERE) {
				*open++ = (struct bundle){ lids, node, step };
				ends &= ~lids;
				exits |= BIT(step.ordinal % 64);
			}
		}
		walker->nodes[node].ends = ends;
		walker->nodes[node].exits = exits;
	}
	walker->open_count = open - walker->open;
}

/* Gives open LIDs the fate that they have at the next node. False if there was none to give. */
static bool settle(struct walker *walker)
{
	struct bundle *open = walker->open, *arriving = walker->arriving + walker->arriving_count;
	struct node_state *nodes = walker->nodes;
	uint64_t *arrives = walker->arrives, progress = 0;

	for (size_t i = 0, count = walker->open_count; i < count; i++) {
		struct bundle bundle = walker->open[i];
		uint64_t ending = bundle.lids & nodes[bundle.step.node].ends;

		if (ending) {
			*arriving = bundle;
			arriving->lids = ending & arrives[bundle.step.node];
			nodes[bundle.from].ends |= ending;
			arrives[bundle.from] |= arriving->lids;
			arriving += arriving->lids != 0;
			bundle.lids &= ~ending;
			progress = 1;
		}
		*open = bundle;
		open += bundle.lids != 0;
	}
	walker->open_count = open - walker->open;
	walker->arriving_count = arriving - walker->arriving;
	return progress;
}

static void note_turns(const struct surveyor *surveyor, struct walker *walker)
{
	size_t words = walker->turns->words;

	for (uint32_t node = 0; node < surveyor->net->node_count; node++)
		walker->nodes[node].carries = surveyor->nodes[node].sends ? walker->adapters : 0;
	for (size_t i = walker->arriving_count; i-- > 0;) {
		struct bundle bundle = walker->arriving[i];
		uint32_t to = bundle.step.node;
		uint64_t lids = bundle.lids & walker->nodes[bundle.from].carries &
				~walker->nodes[to].delivers;
		uint32_t in = surveyor->nodes[bundle.from].first_channel + bundle.step.ordinal;
		const struct step *steps = &surveyor->steps[surveyor->nodes[to].first_step];
		const uint8_t *ports = walker->ports[to];
		uint64_t *bits = &walker->turns->bits[in * words];

		walker->nodes[to].carries |= lids;
		if (words == 1 && !(walker->nodes[to].exits & ~*bits))
			continue;
		for (; lids; lids &= lids - 1) {
			unsigned out = steps[ports[__builtin_ctzll(lids)]].ordinal;

			bits[out / 64] |= BIT(out % 64);
		}
	}
}

static void note_loads(const struct surveyor *surveyor, struct walker *walker)
{
	for (uint32_t node = 0; node < surveyor->net->node_count; node++)
		walker->nodes[node].carries = surveyor->senders[node] ? walker->hosts : 0;
	for (size_t i = walker->arriving_count; i-- > 0;) {
		struct bundle bundle = walker->arriving[i];
		uint64_t lids = bundle.lids & walker->nodes[bundle.from].carries, load = 0;
		uint32_t own = surveyor->senders[bundle.from];
		uint32_t *near = walker->flow[bundle.from], *far = walker->flow[bundle.step.node];

		walker->nodes[bundle.step.node].carries |= lids;
		for (; lids; lids &= lids - 1) {
			unsigned lid = __builtin_ctzll(lids), flow = near[lid] + own;

			far[lid] += flow;
			load += flow;
		}
		walker->loads[surveyor->nodes[bundle.from].first_channel + bundle.step.ordinal] +=
			load;
	}
	memset(walker->flow, 0, surveyor->net->node_count * sizeof(*walker->flow));
}

static void follow_batch(void *context, unsigned worker, uint32_t batch)
{
	const struct surveyor *surveyor = context;
	struct walker walker = surveyor->walkers[worker]; /* a copy shares no cache line */
	struct outcome found = { 0 };

	walker.arrives = &surveyor->survey->arrives[(size_t)batch * surveyor->net->node_count];
	read_batch(surveyor, &walker, batch);
	/* With the spines of a tree settled first, one look settles its many leaf uplinks. */
	for (int senders = 0; senders <= 1; senders++) {
		make_bundles(surveyor, &walker, senders);
		while (settle(&walker))
			continue;
	}
	for (uint32_t node = 0; node < surveyor->net->node_count; node++) {
		uint64_t missed = ~walker.arrives[node] & walker.in_use;

		found.strays |= missed;
		for (missed &= ~found.faults; missed; missed &= missed - 1) {
			unsigned i = __builtin_ctzll(missed);

			if (survey_is_needed(surveyor->net, node,
					     surveyor->survey->lids[batch * BATCH + i]))
				found.faults |= BIT(i);
		}
		found.circles |= ~walker.nodes[node].ends;
	}
	surveyor->outcomes[batch] = found;
	if (walker.adapters)
		note_turns(surveyor, &walker);
	if (walker.loads && walker.hosts)
		note_loads(surveyor, &walker);
}

static void follow_all(struct survey *survey, const struct lft_set *tables,
		       struct survey_options options)
{
	const struct net *net = survey->net;
	uint32_t batches = (survey->lid_count + BATCH - 1) / BATCH;
	unsigned workers =
		parallel_workers(options.threads, (uint64_t)net->node_count * survey->lid_count);
	g_autofree struct walker *walkers = g_new0(struct walker, workers);
	g_autofree struct outcome *outcomes = g_new0(struct outcome, batches);
	struct surveyor surveyor = { .net = net,
				     .survey = survey,
				     .senders = options.senders,
				     .walkers = walkers,
				     .outcomes = outcomes };

	survey->arrives = g_new(uint64_t, (size_t)batches * net->node_count);
	map_ports(&surveyor, tables);
	for (unsigned i = 0; i < workers; i++)
		walker_init(&walkers[i], net, options.senders);
	parallel_for(workers, batches, follow_batch, &surveyor);
	for (unsigned i = 0; i < workers; i++)
		walker_finish(&walkers[i], net, survey);
	for (uint32_t i = 0; i < survey->lid_count; i++) {
		if (outcomes[i / BATCH].faults & BIT(i % BATCH))
			lid_set_add(survey->faults, survey->lids[i]);
		if (outcomes[i / BATCH].strays & BIT(i % BATCH))
			lid_set_add(survey->strays, survey->lids[i]);
		if (outcomes[i / BATCH].circles & BIT(i % BATCH))
			lid_set_add(survey->circles, survey->lids[i]);
	}
	g_free(surveyor.nodes);
	g_free(surveyor.steps);
}

void survey_take(struct survey *survey, const struct net *net, const struct lft_set *tables,
		 struct survey_options options)
{
	unsigned lid_end = net->graph->lid_top + 1;

	*survey = (struct survey){
		.net = net,
		.turns = turns_new(net),
		.loads = options.senders ? g_new0(uint64_t, net->channel_count + 1) : NULL,
		.strays = lid_set_new(net->graph),
		.faults = lid_set_new(net->graph),
		.circles = lid_set_new(net->graph),
		.lids = g_new(uint16_t, lid_end),
		.place = g_new0(uint16_t, lid_end),
	};
	for (unsigned lid = 0; lid < lid_end; lid++) {
		if (!options.lids || lid_set_has(options.lids, lid)) {
			survey->place[lid] = survey->lid_count;
			survey->lids[survey->lid_count++] = lid;
		}
	}
	if (net->node_count && survey->lid_count)
		follow_all(survey, tables, options);
}

void survey_clear(struct survey *survey)
{
	turns_free(survey->turns);
	g_free(survey->loads);
	g_free(survey->lids);
	g_free(survey->place);
	g_free(survey->arrives);
	g_free(survey->strays);
	g_free(survey->faults);
	g_free(survey->circles);
	*survey = (struct survey){ 0 };
}
