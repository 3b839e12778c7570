/*
 * Keeps the channels in a topological order, and repairs only the stretch of it that a new turn
 * upsets (Pearce and Kelly, "A dynamic topological sort algorithm for directed acyclic graphs").
 */
#include "routing/cdg.h"

#include "routing/order.h"
#include "routing/turns.h"

#include <stdlib.h>

struct cdg {
	const struct net *net;
	struct turns *turns;
	struct turns *refused; /* known to close a cycle, which holds until turns are removed */
	GArray *refusals;      /* the same, as struct turn */
	uint32_t *place;       /* of each channel; a turn always leads to a higher one */
	GArray *journal;       /* struct turn, as added */
	bool *found;	       /* by the search under way */
	uint64_t *moving;      /* what it found: place in the upper half, channel in the lower */
	uint32_t *places;
	uint32_t *rank; /* that the first places followed; may be NULL */
};

/* Upward channels from the bottom to the top, then downward ones from the top to the bottom. */
static void place_by_rank(struct cdg *cdg, const uint32_t *rank)
{
	const struct net *net = cdg->net;
	g_autofree uint32_t *nodes = order_sort(net, rank);
	uint32_t next_up = net->channel_count / 2, next_down = next_up;

	for (uint32_t i = 0; i < net->node_count; i++) {
		FOR_CHANNELS(channel, net, nodes[i])
			cdg->place[channel] =
				order_leads_up(net, rank, channel) ? --next_up : next_down++;
	}
}

struct cdg *cdg_new(const struct net *net, const uint32_t *rank)
{
	struct cdg *cdg = g_new0(struct cdg, 1);

	cdg->net = net;
	cdg->turns = turns_new(net);
	cdg->refused = turns_new(net);
	cdg->refusals = g_array_new(false, false, sizeof(struct turn));
	cdg->place = g_new(uint32_t, net->channel_count);
	cdg->journal = g_array_new(false, false, sizeof(struct turn));
	cdg->found = g_new0(bool, net->channel_count);
	cdg->moving = g_new(uint64_t, net->channel_count);
	cdg->places = g_new(uint32_t, net->channel_count);
	for (uint32_t channel = 0; channel < net->channel_count; channel++)
		cdg->place[channel] = channel;
	if (rank) {
		cdg->rank = g_memdup2(rank, net->node_count * sizeof(*rank));
		place_by_rank(cdg, rank);
	}
	return cdg;
}

void cdg_free(struct cdg *cdg)
{
	turns_free(cdg->turns);
	turns_free(cdg->refused);
	g_array_unref(cdg->refusals);
	g_free(cdg->place);
	g_array_unref(cdg->journal);
	g_free(cdg->found);
	g_free(cdg->moving);
	g_free(cdg->places);
	g_free(cdg->rank);
	g_free(cdg);
}

bool cdg_has(const struct cdg *cdg, uint32_t in, uint32_t out)
{
	return turns_has(cdg->turns, in, out);
}

static void note(struct cdg *cdg, uint32_t channel, uint32_t *count)
{
	cdg->found[channel] = true;
	cdg->moving[(*count)++] = (uint64_t)cdg->place[channel] << 32 | channel;
}

/* Collects what follows `out` but is placed before `in`. False on meeting `in` itself. */
static bool search_forward(struct cdg *cdg, uint32_t in, uint32_t out, uint32_t *count)
{
	note(cdg, out, count);
	for (uint32_t i = 0; i < *count; i++) {
		uint32_t channel = (uint32_t)cdg->moving[i];

		FOR_TURNS(next, cdg->turns, channel) {
			if (next == in)
				return false;
			if (!cdg->found[next] && cdg->place[next] < cdg->place[in])
				note(cdg, next, count);
		}
	}
	return true;
}

/* Collects what leads to `in` but is placed after `out`. */
static void search_backward(struct cdg *cdg, uint32_t in, uint32_t out, uint32_t *count)
{
	const struct net *net = cdg->net;
	uint32_t first = *count;

	note(cdg, in, count);
	for (uint32_t i = first; i < *count; i++) {
		uint32_t channel = (uint32_t)cdg->moving[i];

		FOR_CHANNELS(back, net, net->channels[channel].from) {
			uint32_t before = net->channels[back].reverse;

			if (cdg->place[before] > cdg->place[out] && !cdg->found[before] &&
			    cdg_has(cdg, before, channel))
				note(cdg, before, count);
		}
	}
}

