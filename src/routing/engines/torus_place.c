/*
 * Lays the switches out on a grid so that every cable joins neighbouring cells. It always places
 * next the switch with the fewest cells left to it, and backs up when one has none. A wrong guess
 * shows within a step or two, since each square of cables must close.
 */
#include "routing/engines/torus.h"

enum { UNTOUCHED = 0xfe, PLACED = 0xff, STEPS_PER_SWITCH = 256 };

struct grid {
	const struct net *net;
	const struct routes *previous;
	/* An open dimension gets room to grow either way from the seed without wrapping. */
	uint32_t size[TORUS_DIMENSIONS];
	bool *taken; /* by cell */
	struct torus_point *point;
	uint8_t *choices; /* of each node, at most; or one of the marks above */
};

/* The direction from one cell to a neighbouring one, else TORUS_DIRECTIONS. */
static unsigned direction_between(const uint32_t *size, struct torus_point from,
				  struct torus_point to)
{
	unsigned direction = 0;

	while (direction < TORUS_DIRECTIONS &&
	       torus_cell(size, torus_move(size, from, direction)) != torus_cell(size, to))
		direction++;
	return direction;
}

/* The free cells that are next to all of a node's placed neighbours. UNTOUCHED if it has none. */
static unsigned list_cells(const struct grid *grid, uint32_t node, struct torus_point *cells)
{
	unsigned count = UNTOUCHED;

	FOR_CHANNELS(channel, grid->net, node) {
		uint32_t peer = grid->net->channels[channel].to;
		unsigned kept = 0;

		if (grid->choices[peer] != PLACED)
			continue;
		if (count == UNTOUCHED)
			for (count = 0; count < TORUS_DIRECTIONS; count++)
				cells[count] = torus_move(grid->size, grid->point[peer], count);
		for (unsigned i = 0; i < count; i++)
			if (!grid->taken[torus_cell(grid->size, cells[i])] &&
			    direction_between(grid->size, grid->point[peer], cells[i]) <
				    TORUS_DIRECTIONS)
				cells[kept++] = cells[i];
		count = kept;
	}
	return count;
}

/* Lists a node's cells, with the one it had before in front, so that its paths keep their SLs. */
static unsigned list_guesses(const struct grid *grid, uint32_t node, struct torus_point *cells)
{
	const struct routes *previous = grid->previous;
	uint32_t sw = grid->net->nodes[node].sw;
	unsigned count = list_cells(grid, node, cells);
	const struct torus_point *old = previous && sw < previous->graph->switch_count
						? torus_vls_point(previous->vls, sw)
						: NULL;

	for (unsigned i = 1; old && count != UNTOUCHED && i < count; i++) {
		if (memcmp(&cells[i], old, sizeof(*old)) == 0) {
			cells[i] = cells[0];
			cells[0] = *old;
		}
	}
	return count;
}

static void set_placed(struct grid *grid, uint32_t node, bool placed)
{
	struct torus_point cells[TORUS_DIRECTIONS];

	grid->taken[torus_cell(grid->size, grid->point[node])] = placed;
	grid->choices[node] = placed ? PLACED : list_cells(grid, node, cells);
	FOR_CHANNELS(channel, grid->net, node) {
		uint32_t peer = grid->net->channels[channel].to;

		if (grid->choices[peer] != PLACED)
			grid->choices[peer] = list_cells(grid, peer, cells);
	}
}

static uint32_t tightest_node(const struct grid *grid)
{
	for (int choices = 0; choices <= TORUS_DIRECTIONS; choices++) {
		const uint8_t *found = memchr(grid->choices, choices, grid->net->node_count);

		if (found)
			return found - grid->choices;
	}
	return NO_INDEX;
}

/* Returns NO_INDEX on success, else the node that stopped the attempt that got furthest. */
static uint32_t place_rest(struct grid *grid)
{
	struct guess {
		uint32_t node;
		unsigned tried;
	};
	uint32_t node_count = grid->net->node_count, depth = 0, deepest = 0;
	g_autofree struct guess *stack = g_new0(struct guess, node_count + 1);
	uint32_t misfit = stack[0].node = tightest_node(grid);

	for (uint64_t steps = 0; steps < (uint64_t)node_count * STEPS_PER_SWITCH; steps++) {
		struct guess *top = &stack[depth];
		struct torus_point cells[TORUS_DIRECTIONS] = { 0 };

		if (top->node == NO_INDEX)
			return NO_INDEX;
		if (depth > deepest) {
			deepest = depth;
			misfit = top->node;
		}
		if (top->tried < list_guesses(grid, top->node, cells)) {
			grid->point[top->node] = cells[top->tried++];
			set_placed(grid, top->node, true);
			stack[++depth] = (struct guess){ tightest_node(grid) };
		} else if (depth) {
			set_placed(grid, stack[--depth].node, false);
		} else {
			break;
		}
	}
	return misfit;
}

