#include "routing/improve/harmless.h"

#include "routing/cdg.h"
#include "routing/repair/draft.h"
#include "routing/verify/vl_graph.h"

enum side { OLD, NEW, SIDES };

/* Of a LID that cannot move whole, so many entries are tried one by one. */
enum { SINGLE_TRIES = 16 };

struct mixed_node {
	uint32_t exits[SIDES]; /* channels; the new one is NO_INDEX unless it differs and is to move
				*/
	uint16_t feeders;      /* exits that lead here from nodes that are not passed yet */
	uint16_t vls;	       /* on which adapters' packets may come here */
};

/* An entry that differs. */
struct change {
	uint32_t node, exit;
	bool leads; /* no other that differs lies on its new route */
};

struct mixer {
	const struct net *net;
	const struct routes *routes;
	const struct lft_set *wanted;
	struct cdg *cdgs[SL_COUNT]; /* for each VL, which in layered routes is the SL */
	unsigned vl_count;
	unsigned lid;
	struct mixed_node *nodes;
	uint32_t *queue;
	struct change *changes;
	uint32_t change_count;
};

static void load_turns(struct mixer *mixer, const struct verified_tables *old, const uint32_t *rank)
{
	const struct net *net = mixer->net;
	g_autofree uint32_t *same = old->vls ? g_new(uint32_t, net->channel_count + 1) : NULL;

	for (uint32_t channel = 0; same && channel < net->channel_count; channel++)
		same[channel] = channel;
	mixer->vl_count = old->vls ? old->routes->vls->count : !!old->turns;
	for (unsigned vl = 0; vl < mixer->vl_count; vl++) {
		struct turns *own = old->vls ? vl_graph_turns(old->vls, vl, net, same) : NULL;

		mixer->cdgs[vl] = cdg_new(net, rank);
		INVARIANT(cdg_load(mixer->cdgs[vl], own ? own : old->turns));
		turns_free(own);
	}
}

static void read_lid(struct mixer *mixer, unsigned lid)
{
	const struct net *net = mixer->net;
	uint32_t *entries = mixer->queue;

	/* These reads miss the cache, and in a loop of their own they do not wait for each other.
	 */
	for (uint32_t node = 0; node < net->node_count; node++)
		entries[node] = routes_port(mixer->routes, net->nodes[node].sw, lid) << 8 |
				lft_row_port(mixer->wanted->rows[net->nodes[node].sw], lid);
	mixer->lid = lid;
	mixer->change_count = 0;
	for (uint32_t node = 0; node < net->node_count; node++) {
		uint8_t old = entries[node] >> 8, new = entries[node];
		uint32_t exit = new == old ? NO_INDEX : net_channel(net, node, new);

		mixer->nodes[node] = (struct mixed_node){ { net_channel(net, node, old), exit } };
		if (new != old)
			mixer->changes[mixer->change_count++] = (struct change){ node, exit };
	}
}

static void count_feeders(struct mixer *mixer)
{
	const struct net *net = mixer->net;
	const struct vl_plan *plan = mixer->routes->vls;
	const struct graph_endpoint *owner = net_owner(net, mixer->lid);
	bool guarded = mixer->vl_count && owner->kind != ENDPOINT_SWITCH;

	for (uint32_t node = 0; node < net->node_count; node++) {
		mixer->nodes[node].feeders = mixer->nodes[node].vls = 0;
		if (guarded && net->nodes[node].adapters)
			mixer->nodes[node].vls =
				plan ? BIT(plan->path_sl(plan, net->nodes[node].sw, owner->sw, 0))
				     : 1;
	}
	for (uint32_t node = 0; node < net->node_count; node++)
		for (enum side side = OLD; side < SIDES; side++)
			if (mixer->nodes[node].exits[side] != NO_INDEX)
				mixer->nodes[net->channels[mixer->nodes[node].exits[side]].to]
					.feeders++;
}

static bool add_turns(struct mixer *mixer, uint32_t in, const struct mixed_node *next, unsigned vls)
{
	for (; vls; vls &= vls - 1)
		for (enum side side = OLD; side < SIDES; side++)
			if (next->exits[side] != NO_INDEX &&
			    !cdg_add(mixer->cdgs[__builtin_ctz(vls)], in, next->exits[side]))
				return false;
	return true;
}

