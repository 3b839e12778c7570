/*
 * torus-2QoS: dimension-order paths. They go the long way round a ring that is broken, and turn
 * early before a failed switch. Neither changes a path's SL.
 */
#include "routing/engines/torus.h"

#include "routing/engine.h"
#include "routing/verify/verify.h"

enum { NO_DIRECTION = TORUS_DIRECTIONS };

struct router {
	const struct torus *torus;
	/* How many cables follow each other from each node in each direction, up to the radix. */
	uint32_t (*reach)[TORUS_DIRECTIONS];
	uint32_t *turn; /* of each target: which of several parallel cables it takes */
};

static void measure_reach(struct router *router)
{
	const struct torus *torus = router->torus;

	for (uint32_t start = 0; start < torus->net->node_count; start++) {
		for (unsigned direction = 0; direction < TORUS_DIRECTIONS; direction++) {
			uint32_t *reach = &router->reach[start][direction];

			for (uint32_t node = start;
			     *reach < torus->radix[direction / 2] &&
			     (node = torus_neighbour(torus, node, direction)) != NO_INDEX;)
				++*reach;
		}
	}
}

/* Adapters take turns in the configured order of ports, then by number; the switch comes last. */
static void deal_turns(struct router *router, const uint8_t *port_order)
{
	const struct net *net = router->torus->net;
	unsigned place[256];

	for (unsigned port = 0; port < G_N_ELEMENTS(place); port++)
		place[port] = G_N_ELEMENTS(place) + (uint8_t)(port - 1);
	for (unsigned i = 0; port_order[i]; i++)
		place[port_order[i]] = i;
	for (uint32_t node = 0; node < net->node_count; node++) {
		const struct net_node *owner = &net->nodes[node];

		for (uint32_t a = owner->first_target; a < owner->end_target; a++)
			for (uint32_t b = owner->first_target; b < owner->end_target; b++)
				router->turn[a] += place[net_target(net, b)->port] <
						   place[net_target(net, a)->port];
	}
}

static unsigned usual_direction(const struct torus *torus, unsigned d, uint32_t from, uint32_t to)
{
	return 2 * d +
	       ((to < from) != torus_crosses_dateline(torus->radix[d], torus->ring[d], from, to));
}

static uint32_t hops_along(const struct torus *torus, unsigned direction, uint32_t from,
			   uint32_t to)
{
	uint32_t radix = torus->radix[direction / 2];

	return (direction % 2 ? radix + from - to : radix + to - from) % radix;
}

/* Whether turning this way passes the failed switch that is next in direction `blocked`. */
static bool can_sidestep(const struct torus *torus, uint32_t node, unsigned side, unsigned blocked)
{
	for (uint32_t hops = 0; hops < torus->radix[side / 2]; hops++) {
		if ((node = torus_neighbour(torus, node, side)) == NO_INDEX)
			return false;

		struct torus_point ahead = torus_move(torus->radix, torus->point[node], blocked);

		if (torus->node_at[torus_cell(torus->radix, ahead)] != NO_INDEX)
			return torus->step[node][blocked] != NO_INDEX;
	}
	return false;
}

static unsigned turn_early(const struct torus *torus, uint32_t node, uint32_t destination,
			   unsigned blocked)
{
	const uint32_t *from = torus->point[node].at, *to = torus->point[destination].at;

	/* Best in a dimension that the path has to travel anyway. */
	for (unsigned detour = 0; detour < 2; detour++) {
		for (unsigned d = blocked / 2 + 1; d < TORUS_DIMENSIONS; d++) {
			unsigned side = usual_direction(torus, d, from[d], to[d]);

			if (from[d] == to[d] && !detour)
				continue;
			if (can_sidestep(torus, node, side, blocked))
				return side;
			if (can_sidestep(torus, node, side ^ 1, blocked))
				return side ^ 1;
		}
	}
	return NO_DIRECTION;
}

static unsigned next_direction(const struct router *router, uint32_t node, uint32_t destination)
{
	const struct torus *torus = router->torus;
	const uint32_t *from = torus->point[node].at, *to = torus->point[destination].at;
	struct torus_point corner = torus->point[node];
	unsigned d = 0;

	while (d + 1 < TORUS_DIMENSIONS && from[d] == to[d])
		d++;
	corner.at[d] = to[d];

	unsigned usual = usual_direction(torus, d, from[d], to[d]);
	bool stop_short = torus->node_at[torus_cell(torus->radix, corner)] == NO_INDEX;

	for (unsigned other_way = 0; other_way < 2; other_way++) {
		unsigned direction = usual ^ other_way;
		uint32_t hops = hops_along(torus, direction, from[d], to[d]) - stop_short;

		if (!hops)
			return turn_early(torus, node, destination, direction);
		if (hops <= router->reach[node][direction])
			return direction;
	}
	return NO_DIRECTION;
}

