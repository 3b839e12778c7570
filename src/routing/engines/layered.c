/* lash, sssp and dfsssp: shortest paths, and for two of them lanes that break the credit loops. */
#include "routing/auto/levels.h"
#include "routing/engines/balance.h"
#include "routing/engines/engines.h"
#include "routing/engines/mesh.h"
#include "routing/layers.h"
#include "routing/spread.h"
#include "routing/tree.h"

static unsigned lanes_allowed(const struct engine_input *input)
{
	return input->settings->qos ? input->net->graph->trunk_lanes : 1;
}

/* What lash and dfsssp work with while they try one set of paths after another. */
struct attempt {
	const struct engine_input *input;
	struct routes *routes;
	struct levels *levels;
	const uint32_t *rank; /* the turn rule for the paths; NULL for none */
	unsigned first_lane;
};

/*
 * A fat tree with aggregation nodes has adapters on every spine, and the shortest paths between
 * those would use up the lanes. Up-then-down routes need none, and are as short between leaves.
 */
static struct attempt begin(const struct engine_input *input, struct routes *routes,
			    unsigned first_lane)
{
	const struct net *net = input->net;
	struct attempt attempt = { input, routes, levels_find(net, input->hints),
				   .first_lane = first_lane };

	for (uint32_t node = 0; node < net->node_count; node++)
		if (attempt.levels->is_tree && net->nodes[node].adapters > net->nodes[node].hosts)
			attempt.rank = attempt.levels->rank;
	tree_from_order(net, attempt.levels->rank, routes);
	return attempt;
}

static bool assign_lanes(const struct attempt *attempt, unsigned lane_limit)
{
	const struct engine_input *input = attempt->input;
	struct layer_options options = {
		.first_lane = attempt->first_lane,
		.lane_limit = lane_limit,
		.spread = true,
		.previous = input->previous ? input->previous->lanes : NULL,
		.rank = attempt->levels->is_tree ? attempt->levels->rank : NULL,
	};
	struct lane_plan *plan = layers_assign(input->net, attempt->routes, &options);

	if (!plan)
		return false;
	/* What is safe on one lane is safe on any, which leaves the SLs to the QoS policy. */
	if (plan->lanes == 1)
		plan->free(plan);
	else
		attempt->routes->lanes = plan;
	return true;
}

static bool try_balance(const struct attempt *attempt, enum balance_choice choice,
			const uint8_t *dimension, unsigned lane_limit)
{
	struct balance balance = { choice, attempt->rank, dimension };

	balance_ports(attempt->input, attempt->input->hints, &balance, attempt->routes);
	return assign_lanes(attempt, lane_limit);
}

static bool lack_lanes(const struct engine_input *input, GError **error)
{
	if (!input->settings->qos)
		return error_set(error, "its paths need more than one lane, and QoS (-Q) is off");
	return error_set(error, "its paths need more than the %u lanes that the switches run",
			 lanes_allowed(input));
}

static uint8_t *analyse_mesh(const struct engine_input *input)
{
	unsigned count;
	uint8_t *dimension = mesh_dimensions(input->net, &count);

	g_ptr_array_add(input->notices,
			dimension ? g_strdup_printf("lash found a mesh of %u dimensions", count)
				  : g_strdup("lash found no mesh"));
	return dimension;
}

bool lash_route(const struct engine_input *input, struct routes *routes, GError **error)
{
	unsigned first_lane = input->settings->lash_start_lane, lanes = lanes_allowed(input);

	if (first_lane >= lanes)
		return error_set(error, "lash_start_vl is %u, but %s", first_lane,
				 input->settings->qos ? "the switches run no such lane"
						      : "QoS (-Q) is off");

	g_autofree uint8_t *dimension = input->settings->mesh_analysis ? analyse_mesh(input) : NULL;
	struct attempt attempt = begin(input, routes, first_lane);
	/* Spreading the paths costs few lanes on a tree. Elsewhere a fixed order saves many. */
	bool fits = (attempt.levels->is_tree && !dimension &&
		     try_balance(&attempt, BALANCE_EACH_SWITCH, NULL, lanes)) ||
		    try_balance(&attempt, BALANCE_FIRST_IN_ORDER, dimension, lanes);

	levels_free(attempt.levels);
	return fits || lack_lanes(input, error);
}

bool sssp_route(const struct engine_input *input, struct routes *routes,
		G_GNUC_UNUSED GError **error)
{
	struct spread_options options = { .hints = input->hints, .passes = 2 };

	spread_by_load(input->net, &options, routes);
	return true;
}

bool dfsssp_route(const struct engine_input *input, struct routes *routes, GError **error)
{
	struct attempt attempt = begin(input, routes, 0);
	struct spread_options options = { attempt.rank, input->hints, .passes = 2 };
	unsigned lanes = lanes_allowed(input);

	spread_by_load(input->net, &options, routes);

	bool fits = assign_lanes(&attempt, lanes);

	/* Fewer distinct paths make fewer turns. */
	if (!fits && (fits = try_balance(&attempt, BALANCE_EACH_SWITCH, NULL, lanes) ||
			     try_balance(&attempt, BALANCE_FIRST_IN_ORDER, NULL, lanes)))
		g_ptr_array_add(input->notices,
				g_strdup("dfsssp has too few lanes for its best paths, and takes "
					 "one path between each two switches"));
	levels_free(attempt.levels);
	return fits || lack_lanes(input, error);
}