/* Passes each node after all that feed it. Nodes that are left over are on a circle. */
static bool mix_is_safe(struct mixer *mixer)
{
	const struct net *net = mixer->net;
	uint32_t tail = 0;

	for (uint32_t node = 0; node < net->node_count; node++)
		if (!mixer->nodes[node].feeders)
			mixer->queue[tail++] = node;
	for (uint32_t head = 0; head < tail; head++) {
		const struct mixed_node *own = &mixer->nodes[mixer->queue[head]];

		for (enum side side = OLD; side < SIDES; side++) {
			if (own->exits[side] == NO_INDEX)
				continue;

			uint32_t to = net->channels[own->exits[side]].to;

			if (!add_turns(mixer, own->exits[side], &mixer->nodes[to], own->vls))
				return false;
			mixer->nodes[to].vls |= own->vls;
			if (!--mixer->nodes[to].feeders)
				mixer->queue[tail++] = to;
		}
	}
	return tail == net->node_count;
}

/* Adds the turns of the mix as it stands, or none. */
static bool admit(struct mixer *mixer)
{
	size_t marks[SL_COUNT] = { 0 };

	for (unsigned vl = 0; vl < mixer->vl_count; vl++)
		marks[vl] = cdg_mark(mixer->cdgs[vl]);
	count_feeders(mixer);
	if (mix_is_safe(mixer))
		return true;
	for (unsigned vl = 0; vl < mixer->vl_count; vl++)
		cdg_undo(mixer->cdgs[vl], marks[vl]);
	return false;
}

static bool leads(const struct mixer *mixer, uint32_t exit)
{
	while (exit != NO_INDEX) {
		const struct mixed_node *next = &mixer->nodes[mixer->net->channels[exit].to];

		if (next->exits[NEW] != NO_INDEX)
			return false;
		exit = next->exits[OLD];
	}
	return true;
}

/* The entries that lead can close no circle, and once they have moved others will lead. */
static void admit_leaders(struct mixer *mixer)
{
	struct change *end = mixer->changes + mixer->change_count;
	unsigned tries = 0;

	for (struct change *change = mixer->changes; change < end; change++)
		change->leads = leads(mixer, change->exit);
	for (struct change *change = mixer->changes; change < end; change++)
		mixer->nodes[change->node].exits[NEW] = change->leads ? change->exit : NO_INDEX;
	if (admit(mixer))
		return;
	for (struct change *change = mixer->changes; change < end; change++)
		mixer->nodes[change->node].exits[NEW] = NO_INDEX;
	for (struct change *change = mixer->changes; change < end && tries < SINGLE_TRIES;
	     change++) {
		if (!change->leads)
			continue;
		mixer->nodes[change->node].exits[NEW] = change->exit;
		tries++;
		if (!admit(mixer))
			mixer->nodes[change->node].exits[NEW] = NO_INDEX;
	}
}

static void mix_lid(struct mixer *mixer, unsigned lid, struct draft *draft,
		    struct harmless_tables *part)
{
	read_lid(mixer, lid);
	part->moved_entries += mixer->change_count;
	if (admit(mixer))
		return;
	part->refused_lids++;
	admit_leaders(mixer);
	for (uint32_t i = 0; i < mixer->change_count; i++) {
		uint32_t node = mixer->changes[i].node, sw = mixer->net->nodes[node].sw;

		if (mixer->nodes[node].exits[NEW] != NO_INDEX)
			continue;
		draft_set(draft, sw, lid, routes_port(mixer->routes, sw, lid));
		part->moved_entries--;
	}
}

struct harmless_tables harmless_part(const struct verified_tables *old, const uint32_t *rank,
				     const struct lft_set *wanted)
{
	const struct net *net = old->net;
	g_autofree uint64_t *lids = lid_set_changes(net, &old->routes->lfts, wanted);
	g_autofree struct mixed_node *nodes = g_new0(struct mixed_node, net->node_count);
	g_autofree uint32_t *queue = g_new0(uint32_t, net->node_count);
	g_autofree struct change *changes = g_new0(struct change, net->node_count);
	struct mixer mixer = { net, old->routes, wanted, .nodes = nodes, queue, changes };
	struct harmless_tables part = { 0 };
	struct draft draft;

	load_turns(&mixer, old, rank);
	draft_init(&draft, wanted, net->graph);
	for (unsigned lid = 1; lid <= net->graph->lid_top; lid++)
		if (lid_set_has(lids, lid) && net_owner(net, lid))
			mix_lid(&mixer, lid, &draft, &part);
	for (unsigned vl = 0; vl < mixer.vl_count; vl++)
		cdg_free(mixer.cdgs[vl]);
	part.tables = draft_finish(&draft);
	return part;
}
