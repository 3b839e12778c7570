#include "routing/verify/survey.h"

#include "routing/parallel.h"

/* Where a port leads: to a node by the channel of this ordinal. */
struct step {
	uint32_t node : 24;
	uint32_t ordinal : 8;
};

enum { WORDS = 4, BATCH = 64 * WORDS, ROWS_AHEAD = 4 };

/* A bit for each LID of a batch. The compiler uses the machine's vector instructions on it. */
typedef uint64_t lid_mask __attribute__((vector_size(8 * WORDS), aligned(8)));

#define ANY(mask) (((mask)[0] | (mask)[1] | (mask)[2] | (mask)[3]) != 0)
#define ADD(mask, lid) ((mask)[(lid) / 64] |= BIT((lid) % 64))

/* Declares `lid`, for each bit of a mask that is a variable. */
#define FOR_LIDS(lid, mask)                                          \
	for (unsigned word = 0; word < WORDS; word++)                \
		for (uint64_t rest = (mask)[word], lid; /* NOLINT */ \
		     rest && ((lid) = 64 * word + __builtin_ctzll(rest), true); rest &= rest - 1)

/* The LIDs of a batch that one node sends into one channel. */
struct bundle {
	lid_mask lids;
	uint32_t from;
	struct step step;
};

struct node_ports {
	const struct lft_row *row;
	uint32_t first_channel;
	uint32_t first_step;
	bool sends; /* it has adapters */
};

struct node_state {
	lid_mask delivers, arrives;
	lid_mask ends; /* known to be delivered or dropped in the end */
	lid_mask carries;
	uint64_t exits; /* a bit for the ordinal, modulo 64, of each channel that leads to an
			   adapter */
};

/* One thread's work on one batch. */
struct walker {
	struct turns *turns;
	uint64_t *loads;
	uint8_t (*ports)[BATCH]; /* their entries in every table, close together */
	uint32_t (*flow)[BATCH];
	struct node_state *nodes;
	lid_mask in_use, adapters, hosts; /* the LIDs, by what owns them */
	struct bundle *open;		  /* whose fate is not known yet */
	struct bundle *arriving;	  /* each after those that take its LIDs further */
	size_t open_count, arriving_count;
};

/* One node's entries, sorted by port. */
struct sorter {
	const uint8_t *ports;
	uint64_t by_port[UINT8_MAX + 1][WORDS];
};

struct outcome {
	lid_mask strays, faults, circles;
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
	surveyor->steps = g_new0(struct step, net->graph->port_count);
	for (uint32_t node = 0; node < net->node_count; node++) {
		const struct net_node *own = &net->nodes[node];
		unsigned last_port = net->graph->switches[own->sw].port_count;

		surveyor->nodes[node] =
			(struct node_ports){ lft_set_row(tables, own->sw), own->first_channel,
					     count, own->adapters };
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
		const struct lft_row *ahead =
			surveyor->nodes[MIN(node + ROWS_AHEAD, net->node_count - 1)].row;

		for (unsigned i = 0; ahead && i < count && lids[i] < ahead->blocks * LFT_BLOCK_LIDS;
		     i += 64)
			__builtin_prefetch(ahead->ports + lids[i]);
		read_entries(surveyor->nodes[node].row, lids, count, walker->ports[node]);
		walker->nodes[node].delivers = (lid_mask){ 0 };
	}
	walker->in_use = walker->adapters = walker->hosts = (lid_mask){ 0 };
	for (unsigned i = 0; i < count; i++) {
		const struct graph_endpoint *owner = net_owner(net, lids[i]);

		if (!owner)
			continue;

		uint32_t node = net->node_of_switch[owner->sw];

		ADD(walker->in_use, i);
		if (owner->kind != ENDPOINT_SWITCH)
			ADD(walker->adapters, i);
		if (endpoint_is_host(owner))
			ADD(walker->hosts, i);
		if (walker->ports[node][i] == owner->port)
			ADD(walker->nodes[node].delivers, i);
	}
	for (uint32_t node = 0; node < net->node_count; node++)
		walker->nodes[node].arrives = walker->nodes[node].ends =
			walker->nodes[node].delivers;
	walker->open_count = walker->arriving_count = 0;
}

