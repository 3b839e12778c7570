#include "routing/repair/transition.h"

#include "routing/repair/base.h"
#include "routing/repair/draft.h"
#include "routing/tree.h"
#include "routing/verify/lid_set.h"

enum side { NEW, OLD, SIDES };
enum mark { UNSEEN, OPEN, DONE };

struct frame {
	uint32_t node;
	unsigned tried; /* sides */
};

struct mixer {
	const struct net *net;
	const struct lft_set *tables[SIDES];
	struct cdg *cdg; /* the new routes, and the old ones accepted so far; NULL to skip that */
	struct draft interim;
	bool remaps_sls, blanked;
	bool *forks; /* for each LID: some old entry leads into another inter-switch link than the
			new one */
	unsigned lid_count;

	unsigned lid;
	uint32_t (*exits)[SIDES]; /* channels; the old one is NO_INDEX unless it differs */
	uint8_t *mark;
	struct frame *stack;
	uint32_t *queue;
};

static void blank(struct mixer *mixer, uint32_t node)
{
	draft_set(&mixer->interim, mixer->net->nodes[node].sw, mixer->lid, LFT_DROP);
	mixer->exits[node][OLD] = NO_INDEX;
	mixer->blanked = true;
}

static void blank_all(struct mixer *mixer)
{
	for (uint32_t node = 0; node < mixer->net->node_count; node++)
		if (mixer->exits[node][OLD] != NO_INDEX)
			blank(mixer, node);
}

static uint64_t compare_rows(struct mixer *mixer, uint32_t node, const struct lft_row *old,
			     const struct lft_row *new)
{
	uint32_t old_blocks = old ? old->blocks : 0;
	uint64_t count = 0;

	for (uint32_t block = 0; old != new &&block < MAX(old_blocks, new->blocks); block++) {
		for (uint64_t rest = lid_set_block_changes(old, new, block); rest;
		     rest &= rest - 1) {
			unsigned lid = block * LFT_BLOCK_LIDS + __builtin_ctzll(rest);

			count++;
			if (net_channel(mixer->net, node, lft_row_port(old, lid)) != NO_INDEX)
				mixer->forks[lid] = true;
		}
	}
	return count;
}

/* Finds the forks. Returns the number of entries that differ. */
static uint64_t compare_tables(struct mixer *mixer)
{
	const struct net *net = mixer->net;
	uint64_t count = 0;

	for (uint32_t sw = 0; sw < mixer->tables[OLD]->count; sw++)
		if (mixer->tables[OLD]->rows[sw])
			mixer->lid_count =
				MAX(mixer->lid_count,
				    mixer->tables[OLD]->rows[sw]->blocks * LFT_BLOCK_LIDS);
	mixer->forks = g_new0(bool, mixer->lid_count + 1);
	for (uint32_t node = 0; node < net->node_count; node++)
		count += compare_rows(mixer, node,
				      lft_set_row(mixer->tables[OLD], net->nodes[node].sw),
				      mixer->tables[NEW]->rows[net->nodes[node].sw]);
	return count;
}

static void read_lid(struct mixer *mixer, unsigned lid)
{
	mixer->lid = lid;
	for (uint32_t node = 0; node < mixer->net->node_count; node++) {
		uint32_t new = table_channel(mixer->net, mixer->tables[NEW], node, lid);
		uint32_t old = table_channel(mixer->net, mixer->tables[OLD], node, lid);

		mixer->exits[node][NEW] = new;
		mixer->exits[node][OLD] = old == new ? NO_INDEX : old;
	}
}