static uint32_t find_node(const struct net *net, uint64_t guid)
{
	for (uint32_t node = 0; node < net->node_count; node++)
		if (net_switch(net, node)->guid == guid)
			return node;
	return NO_INDEX;
}

/* A seed's cables may have failed; its switches must all be there. */
static bool seed_is_whole(const struct net *net, const struct torus_seed *seed)
{
	for (unsigned direction = 0; direction < TORUS_DIRECTIONS; direction++)
		if (seed->neighbour[direction] &&
		    find_node(net, seed->neighbour[direction]) == NO_INDEX)
			return false;
	return find_node(net, seed->origin) != NO_INDEX;
}

static void place_seed(struct grid *grid, const struct torus *torus, const struct torus_seed *seed)
{
	uint32_t origin = find_node(grid->net, seed->origin);

	for (unsigned d = 0; d < TORUS_DIMENSIONS; d++) {
		int32_t size = grid->size[d];

		grid->point[origin].at[d] =
			torus->ring[d] ? (size - seed->dateline[d] % size) % size : size / 2;
	}
	set_placed(grid, origin, true);
	for (unsigned direction = 0; direction < TORUS_DIRECTIONS; direction++) {
		uint32_t node = find_node(grid->net, seed->neighbour[direction]);

		if (node == NO_INDEX || grid->choices[node] == PLACED)
			continue;
		grid->point[node] = torus_move(grid->size, grid->point[origin], direction);
		set_placed(grid, node, true);
	}
}

static bool refuse_node(const struct net *net, uint32_t node, GError **error)
{
	const struct graph_switch *sw = net_switch(net, node);

	return error_set(error,
			 "the cables at switch \"%s\" " GUID_FORMAT
			 " do not fit the shape and seed in torus_config",
			 sw->name, sw->guid);
}

/* Moves each open dimension back to start at 0, and indexes the nodes and channels. */
static bool adopt(struct torus *torus, const struct grid *grid, GError **error)
{
	const struct net *net = torus->net;

	for (uint32_t i = 0; i < net->channel_count; i++) {
		const struct channel *channel = &net->channels[i];

		torus->direction[i] = direction_between(grid->size, torus->point[channel->from],
							torus->point[channel->to]);
		if (torus->direction[i] == TORUS_DIRECTIONS)
			return refuse_node(net, channel->from, error);

		uint32_t *step = &torus->step[channel->from][torus->direction[i]];

		*step = MIN(*step, i);
	}
	for (unsigned d = 0; d < TORUS_DIMENSIONS; d++) {
		uint32_t lowest = torus->ring[d] ? 0 : UINT32_MAX;

		for (uint32_t node = 0; node < net->node_count; node++)
			lowest = MIN(lowest, torus->point[node].at[d]);
		for (uint32_t node = 0; node < net->node_count; node++)
			if ((torus->point[node].at[d] -= lowest) >= torus->radix[d])
				return refuse_node(net, node, error);
	}
	for (uint32_t node = 0; node < net->node_count; node++)
		torus->node_at[torus_cell(torus->radix, torus->point[node])] = node;
	return true;
}

static void *new_blank(size_t size)
{
	return memset(g_malloc(size), 0xff, size);
}

bool torus_place(struct torus *torus, const struct net *net, const struct torus_config *config,
		 const struct routes *previous, GError **error)
{
	const uint32_t *radix = config->radix;
	struct grid grid = { net, previous };
	unsigned seed = 0;

	*torus = (struct torus){
		.net = net,
		.point = g_new0(struct torus_point, net->node_count),
		.node_at = new_blank(sizeof(uint32_t) * radix[0] * radix[1] * radix[2]),
		.direction = g_malloc(net->channel_count + 1),
		.step = new_blank(sizeof(*torus->step) * net->node_count),
	};
	for (unsigned d = 0; d < TORUS_DIMENSIONS; d++) {
		torus->radix[d] = radix[d];
		torus->ring[d] = !config->open[d] && radix[d] > 2;
		grid.size[d] = torus->ring[d] || radix[d] == 1 ? radix[d] : 2 * radix[d] + 1;
	}
	while (seed < config->seed_count && !seed_is_whole(net, &config->seeds[seed]))
		seed++;
	if (seed == config->seed_count)
		return error_set(error,
				 "no seed in torus_config has all its switches in the fabric");

	g_autofree bool *taken = g_new0(bool, grid.size[0] * grid.size[1] * grid.size[2]);
	g_autofree uint8_t *choices = memset(g_malloc(net->node_count), UNTOUCHED, net->node_count);

	grid.taken = taken;
	grid.choices = choices;
	grid.point = torus->point;
	place_seed(&grid, torus, &config->seeds[seed]);

	uint32_t misfit = place_rest(&grid);

	return misfit == NO_INDEX ? adopt(torus, &grid, error) : refuse_node(net, misfit, error);
}

void torus_clear(struct torus *torus)
{
	g_free(torus->point);
	g_free(torus->node_at);
	g_free(torus->direction);
	g_free(torus->step);
}