/* Deals the places of both groups out again, the lowest to the second, each in its old order. */
static void exchange(struct cdg *cdg, uint32_t forward, uint32_t count)
{
	uint64_t *moving = cdg->moving;

	qsort(moving, forward, sizeof(*moving), compare_u64);
	qsort(moving + forward, count - forward, sizeof(*moving), compare_u64);
	for (uint32_t i = 0, a = 0, b = forward; i < count; i++) {
		bool first = b == count || (a < forward && moving[a] < moving[b]);

		cdg->places[i] = moving[first ? a++ : b++] >> 32;
	}
	for (uint32_t i = 0; i < count; i++)
		cdg->place[(uint32_t)moving[(i + forward) % count]] = cdg->places[i];
}

static bool make_room(struct cdg *cdg, uint32_t in, uint32_t out)
{
	uint32_t count = 0;
	bool acyclic = search_forward(cdg, in, out, &count);

	if (acyclic) {
		uint32_t forward = count;

		search_backward(cdg, in, out, &count);
		exchange(cdg, forward, count);
	}
	for (uint32_t i = 0; i < count; i++)
		cdg->found[(uint32_t)cdg->moving[i]] = false;
	return acyclic;
}

bool cdg_add(struct cdg *cdg, uint32_t in, uint32_t out)
{
	struct turn turn = { in, out };

	if (cdg_has(cdg, in, out))
		return true;
	if (turns_has(cdg->refused, in, out))
		return false;
	if (cdg->place[in] > cdg->place[out] && !make_room(cdg, in, out)) {
		turns_add(cdg->refused, in, out);
		g_array_append_val(cdg->refusals, turn);
		return false;
	}
	turns_add(cdg->turns, in, out);
	g_array_append_val(cdg->journal, turn);
	return true;
}

/* The channels in an order that every turn follows, as close to the present one as may be. */
static bool sort_for(struct cdg *cdg, const struct turns *turns)
{
	uint32_t count = cdg->net->channel_count, depth = 0, next_place = count;
	g_autofree uint32_t *by_place = g_new(uint32_t, count + 1);
	g_autofree struct turn *stack = g_new(struct turn, count + 1);
	g_autofree uint8_t *state = g_new0(uint8_t, count + 1);
	enum { UNSEEN, OPEN, PLACED };

	for (uint32_t channel = 0; channel < count; channel++)
		by_place[cdg->place[channel]] = channel;
	for (uint32_t start = count; start-- > 0;) {
		if (state[by_place[start]] == UNSEEN)
			stack[depth++] = (struct turn){ by_place[start], NO_INDEX };
		while (depth) {
			struct turn *top = &stack[depth - 1];

			state[top->in] = OPEN;
			top->out = turns_next(turns, top->in, top->out);
			if (top->out == NO_INDEX) {
				state[top->in] = PLACED;
				cdg->places[top->in] = --next_place;
				depth--;
			} else if (state[top->out] == OPEN) {
				return false;
			} else if (state[top->out] == UNSEEN) {
				stack[depth++] = (struct turn){ top->out, NO_INDEX };
			}
		}
	}
	for (uint32_t channel = 0; channel < count; channel++)
		cdg->place[channel] = cdg->places[channel];
	return true;
}

bool cdg_load(struct cdg *cdg, const struct turns *turns)
{
	INVARIANT(cdg->journal->len == 0);
	if ((!cdg->rank || order_count_forbidden(turns, cdg->rank)) && !sort_for(cdg, turns))
		return false;
	turns_merge(cdg->turns, turns);
	return true;
}

size_t cdg_mark(const struct cdg *cdg)
{
	return cdg->journal->len;
}

static void truncate_list(GArray *list, size_t length, struct turns *set)
{
	for (size_t i = length; i < list->len; i++) {
		const struct turn *turn = &g_array_index(list, struct turn, i);

		turns_remove(set, turn->in, turn->out);
	}
	g_array_set_size(list, length);
}

void cdg_undo(struct cdg *cdg, size_t mark)
{
	if (mark == cdg->journal->len)
		return;
	truncate_list(cdg->journal, mark, cdg->turns);
	truncate_list(cdg->refusals, 0, cdg->refused);
}
