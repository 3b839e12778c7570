#include "routing/survey.h"

#include "routing/parallel.h"

enum fate { UNSEEN, WALKING, ARRIVES, DROPPED };

/* Where a port leads. One that leads to no switch has `to` set to the node count. */
struct step {
	uint32_t to : 24;
	uint32_t ordinal : 8;
};

struct exits {
	uint32_t first_step;
	uint32_t last_port; /* one past the real ones, standing for all that do not exist */
};

struct walker {
	struct turns *turns;
	uint64_t *loads, lost_host_pairs;
	uint8_t (*block)[LFT_BLOCK_LIDS]; /* the same block of every table, close together */
	struct step *step;		  /* of each node, for the LID at hand */
	uint8_t *fate;
	uint32_t *path, *flow;
	uint32_t *arriving; /* nodes, each after the one it forwards to */
	uint32_t arriving_count;
	bool circles;
};

struct surveyor {
	const struct net *net;
	const struct lft_set *tables;
	struct survey *survey;
	const uint32_t *hosts;
	struct exits *exits;
	struct step *steps;
	uint32_t *starts; /* the nodes: first those with adapters */
	uint32_t sender_count;
	struct walker *walkers;
};

static void map_ports(struct surveyor *surveyor)
{
	const struct net *net = surveyor->net;
	uint32_t count = 0, last_start = net->node_count;

	surveyor->exits = g_new(struct exits, net->node_count);
	surveyor->steps = g_new(struct step, net->graph->port_count + net->node_count);
	surveyor->starts = g_new(uint32_t, net->node_count);
	for (uint32_t node = 0; node < net->node_count; node++) {
		unsigned last_port = net->graph->switches[net->nodes[node].sw].port_count + 1;

		surveyor->exits[node] = (struct exits){ count, last_port };
		for (unsigned port = 0; port <= last_port; port++)
			surveyor->steps[count + port] = (struct step){ .to = net->node_count };
		FOR_CHANNELS(i, net, node) {
			const struct channel *channel = &net->channels[i];

			surveyor->steps[count + channel->port] =
				(struct step){ channel->to, channel->ordinal };
		}
		count += last_port + 1;
		surveyor->starts[net->nodes[node].adapters ? surveyor->sender_count++
							   : --last_start] = node;
	}
}

static void walker_init(struct walker *walker, const struct net *net, bool with_loads)
{
	walker->turns = turns_new(net);
	walker->loads = with_loads ? g_new0(uint64_t, net->channel_count + 1) : NULL;
	walker->block = g_malloc_n(net->node_count, LFT_BLOCK_LIDS);
	walker->step = g_new(struct step, net->node_count);
	walker->fate = g_new(uint8_t, net->node_count + 1);
	walker->path = g_new(uint32_t, net->node_count);
	walker->flow = g_new0(uint32_t, net->node_count);
	walker->arriving = g_new(uint32_t, net->node_count);
}

static void walker_finish(struct walker *walker, const struct net *net, struct survey *survey)
{
	turns_merge(survey->turns, walker->turns);
	for (uint32_t channel = 0; walker->loads && channel < net->channel_count; channel++)
		survey->loads[channel] += walker->loads[channel];
	survey->lost_host_pairs += walker->lost_host_pairs;
	turns_free(walker->turns);
	g_free(walker->loads);
	g_free(walker->block);
	g_free(walker->step);
	g_free(walker->fate);
	g_free(walker->path);
	g_free(walker->flow);
	g_free(walker->arriving);
}

/* Follows the route from each start until it meets one whose fate is known. */
static void walk(struct walker *walker, const uint32_t *starts, uint32_t count)
{
	const struct step *step = walker->step;
	uint8_t *fate = walker->fate;
	uint32_t *path = walker->path, *arriving = walker->arriving + walker->arriving_count;

	for (uint32_t i = 0; i < count; i++) {
		uint32_t node = starts[i], length = 0;

		for (; fate[node] == UNSEEN; node = step[node].to) {
			fate[node] = WALKING;
			path[length++] = node;
		}
		if (G_LIKELY(fate[node] == ARRIVES)) {
			while (length) {
				*arriving = path[--length];
				fate[*arriving++] = ARRIVES;
			}
			continue;
		}
		walker->circles |= fate[node] == WALKING;
		while (length)
			fate[path[--length]] = DROPPED;
	}
	walker->arriving_count = arriving - walker->arriving;
}

static void note_turns(const struct net *net, struct walker *walker, uint32_t destination)
{
	const struct step *step = walker->step;
	uint64_t *bits = walker->turns->bits;
	size_t words = walker->turns->words;

	for (uint32_t i = 0, count = walker->arriving_count; i < count; i++) {
		uint32_t node = walker->arriving[i];
		uint32_t in = net->nodes[node].first_channel + step[node].ordinal;
		unsigned out = step[step[node].to].ordinal;

		if (step[node].to != destination)
			bits[in * words + out / 64] |= BIT(out % 64);
	}
}