/* A circle holds an old entry, since the new ones have none: blanks the last that was followed. */
static void break_circles_from(struct mixer *mixer, uint32_t start)
{
	struct frame *stack = mixer->stack;
	uint32_t depth = 0;

	stack[depth++] = (struct frame){ start, 0 };
	while (depth) {
		struct frame *top = &stack[depth - 1];

		if (top->tried == SIDES) {
			mixer->mark[top->node] = DONE;
			depth--;
			continue;
		}
		mixer->mark[top->node] = OPEN;

		uint32_t channel = mixer->exits[top->node][top->tried++];
		uint32_t to = channel == NO_INDEX ? NO_INDEX : mixer->net->channels[channel].to;

		if (to == NO_INDEX || mixer->mark[to] == DONE)
			continue;
		if (mixer->mark[to] == UNSEEN) {
			stack[depth++] = (struct frame){ to, 0 };
			continue;
		}
		while (stack[depth - 1].tried != SIDES) {
			INVARIANT(depth > 1);
			mixer->mark[stack[--depth].node] = UNSEEN;
		}
		blank(mixer, stack[depth - 1].node);
	}
}

static void break_circles(struct mixer *mixer)
{
	memset(mixer->mark, UNSEEN, mixer->net->node_count);
	for (uint32_t node = 0; node < mixer->net->node_count; node++)
		if (mixer->exits[node][OLD] != NO_INDEX && mixer->mark[node] == UNSEEN)
			break_circles_from(mixer, node);
}

/* Adds the turns that follow one exit of a node, blanking what is to blame for one refused. */
static void add_turns(struct mixer *mixer, uint32_t node, enum side side)
{
	uint32_t in = mixer->exits[node][side], to = mixer->net->channels[in].to;
	const uint32_t *outs = mixer->exits[to];

	if (outs[NEW] != NO_INDEX && !cdg_add(mixer->cdg, in, outs[NEW])) {
		/* Two new entries are refused only where an old one led traffic to them. */
		if (side == OLD)
			blank(mixer, node);
		else
			blank_all(mixer);
	} else if (outs[OLD] != NO_INDEX && !cdg_add(mixer->cdg, in, outs[OLD])) {
		blank(mixer, to);
	}
}

static void break_credit_loops(struct mixer *mixer)
{
	const struct net *net = mixer->net;
	uint32_t tail = 0;

	for (uint32_t node = 0; node < net->node_count; node++) {
		mixer->mark[node] = net->nodes[node].adapters ? DONE : UNSEEN;
		if (net->nodes[node].adapters)
			mixer->queue[tail++] = node;
	}
	for (uint32_t head = 0; head < tail; head++) {
		uint32_t node = mixer->queue[head];

		for (enum side side = NEW; side < SIDES; side++) {
			const uint32_t *exit = &mixer->exits[node][side];

			if (*exit != NO_INDEX)
				add_turns(mixer, node, side);
			if (*exit != NO_INDEX && mixer->mark[net->channels[*exit].to] == UNSEEN) {
				mixer->queue[tail++] = net->channels[*exit].to;
				mixer->mark[net->channels[*exit].to] = DONE;
			}
		}
	}
}

/* Adapters may go on sending to a LID whose owner has left, or is not known. */
static bool may_carry_data(const struct routing_request *request, unsigned lid)
{
	const struct graph *graphs[] = { request->graph,
					 request->previous ? request->previous->graph : NULL };
	bool known = false;

	for (unsigned i = 0; i < G_N_ELEMENTS(graphs); i++) {
		const struct graph *graph = graphs[i];
		uint32_t owner = graph ? graph_endpoint_of_lid(graph, lid) : NO_INDEX;

		if (owner != NO_INDEX && graph->endpoints[owner].kind != ENDPOINT_SWITCH)
			return true;
		known |= owner != NO_INDEX;
	}
	return !known;
}

/* The dependencies of sound routes on one VL. `turns` may belong to a net with fewer cables. */
static struct cdg *load_new_routes(const struct net *net, const struct turns *turns,
				   const uint32_t *rank)
{
	struct cdg *cdg = cdg_new(net, rank);
	struct turns *own = turns_new(net);
	const struct net *other = turns->net;

	for (uint32_t in = 0; other != net && in < other->channel_count; in++) {
		const struct channel *first = &other->channels[in];

		FOR_TURNS(out, turns, in)
			turns_add(own, net_channel(net, first->from, first->port),
				  net_channel(net, first->to, other->channels[out].port));
	}
	INVARIANT(cdg_load(cdg, other == net ? turns : own));
	turns_free(own);
	return cdg;
}