static bool refuse_pair(const struct torus *torus, uint32_t node, uint32_t destination,
			GError **error)
{
	const uint32_t *from = torus->point[node].at, *to = torus->point[destination].at;
	const struct graph_switch *sw = &torus->net->graph->switches[torus->net->nodes[node].sw];

	return error_set(error,
			 "failures leave no safe path between switch \"%s\" " GUID_FORMAT
			 " at %u,%u,%u and the one at %u,%u,%u",
			 sw->name, sw->guid, from[0], from[1], from[2], to[0], to[1], to[2]);
}

static bool route_node(const struct router *router, uint32_t node, struct routes *routes,
		       GError **error)
{
	const struct net *net = router->torus->net;
	uint8_t ports[TORUS_DIRECTIONS][LFT_DROP] = { 0 }, *row = net_row(net, routes, node);
	unsigned cables[TORUS_DIRECTIONS + 1] = { 0 };

	FOR_CHANNELS(channel, net, node) {
		unsigned direction = router->torus->direction[channel];

		ports[direction][cables[direction]++] = net->channels[channel].port;
	}
	for (uint32_t destination = 0; destination < net->node_count; destination++) {
		if (destination == node)
			continue;

		const struct net_node *owner = &net->nodes[destination];
		unsigned direction = next_direction(router, node, destination);

		if (!cables[direction])
			return refuse_pair(router->torus, node, destination, error);
		for (uint32_t target = owner->first_target; target < owner->end_target; target++)
			for (unsigned i = 0; i < graph_lid_count(net_target(net, target)); i++)
				row[net_target(net, target)->lid + i] =
					ports[direction]
					     [(router->turn[target] + i) % cables[direction]];
	}
	return true;
}

/*
 * Some sets of failures leave paths that can deadlock, as does a lack of VLs. This engine's
 * promise is to refuse those, even under no_fallback.
 */
static bool refuse_loops(const struct engine_input *input, const struct torus *torus,
			 const struct routes *routes, GError **error)
{
	const uint32_t *radix = torus->radix;
	struct verdict verdict;

	if (input->net->node_count == radix[0] * radix[1] * radix[2] && routes->vls->count >= 4)
		return true;

	bool sound = verify_routes(routes, input->threads, &verdict);

	if (!sound)
		error_set(error, "too much has failed, or VLs are too few: %s", verdict.problem);
	verdict_clear(&verdict);
	return sound;
}

static bool route_torus(const struct engine_input *input, const struct torus *torus,
			struct routes *routes, GError **error)
{
	const struct net *net = input->net;
	unsigned vls = net->graph->isl_vls;
	struct router router = {
		.torus = torus,
		.reach = g_malloc0(sizeof(*router.reach) * net->node_count),
		.turn = g_new0(uint32_t, net->target_count + 1),
	};
	bool routed = true;

	measure_reach(&router);
	deal_turns(&router, input->settings->torus->port_order);
	for (uint32_t node = 0; routed && node < net->node_count; node++)
		routed = route_node(&router, node, routes, error);
	g_free(router.reach);
	g_free(router.turn);
	if (!routed)
		return false;
	if (vls < 8 || net->graph->end_vls < 2)
		g_ptr_array_add(
			input->warnings,
			g_strdup("torus-2QoS has one QoS level only: two need 8 VLs between "
				 "switches and 2 to adapters"));
	routes->vls = torus_vls_new(torus, vls);
	torus_tree(torus, routes);
	return refuse_loops(input, torus, routes, error);
}

bool torus_route(const struct engine_input *input, struct routes *routes, GError **error)
{
	const struct torus_config *config = input->settings->torus;
	struct torus torus;

	if (!config)
		return error_set(error, "it needs a torus_config file");
	if (!input->settings->qos)
		return error_set(error, "it needs QoS (-Q)");

	bool routed = torus_place(&torus, input->net, config, input->previous, error) &&
		      route_torus(input, &torus, routes, error);

	torus_clear(&torus);
	return routed;
}
