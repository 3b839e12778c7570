#include "routing/jobs/colouring.h"

#include "routing/jobs/loads.h"

enum side { SOURCE, TARGET, SIDES };

#define BLOCKED (NO_INDEX - 1)

/* A flow at the level in hand. On both sides, its cable is named by the channel that leads up. */
struct edge {
	uint32_t node[SIDES];
	uint32_t up[SIDES]; /* NO_INDEX while it has no colour */
	bool active;
};

struct colourer {
	const struct net *net;
	uint32_t *colour;	 /* for each channel; NO_INDEX unless it leads up */
	uint32_t *holder[SIDES]; /* for each channel: an edge, BLOCKED, or NO_INDEX if it is free */
	struct edge *edges;
	GArray *chain;
};

/* A colour is a plane and, where several cables lead into it, the number of one. */
static void name_colours(struct colourer *colourer, const struct levels *levels,
			 const double *taken)
{
	const struct net *net = colourer->net;
	g_autofree uint8_t *cables = g_new0(uint8_t, net->node_count);

	for (uint32_t node = 0; node < net->node_count; node++) {
		FOR_CHANNELS(i, net, node) {
			const struct channel *channel = &net->channels[i];
			uint32_t plane = levels->plane[channel->to];
			bool usable = levels->level[channel->to] > levels->level[node] &&
				      channel->rate_mbps >= net->usual_rate_mbps;

			colourer->colour[i] = usable ? plane << 8 | cables[plane]++ : NO_INDEX;
			colourer->holder[SOURCE][i] =
				!usable || taken[i] > LOAD_EPSILON ? BLOCKED : NO_INDEX;
			colourer->holder[TARGET][i] =
				!usable || taken[channel->reverse] > LOAD_EPSILON ? BLOCKED
										  : NO_INDEX;
		}
		FOR_CHANNELS(i, net, node)
			cables[levels->plane[net->channels[i].to]] = 0;
	}
}

static uint32_t channel_of(const struct colourer *colourer, uint32_t node, uint32_t colour)
{
	FOR_CHANNELS(channel, colourer->net, node)
		if (colourer->colour[channel] == colour)
			return channel;
	return NO_INDEX;
}

static uint32_t holder_of(const struct colourer *colourer, enum side side, uint32_t node,
			  uint32_t colour)
{
	uint32_t channel = channel_of(colourer, node, colour);

	return channel == NO_INDEX ? BLOCKED : colourer->holder[side][channel];
}

static void paint(struct colourer *colourer, uint32_t index, uint32_t colour)
{
	struct edge *edge = &colourer->edges[index];

	for (enum side side = SOURCE; side < SIDES; side++) {
		edge->up[side] = channel_of(colourer, edge->node[side], colour);
		colourer->holder[side][edge->up[side]] = index;
	}
}

static bool paint_if_free(struct colourer *colourer, uint32_t index, uint32_t up)
{
	if (up == NO_INDEX || colourer->holder[SOURCE][up] != NO_INDEX ||
	    holder_of(colourer, TARGET, colourer->edges[index].node[TARGET],
		      colourer->colour[up]) != NO_INDEX)
		return false;
	paint(colourer, index, colourer->colour[up]);
	return true;
}

/* Frees `colours[0]` at a target that has `colours[1]` free, by exchanging the two along a chain.
 */
static bool exchange(struct colourer *colourer, uint32_t node, const uint32_t colours[2])
{
	GArray *chain = g_array_set_size(colourer->chain, 0);

	for (enum side side = TARGET;; side = !side) {
		uint32_t index = holder_of(colourer, side, node, colours[chain->len % 2]);

		if (index == BLOCKED)
			return false;
		if (index == NO_INDEX)
			break;
		g_array_append_val(chain, index);
		node = colourer->edges[index].node[!side];
	}
	for (unsigned i = 0; i < chain->len; i++)
		for (enum side side = SOURCE; side < SIDES; side++)
			colourer->holder[side][colourer->edges[g_array_index(chain, uint32_t, i)]
						       .up[side]] = NO_INDEX;
	for (unsigned i = 0; i < chain->len; i++)
		paint(colourer, g_array_index(chain, uint32_t, i), colours[(i + 1) % 2]);
	return true;
}

static bool colour_edge(struct colourer *colourer, uint32_t index)
{
	const struct net *net = colourer->net;
	const struct edge *edge = &colourer->edges[index];

	FOR_CHANNELS(up, net, edge->node[SOURCE])
		if (paint_if_free(colourer, index, up))
			return true;
	FOR_CHANNELS(up, net, edge->node[SOURCE]) {
		if (colourer->holder[SOURCE][up] != NO_INDEX)
			continue;
		FOR_CHANNELS(other, net, edge->node[TARGET]) {
			uint32_t colours[] = { colourer->colour[up], colourer->colour[other] };

			if (colourer->holder[TARGET][other] == NO_INDEX &&
			    exchange(colourer, edge->node[TARGET], colours))
				return paint_if_free(colourer, index, up);
		}
	}
	return false;
}

/* Enters the flow's two hops at this level, and moves it up. It is done once its two sides meet. */
static void climb(const struct net *net, struct edge *edge, struct coloured_flow *flow,
		  unsigned level)
{
	uint32_t *down = flow->path + G_N_ELEMENTS(flow->path) - 1 - level;

	flow->path[level] = edge->up[SOURCE];
	*down = net->channels[edge->up[TARGET]].reverse;
	for (enum side side = SOURCE; side < SIDES; side++) {
		edge->node[side] = net->channels[edge->up[side]].to;
		edge->up[side] = NO_INDEX;
	}
	if (edge->node[SOURCE] != edge->node[TARGET])
		return;
	memmove(flow->path + level + 1, down, (level + 1) * sizeof(*down));
	flow->length = 2 * (level + 1);
	edge->active = false;
}

void colour_flows(const struct levels *levels, const struct lft_set *tables, const double *taken,
		  struct coloured_flow *flows, uint32_t count)
{
	const struct net *net = levels->net;
	g_autofree uint32_t *colour = g_new0(uint32_t, net->channel_count + 1);
	g_autofree uint32_t *sources = g_new0(uint32_t, net->channel_count + 1);
	g_autofree uint32_t *targets = g_new0(uint32_t, net->channel_count + 1);
	g_autofree struct edge *edges = g_new0(struct edge, count + 1);
	g_autoptr(GArray) chain = g_array_new(false, false, sizeof(uint32_t));
	struct colourer colourer = { net, colour, { sources, targets }, edges, chain };

	name_colours(&colourer, levels, taken);
	for (uint32_t i = 0; i < count; i++)
		edges[i] = (struct edge){ { flows[i].from, flows[i].to },
					  { NO_INDEX, NO_INDEX },
					  !levels->level[flows[i].from] &&
						  !levels->level[flows[i].to] };
	for (unsigned level = 0; level < COLOURED_LEVELS_MAX; level++) {
		for (uint32_t i = 0; i < count; i++)
			if (edges[i].active)
				paint_if_free(&colourer, i,
					      table_channel(net, tables, edges[i].node[SOURCE],
							    flows[i].lid));
		for (uint32_t i = 0; i < count; i++)
			if (edges[i].active && edges[i].up[SOURCE] == NO_INDEX)
				edges[i].active = colour_edge(&colourer, i);
		for (uint32_t i = 0; i < count; i++)
			if (edges[i].active)
				climb(net, &edges[i], &flows[i], level);
	}
}
