#include "routing/layers.h"

#include "routing/order.h"
#include "routing/tree.h"
#include "routing/verify/vl_graph.h"
#include "routing/walk.h"

struct layer_plan {
	struct vl_plan base;
	unsigned first_vl;
	uint32_t switch_count;
	uint64_t isl_sl2vl, end_sl2vl;
	uint8_t layer[]; /* by pair_index */
};

static size_t pair_index(uint32_t a, uint32_t b)
{
	return (size_t)MAX(a, b) * (MAX(a, b) + 1) / 2 + MIN(a, b);
}

static unsigned sl_between(const struct layer_plan *plan, uint32_t a, uint32_t b)
{
	return plan->first_vl +
	       (MAX(a, b) < plan->switch_count ? plan->layer[pair_index(a, b)] : 0);
}

static uint8_t plan_path_sl(const struct vl_plan *base, uint32_t from, uint32_t to,
			    G_GNUC_UNUSED uint8_t wanted_sl)
{
	return sl_between((const struct layer_plan *)base, from, to);
}

static uint64_t plan_sl2vl(const struct vl_plan *base, const struct graph *graph, uint32_t sw,
			   G_GNUC_UNUSED unsigned input, unsigned output)
{
	const struct layer_plan *plan = (const struct layer_plan *)base;

	if (sw == NO_INDEX)
		return plan->end_sl2vl;
	if (output == 0)
		return 0;
	return graph_port(graph, sw, output)->cabled != NO_INDEX ? plan->isl_sl2vl
								 : plan->end_sl2vl;
}

static void plan_free(struct vl_plan *plan)
{
	g_free(plan);
}

static void set_layer_count(struct layer_plan *plan, const struct graph *graph, unsigned count)
{
	plan->base.count = plan->first_vl + count;
	plan->base.used_sls = (BIT(count) - 1) << plan->first_vl;
	plan->base.multicast_sls = ~plan->base.used_sls | BIT(plan->first_vl);
	for (unsigned sl = 0; sl < SL_COUNT; sl++) {
		unsigned vl = sl < plan->base.count ? sl : plan->first_vl;

		plan->isl_sl2vl = sl2vl_with_vl(plan->isl_sl2vl, sl, vl);
		/* A link that ends at an adapter is on no cycle, so layers may share its VLs. */
		plan->end_sl2vl = sl2vl_with_vl(plan->end_sl2vl, sl, vl % MAX(graph->end_vls, 1));
	}
}

struct vl_plan *layers_plan_new(const struct graph *graph, unsigned first_vl, unsigned count)
{
	struct layer_plan *plan = g_malloc0(sizeof(*plan) + pair_index(graph->switch_count, 0));

	plan->base.path_sl = plan_path_sl;
	plan->base.sl2vl = plan_sl2vl;
	plan->base.free = plan_free;
	plan->first_vl = first_vl;
	plan->switch_count = graph->switch_count;
	set_layer_count(plan, graph, count);
	return &plan->base;
}

struct vl_plan *layers_plan_copy(const struct vl_plan *plan)
{
	const struct layer_plan *own = (const struct layer_plan *)plan;

	INVARIANT(plan->path_sl == plan_path_sl);
	return g_memdup2(own, sizeof(*own) + pair_index(own->switch_count, 0));
}

void layers_plan_set(struct vl_plan *plan, uint32_t sw_a, uint32_t sw_b, unsigned layer)
{
	((struct layer_plan *)plan)->layer[pair_index(sw_a, sw_b)] = layer;
}

struct layer {
	struct cdg *cdg;
	struct turns *refused; /* turns that close a cycle by themselves; a layer only grows */
	uint64_t pairs;
};

struct layering {
	const struct net *net;
	const struct routes *routes;
	const struct layer_plan *previous;
	const uint32_t *rank;
	struct layer_plan *plan;
	struct layer layers[LAYERS_MAX];
	unsigned count, limit;
	uint64_t pairs;
	GArray *turns; /* struct turn: those of the pair in hand */
};

static void collect_path(struct layering *layering, uint32_t node, unsigned lid)
{
	const struct net *net = layering->net;
	struct walk walk = walk_start(layering->routes, net->nodes[node].sw, 0, lid);

	for (struct turn turn = { walk_next_channel(&walk, net) };
	     (turn.out = walk_next_channel(&walk, net)) != NO_INDEX; turn.in = turn.out)
		g_array_append_val(layering->turns, turn);
}