/*
 * Two engines may mean different things by an SL, so that no SL is safe while SL2VL tables change.
 * Then only the paths that cross a single inter-switch link stay, since those wait for no other.
 */
static void blank_long_paths(struct mixer *mixer)
{
	const struct net *net = mixer->net;

	for (uint32_t node = 0; node < net->node_count; node++) {
		uint32_t first = table_channel(net, mixer->tables[OLD], node, mixer->lid);

		if (first != NO_INDEX &&
		    table_channel(net, mixer->tables[OLD], net->channels[first].to, mixer->lid) !=
			    NO_INDEX)
			blank(mixer, node);
	}
}

/* A new master that is to route afresh may follow any engine. */
static bool changes_sl_meaning(const struct routing_request *request, const struct routes *routes)
{
	const struct routes *previous = request->previous;

	return routes->vls &&
	       (previous ? previous->vls && previous->vls->sl2vl != routes->vls->sl2vl
			 : request->rebalance);
}

static void mix(struct mixer *mixer, const struct routing_request *request, bool vls)
{
	uint32_t count = mixer->net->node_count;

	mixer->exits = g_malloc_n(count, sizeof(*mixer->exits));
	mixer->mark = g_new(uint8_t, count);
	mixer->stack = g_new(struct frame, count);
	mixer->queue = g_new(uint32_t, count);
	for (unsigned lid = 0; lid < mixer->lid_count; lid++) {
		if (!mixer->forks[lid])
			continue;
		read_lid(mixer, lid);

		bool data = may_carry_data(request, lid);

		/* An SL is safe only on the path that it was chosen for, so paths must not mix. */
		if (vls && data)
			blank_all(mixer);
		if (mixer->remaps_sls && data)
			blank_long_paths(mixer);
		break_circles(mixer);
		if (mixer->cdg && data)
			break_credit_loops(mixer);
	}
	g_free(mixer->exits);
	g_free(mixer->mark);
	g_free(mixer->stack);
	g_free(mixer->queue);
}

static bool has_idle_cable(const struct graph *graph)
{
	for (uint32_t i = 0; i < graph->port_count; i++)
		if (graph->ports[i].peer == NO_INDEX && graph->ports[i].cabled != NO_INDEX)
			return true;
	return false;
}

static bool is_blank(const struct lft_set *tables)
{
	for (uint32_t sw = 0; tables && sw < tables->count; sw++)
		if (tables->rows[sw])
			return false;
	return true;
}

void transition_plan(const struct routing_request *request, const struct net *net,
		     const struct turns *turns, struct routing_result *result)
{
	const struct routes *routes = result->routes, *previous = request->previous;

	if (is_blank(request->installed))
		return;

	struct net *cabled = has_idle_cable(net->graph) ? net_new_cabled(net->graph) : NULL;
	struct mixer mixer = { .net = cabled ? cabled : net,
			       .tables = { [NEW] = &routes->lfts, [OLD] = request->installed } };

	result->moved_entries = compare_tables(&mixer);
	/* Another manager's trees are unknown, so they cannot be checked against changed routes. */
	result->clear_multicast =
		previous ? !tree_keeps(previous, routes) : result->moved_entries > 0;
	mixer.remaps_sls = changes_sl_meaning(request, routes);
	if (mixer.remaps_sls) {
		memset(mixer.forks, true, mixer.lid_count);
		result->clear_multicast = true;
	}
	if (memchr(mixer.forks, true, mixer.lid_count)) {
		g_autofree uint32_t *rank = repair_base_rank(routes->repair_base, net, false);

		if (turns)
			mixer.cdg = load_new_routes(mixer.net, turns, rank);
		draft_init(&mixer.interim, request->installed, net->graph);
		mix(&mixer, request, routes->vls || (previous && previous->vls));
	}
	if (mixer.blanked) {
		result->interim = g_new(struct lft_set, 1);
		result->interim[result->interim_count++] = draft_finish(&mixer.interim);
	}
	draft_clear(&mixer.interim);
	g_clear_pointer(&mixer.cdg, cdg_free);
	g_free(mixer.forks);
	g_clear_pointer(&cabled, net_free);
}