/* Neighbouring switches of a tree have nearly the same tables, so only what differs is sorted
 * again. */
static void sort_entries(struct sorter *sorter, const uint8_t *ports)
{
	const uint8_t *before = sorter->ports;

	for (unsigned first = 0; first < BATCH; first += 8) {
		if (memcmp(before + first, ports + first, 8) == 0)
			continue;
#pragma GCC unroll 8
		for (unsigned i = first; i < first + 8; i++) {
			sorter->by_port[before[i]][i / 64] ^= BIT(i % 64);
			sorter->by_port[ports[i]][i / 64] ^= BIT(i % 64);
		}
	}
	sorter->ports = ports;
}

/* Opens the bundles of the nodes that have adapters, or of the others. */
static void make_bundles(const struct surveyor *surveyor, struct walker *walker, bool senders)
{
	static const uint8_t zeros[BATCH];
	const struct net *net = surveyor->net;
	struct bundle *open = walker->open + walker->open_count;
	struct sorter sorter = { zeros };

	memset(sorter.by_port[0], 0xff, sizeof(sorter.by_port[0]));
	for (uint32_t node = 0; node < net->node_count; node++) {
		lid_mask forwarded = { 0 };
		uint64_t exits = 0;

		if (surveyor->nodes[node].sends != senders)
			continue;
		sort_entries(&sorter, walker->ports[node]);
		for (const struct channel *channel = &net->channels[net->nodes[node].first_channel],
					  *end = &net->channels[net->nodes[node].end_channel];
		     channel < end; channel++) {
			const uint64_t *words = sorter.by_port[channel->port];

			if (!ANY(words))
				continue;
			memcpy(&open->lids, words, sizeof(open->lids));

			lid_mask data = open->lids & walker->adapters;

			forwarded |= open->lids;
			exits |= (uint64_t)ANY(data) << channel->ordinal % 64;
			open->from = node;
			open++->step = (struct step){ channel->to, channel->ordinal };
		}
		walker->nodes[node].ends = ~forwarded;
		walker->nodes[node].exits = exits;
	}
	walker->open_count = open - walker->open;
}

/* Gives open LIDs the fate that they have at the next node. False if there was none to give. */
static bool settle(struct walker *walker)
{
	struct bundle *open = walker->open, *arriving = walker->arriving + walker->arriving_count;
	struct node_state *nodes = walker->nodes;
	bool progress = false;

	for (const struct bundle *bundle = open, *end = open + walker->open_count; bundle < end;
	     bundle++) {
		uint32_t from = bundle->from;
		struct step step = bundle->step;
		lid_mask ending = bundle->lids & nodes[step.node].ends,
			 left = bundle->lids ^ ending;

		if (ANY(ending)) {
			lid_mask arrives = ending & nodes[step.node].arrives;

			nodes[from].ends |= ending;
			nodes[from].arrives |= arrives;
			*arriving = (struct bundle){ arrives, from, step };
			arriving += ANY(arrives);
			progress = true;
		}
		if (ANY(left))
			*open++ = (struct bundle){ left, from, step };
	}
	walker->open_count = open - walker->open;
	walker->arriving_count = arriving - walker->arriving;
	return progress;
}

static void note_turns(const struct surveyor *surveyor, struct walker *walker)
{
	size_t words = walker->turns->words;

	for (uint32_t node = 0; node < surveyor->net->node_count; node++)
		walker->nodes[node].carries =
			surveyor->nodes[node].sends ? walker->adapters : (lid_mask){ 0 };
	for (size_t i = walker->arriving_count; i-- > 0;) {
		const struct bundle *bundle = &walker->arriving[i];
		uint32_t to = bundle->step.node;
		lid_mask lids = bundle->lids & walker->nodes[bundle->from].carries &
				~walker->nodes[to].delivers;
		uint32_t in = surveyor->nodes[bundle->from].first_channel + bundle->step.ordinal;
		uint64_t *bits = &walker->turns->bits[in * words];

		walker->nodes[to].carries |= lids;
		if (words == 1 && !(walker->nodes[to].exits & ~*bits))
			continue;

		const struct step *steps = &surveyor->steps[surveyor->nodes[to].first_step];

		FOR_LIDS(lid, lids) {
			unsigned out = steps[walker->ports[to][lid]].ordinal;

			bits[out / 64] |= BIT(out % 64);
		}
	}
}