static void collect_paths(struct layering *layering, uint32_t from, uint32_t to)
{
	const struct net_node *owner = &layering->net->nodes[to];

	for (uint32_t target = owner->first_target; target < owner->end_target; target++) {
		const struct graph_endpoint *endpoint = net_target(layering->net, target);

		for (unsigned i = 0; endpoint->kind != ENDPOINT_SWITCH && i < 1U << endpoint->lmc;
		     i++)
			collect_path(layering, from, endpoint->lid + i);
	}
}

static void take_pair(struct layering *layering, uint32_t a, uint32_t b)
{
	g_array_set_size(layering->turns, 0);
	collect_paths(layering, a, b);
	collect_paths(layering, b, a);
}

static bool layer_add(struct layer *layer, const GArray *list)
{
	const struct turn *turns = (const struct turn *)list->data;
	size_t mark = cdg_mark(layer->cdg);

	for (unsigned i = 0; i < list->len; i++)
		if (turns_has(layer->refused, turns[i].in, turns[i].out))
			return false;
	for (unsigned i = 0; i < list->len; i++) {
		if (cdg_add(layer->cdg, turns[i].in, turns[i].out))
			continue;

		bool alone = cdg_mark(layer->cdg) == mark;

		cdg_undo(layer->cdg, mark);
		if (alone || !cdg_add(layer->cdg, turns[i].in, turns[i].out))
			turns_add(layer->refused, turns[i].in, turns[i].out);
		cdg_undo(layer->cdg, mark);
		return false;
	}
	return true;
}

static void open_layers(struct layering *layering, unsigned count)
{
	for (; layering->count < count; layering->count++)
		layering->layers[layering->count] =
			(struct layer){ cdg_new(layering->net, layering->rank),
					turns_new(layering->net) };
}

enum { UNPLACED = 0xff };

/* Puts the pair in hand into a layer, if it fits. */
static bool try_layer(struct layering *layering, unsigned layer, uint8_t *place)
{
	open_layers(layering, layer + 1);
	if (!layer_add(&layering->layers[layer], layering->turns))
		return false;
	if (*place == UNPLACED)
		layering->pairs++;
	else
		layering->layers[*place].pairs--;
	layering->layers[layer].pairs++;
	*place = layer;
	return true;
}

/* Each of these steps deals with one pair of nodes, and returns false to give up. */

static bool keep_previous(struct layering *layering, uint32_t a, uint32_t b, uint8_t *place)
{
	const struct net_node *nodes = layering->net->nodes;

	*place = UNPLACED;
	if (!layering->previous)
		return true;

	unsigned layer =
		sl_between(layering->previous, nodes[a].sw, nodes[b].sw) - layering->plan->first_vl;

	if (layer < layering->limit) {
		take_pair(layering, a, b);
		try_layer(layering, layer, place);
	}
	return true;
}

/* What the order allows cannot conflict, so it goes into the first layer before anything else. */
static bool fit_orderly(struct layering *layering, uint32_t a, uint32_t b, uint8_t *place)
{
	if (*place != UNPLACED || !layering->rank)
		return true;
	take_pair(layering, a, b);
	for (unsigned i = 0; i < layering->turns->len; i++) {
		const struct turn *turn = &g_array_index(layering->turns, struct turn, i);

		if (!order_allows(layering->net, layering->rank, turn->in, turn->out))
			return true;
	}
	try_layer(layering, 0, place);
	return true;
}

static bool fit_first(struct layering *layering, uint32_t a, uint32_t b, uint8_t *place)
{
	if (*place == UNPLACED)
		take_pair(layering, a, b);
	for (unsigned layer = 0; *place == UNPLACED && layer < layering->limit; layer++)
		try_layer(layering, layer, place);
	return *place != UNPLACED;
}

/* The turns that a pair leaves behind stay in its old layer, which errs on the safe side. */
static bool even_out(struct layering *layering, uint32_t a, uint32_t b, uint8_t *place)
{
	uint64_t share = layering->pairs / layering->count;

	if (layering->layers[*place].pairs <= share + 1)
		return true;
	take_pair(layering, a, b);
	for (unsigned layer = layering->count; layer-- > 0;)
		if (layering->layers[layer].pairs < share && try_layer(layering, layer, place))
			break;
	return true;
}

static bool for_pairs(struct layering *layering, bool (*step)(struct layering *layering, uint32_t a,
							      uint32_t b, uint8_t *place))
{
	const struct net_node *nodes = layering->net->nodes;

	for (uint32_t a = 0; a < layering->net->node_count; a++) {
		for (uint32_t b = a + 1; nodes[a].adapters && b < layering->net->node_count; b++) {
			uint8_t *place =
				&layering->plan->layer[pair_index(nodes[a].sw, nodes[b].sw)];

			if (nodes[b].adapters && !step(layering, a, b, place))
				return false;
		}
		if (net_is_abandoned(layering->net))
			return false;
	}
	return true;
}