static void note_loads(const struct surveyor *surveyor, struct walker *walker, uint32_t destination)
{
	const struct net *net = surveyor->net;
	const struct step *step = walker->step;
	uint32_t *flow = walker->flow;
	uint32_t arrived = walker->fate[destination] == ARRIVES ? net->nodes[destination].hosts : 1;

	for (uint32_t i = walker->arriving_count; i-- > 0;) {
		uint32_t node = walker->arriving[i], senders = flow[node] + surveyor->hosts[node];

		if (senders) {
			walker->loads[net->nodes[node].first_channel + step[node].ordinal] +=
				senders;
			flow[step[node].to] += senders;
			flow[node] = 0;
			arrived += net->nodes[node].hosts;
		}
	}
	walker->lost_host_pairs += net->host_count - arrived;
	flow[destination] = 0;
}

static void follow_lid(const struct surveyor *surveyor, struct walker *walker, unsigned lid)
{
	const struct net *net = surveyor->net;
	const struct graph_endpoint *owner = net_owner(net, lid);
	const struct exits *exits = surveyor->exits;
	uint32_t count = net->node_count, senders = surveyor->sender_count;
	uint32_t destination = owner ? net->node_of_switch[owner->sw] : NO_INDEX;
	bool delivered = owner && walker->block[destination][lid % LFT_BLOCK_LIDS] == owner->port;

	for (uint32_t node = 0; node < count; node++) {
		uint32_t port = walker->block[node][lid % LFT_BLOCK_LIDS];

		walker->step[node] =
			surveyor->steps[exits[node].first_step + MIN(port, exits[node].last_port)];
	}
	memset(walker->fate, UNSEEN, count);
	walker->fate[count] = DROPPED;
	if (delivered)
		walker->fate[destination] = ARRIVES;
	walker->arriving_count = 0;
	walker->circles = false;

	walk(walker, surveyor->starts, senders);
	if (owner && owner->kind != ENDPOINT_SWITCH)
		note_turns(net, walker, destination);
	walk(walker, surveyor->starts + senders, count - senders);
	if (owner && walker->loads && endpoint_is_host(owner))
		note_loads(surveyor, walker, destination);

	surveyor->survey->strays[lid] = owner ? count - delivered - walker->arriving_count : 0;
	surveyor->survey->circles[lid] = walker->circles;
}

static void follow_block(void *context, unsigned worker, uint32_t block)
{
	const struct surveyor *surveyor = context;
	const struct net *net = surveyor->net;
	struct walker walker = surveyor->walkers[worker]; /* a copy shares no cache line */
	unsigned first = block * LFT_BLOCK_LIDS;

	for (uint32_t node = 0; node < net->node_count; node++) {
		const struct lft_row *row = lft_set_row(surveyor->tables, net->nodes[node].sw);

		if (row && block < row->blocks)
			memcpy(walker.block[node], row->ports + first, LFT_BLOCK_LIDS);
		else
			memset(walker.block[node], LFT_DROP, LFT_BLOCK_LIDS);
	}
	for (unsigned lid = first; lid < first + LFT_BLOCK_LIDS && lid <= net->graph->lid_top;
	     lid++)
		follow_lid(surveyor, &walker, lid);
	surveyor->walkers[worker] = walker;
}

void survey_take(struct survey *survey, const struct net *net, const struct lft_set *tables,
		 const uint32_t *senders, unsigned threads)
{
	unsigned lids = net->graph->lid_top + 1;
	unsigned workers = parallel_workers(threads, (uint64_t)net->node_count * lids);
	struct surveyor surveyor = {
		.net = net, .tables = tables, .survey = survey, .hosts = senders
	};

	*survey = (struct survey){
		.turns = turns_new(net),
		.loads = senders ? g_new0(uint64_t, net->channel_count + 1) : NULL,
		.strays = g_new0(uint32_t, lids),
		.circles = g_new0(bool, lids),
	};
	if (!net->node_count)
		return;
	map_ports(&surveyor);
	surveyor.walkers = g_new0(struct walker, workers);
	for (unsigned i = 0; i < workers; i++)
		walker_init(&surveyor.walkers[i], net, senders);
	parallel_for(workers, graph_lft_blocks(net->graph), follow_block, &surveyor);
	for (unsigned i = 0; i < workers; i++)
		walker_finish(&surveyor.walkers[i], net, survey);
	g_free(surveyor.walkers);
	g_free(surveyor.exits);
	g_free(surveyor.steps);
	g_free(surveyor.starts);
}

void survey_clear(struct survey *survey)
{
	turns_free(survey->turns);
	g_free(survey->loads);
	g_free(survey->strays);
	g_free(survey->circles);
	*survey = (struct survey){ 0 };
}