static void note_loads(const struct surveyor *surveyor, struct walker *walker)
{
	for (uint32_t node = 0; node < surveyor->net->node_count; node++)
		walker->nodes[node].carries =
			surveyor->senders[node] ? walker->hosts : (lid_mask){ 0 };
	for (size_t i = walker->arriving_count; i-- > 0;) {
		const struct bundle *bundle = &walker->arriving[i];
		lid_mask lids = bundle->lids & walker->nodes[bundle->from].carries;
		uint32_t own = surveyor->senders[bundle->from];
		uint32_t *near = walker->flow[bundle->from], *far = walker->flow[bundle->step.node];
		uint64_t load = 0;

		walker->nodes[bundle->step.node].carries |= lids;
		FOR_LIDS(lid, lids) {
			uint32_t flow = near[lid] + own;

			far[lid] += flow;
			load += flow;
		}
		walker->loads[surveyor->nodes[bundle->from].first_channel + bundle->step.ordinal] +=
			load;
	}
	memset(walker->flow, 0, surveyor->net->node_count * sizeof(*walker->flow));
}

static void note_outcome(const struct surveyor *surveyor, const struct walker *walker,
			 uint32_t batch)
{
	const struct net *net = surveyor->net;
	struct survey *survey = surveyor->survey;
	struct outcome found = { 0 };

	for (uint32_t node = 0; node < net->node_count; node++) {
		const struct node_state *state = &walker->nodes[node];
		lid_mask missed = ~state->arrives & walker->in_use,
			 unjudged = missed & ~found.faults;

		found.strays |= missed;
		found.circles |= ~state->ends;
		FOR_LIDS(lid, unjudged)
			if (survey_is_needed(net, node, survey->lids[batch * BATCH + lid]))
				ADD(found.faults, lid);
		for (unsigned i = 0; i < WORDS; i++)
			survey->arrives[((size_t)batch * WORDS + i) * net->node_count + node] =
				state->arrives[i];
	}
	surveyor->outcomes[batch] = found;
}

static void follow_batch(void *context, unsigned worker, uint32_t batch)
{
	const struct surveyor *surveyor = context;
	struct walker walker = surveyor->walkers[worker]; /* a copy shares no cache line */

	read_batch(surveyor, &walker, batch);
	/* With the spines of a tree settled first, one look settles its many leaf uplinks. */
	for (int senders = 0; senders <= 1; senders++) {
		make_bundles(surveyor, &walker, senders);
		while (settle(&walker))
			continue;
	}
	note_outcome(surveyor, &walker, batch);
	if (ANY(walker.adapters))
		note_turns(surveyor, &walker);
	if (walker.loads && ANY(walker.hosts))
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

	survey->arrives = g_new(uint64_t, (size_t)batches * WORDS * net->node_count);
	map_ports(&surveyor, tables);
	for (unsigned i = 0; i < workers; i++)
		walker_init(&walkers[i], net, options.senders);
	parallel_for(workers, batches, follow_batch, &surveyor);
	for (unsigned i = 0; i < workers; i++)
		walker_finish(&walkers[i], net, survey);
	for (uint32_t i = 0; i < survey->lid_count; i++) {
		if (outcomes[i / BATCH].faults[i / 64 % WORDS] & BIT(i % 64))
			lid_set_add(survey->faults, survey->lids[i]);
		if (outcomes[i / BATCH].strays[i / 64 % WORDS] & BIT(i % 64))
			lid_set_add(survey->strays, survey->lids[i]);
		if (outcomes[i / BATCH].circles[i / 64 % WORDS] & BIT(i % 64))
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