/* Returns the plan if every pair fits, and frees the rest. */
static struct vl_plan *finish(struct layering *layering, bool fits)
{
	set_layer_count(layering->plan, layering->net->graph, layering->count);
	for (unsigned i = 0; i < layering->count; i++) {
		cdg_free(layering->layers[i].cdg);
		turns_free(layering->layers[i].refused);
	}
	g_array_unref(layering->turns);
	if (fits)
		return &layering->plan->base;
	plan_free(&layering->plan->base);
	return NULL;
}

static struct vl_plan *assign(const struct net *net, const struct routes *routes,
			      const struct layer_options *options, const struct vl_plan *previous)
{
	struct layering layering = {
		.net = net,
		.routes = routes,
		.rank = options->rank,
		.previous = (const struct layer_plan *)previous,
		.plan = (struct layer_plan *)layers_plan_new(net->graph, options->first_vl, 1),
		.limit = MIN(options->vl_limit, LAYERS_MAX) - options->first_vl,
		.turns = g_array_new(false, false, sizeof(struct turn)),
	};

	open_layers(&layering, 1);

	bool fits = tree_reserve(net, routes, layering.layers[0].cdg) &&
		    for_pairs(&layering, keep_previous) && for_pairs(&layering, fit_orderly) &&
		    for_pairs(&layering, fit_first);

	if (fits && options->spread && !previous)
		for_pairs(&layering, even_out);
	return finish(&layering, fits);
}

struct vl_plan *layers_assign(const struct net *net, const struct routes *routes,
			      const struct layer_options *options)
{
	struct vl_plan *plan = NULL;

	if (options->first_vl >= MIN(options->vl_limit, LAYERS_MAX))
		return NULL;
	if (options->previous && options->previous->path_sl == plan_path_sl)
		plan = assign(net, routes, options, options->previous);
	return plan ? plan : assign(net, routes, options, NULL);
}

/* Keeps each pair that sends to a LID in its layer if the path fits there, and else moves it. */
static bool refit_lid(struct layering *layering, unsigned lid)
{
	const struct net *net = layering->net;
	uint32_t sw = net_owner(net, lid)->sw;

	for (uint32_t node = 0; node < net->node_count; node++) {
		uint8_t *place = &layering->plan->layer[pair_index(net->nodes[node].sw, sw)];

		if (!net->nodes[node].adapters || net->nodes[node].sw == sw)
			continue;
		g_array_set_size(layering->turns, 0);
		collect_path(layering, node, lid);
		if (layer_add(&layering->layers[*place], layering->turns))
			continue;
		*place = UNPLACED;
		if (!fit_first(layering, node, net->node_of_switch[sw], place))
			return false;
	}
	return true;
}

struct vl_plan *layers_extend(const struct net *net, struct routes *routes, const uint32_t *rank,
			      const struct verified_tables *verified, unsigned vl_limit)
{
	const struct layer_plan *old = (const struct layer_plan *)verified->routes->vls;
	struct table_changes changes;

	if (old->base.count > vl_limit ||
	    !table_changes_find(&changes, verified, net, &routes->lfts))
		return NULL;

	struct layering layering = {
		.net = net,
		.routes = routes,
		.plan = (struct layer_plan *)layers_plan_copy(&old->base),
		.limit = MIN(vl_limit, LAYERS_MAX) - old->first_vl,
		.turns = g_array_new(false, false, sizeof(struct turn)),
	};

	open_layers(&layering, old->base.count - old->first_vl);
	for (unsigned i = 0; i < layering.count; i++) {
		struct turns *turns =
			vl_graph_turns(verified->vls, old->first_vl + i, net, changes.match);

		INVARIANT(cdg_load(layering.layers[i].cdg, turns));
		turns_free(turns);
	}

	bool fits = tree_fit(net, rank, verified->routes, layering.layers[0].cdg, routes);

	for (unsigned lid = 1; fits && lid <= net->graph->lid_top; lid++)
		if (lid_set_has(changes.lids, lid) && net_owner(net, lid) &&
		    net_owner(net, lid)->kind != ENDPOINT_SWITCH)
			fits = refit_lid(&layering, lid);
	table_changes_clear(&changes);
	return finish(&layering, fits);
}
