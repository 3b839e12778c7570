/*
 * The multicast tree is a line through the root in the first dimension, lines from each of those
 * switches in the second, and so on. A line crosses the dateline only if its ring is broken.
 *
 * Unicast enters the ring of a failed switch against dimension order. Were multicast to lead from
 * that ring back to the root's line, the two would close a cycle; so the ring's switches hang on
 * their neighbours instead.
 */
#include "routing/engines/torus.h"

struct grower {
	const struct torus *torus;
	uint8_t *ports;
	uint32_t *reached, count;
};

static bool attach(struct grower *grower, uint32_t node, unsigned direction)
{
	const struct net *net = grower->torus->net;
	uint32_t channel = grower->torus->step[node][direction];

	if (channel == NO_INDEX)
		return false;

	const struct channel *back = &net->channels[net->channels[channel].reverse];
	uint8_t *port = &grower->ports[net->nodes[back->from].sw];

	if (*port != LFT_DROP)
		return false;
	*port = back->port;
	grower->reached[grower->count++] = back->from;
	return true;
}

enum ring_state { RING_WHOLE, RING_CUT, RING_LACKS_SWITCH };

static enum ring_state ring_state(const struct torus *torus, uint32_t start, unsigned d)
{
	struct torus_point point = torus->point[start];
	enum ring_state state = RING_WHOLE;

	for (point.at[d] = 0; point.at[d] < torus->radix[d]; point.at[d]++) {
		uint32_t node = torus->node_at[torus_cell(torus->radix, point)];

		if (node == NO_INDEX)
			return RING_LACKS_SWITCH;
		if (torus->step[node][2 * d] == NO_INDEX)
			state = RING_CUT;
	}
	return state;
}

static void grow_line(struct grower *grower, uint32_t start, unsigned d, bool cross_dateline)
{
	const struct torus *torus = grower->torus;

	for (unsigned direction = 2 * d; direction < 2 * d + 2; direction++) {
		uint32_t end = direction % 2 ? 0 : torus->radix[d] - 1;

		for (uint32_t node = start; (cross_dateline || torus->point[node].at[d] != end) &&
					    attach(grower, node, direction);)
			node = torus_neighbour(torus, node, direction);
	}
}

/* The switch nearest to the middle, or to the point opposite a failed switch. */
static uint32_t pick_root(const struct torus *torus)
{
	const uint32_t *radix = torus->radix;
	uint32_t gap = 0, cells = radix[0] * radix[1] * radix[2], root = 0, nearest = UINT32_MAX;

	while (gap < cells && torus->node_at[gap] != NO_INDEX)
		gap++;

	uint32_t failed[] = { gap / radix[2] / radix[1], gap / radix[2] % radix[1],
			      gap % radix[2] };

	for (uint32_t node = 0; node < torus->net->node_count; node++) {
		uint32_t distance = 0;

		for (unsigned d = 0; d < TORUS_DIMENSIONS; d++) {
			uint32_t ideal = (failed[d] + radix[d] / 2) % radix[d];

			distance += ABS((int32_t)(torus->point[node].at[d] - ideal));
		}
		if (distance < nearest) {
			nearest = distance;
			root = node;
		}
	}
	return root;
}

void torus_tree(const struct torus *torus, struct routes *routes)
{
	const struct net *net = torus->net;
	g_autofree uint32_t *reached = g_new(uint32_t, net->node_count);
	struct grower grower = { torus, g_malloc(net->graph->switch_count), reached, 1 };

	memset(grower.ports, LFT_DROP, net->graph->switch_count);
	reached[0] = pick_root(torus);
	grower.ports[net->nodes[reached[0]].sw] = 0;
	for (unsigned d = 0; d < TORUS_DIMENSIONS; d++) {
		for (uint32_t i = 0, starts = grower.count; i < starts; i++) {
			enum ring_state state = ring_state(torus, reached[i], d);

			if (state != RING_LACKS_SWITCH || starts == 1)
				grow_line(&grower, reached[i], d, state != RING_WHOLE);
		}
	}
	for (uint32_t first = 0, end; first < (end = grower.count); first = end)
		for (unsigned direction = 0; direction < TORUS_DIRECTIONS; direction++)
			for (uint32_t i = first; i < end; i++)
				attach(&grower, reached[i], direction);
	routes->tree_ports = grower.ports;
	routes->tree_count = 1;
}
