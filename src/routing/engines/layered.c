/* lash, sssp and dfsssp: shortest paths, and for two of them VLs that break the credit loops. */
#include "routing/auto/levels.h"
#include "routing/engine.h"
#include "routing/engines/balance.h"
#include "routing/engines/mesh.h"
#include "routing/layers.h"
#include "routing/spread.h"
#include "routing/tree.h"

static unsigned vls_allowed(const struct engine_input *input)
{
	return input->settings->qos ? input->net->graph->isl_vls : 1;
}

/* What lash and dfsssp work with while they try one set of paths after another. */
struct attempt {
	const struct engine_input *input;
	struct routes *routes;
	const struct levels *levels;
	const uint32_t *rank; /* the turn rule for the paths; NULL for none */
	unsigned first_vl;
};

/*
 * A fat tree with aggregation nodes has adapters on every spine, and the shortest paths between
 * those would use up the VLs. Up-then-down routes need none, and are as short between leaves.
 */
static struct attempt begin(const struct engine_input *input, struct routes *routes,
			    unsigned first_vl)
{
	const struct net *net = input->net;
	struct attempt attempt = { input, routes, input->levels, .first_vl = first_vl };

	for (uint32_t node = 0; node < net->node_count; node++)
		if (attempt.levels->is_tree && net->nodes[node].adapters > net->nodes[node].hosts)
			attempt.rank = attempt.levels->rank;
	tree_from_order(net, attempt.levels->rank, routes);
	return attempt;
}

static bool assign_vls(const struct attempt *attempt, unsigned vl_limit)
{
	const struct engine_input *input = attempt->input;
	struct layer_options options = {
		.first_vl = attempt->first_vl,
		.vl_limit = vl_limit,
		.spread = true,
		.previous = input->previous ? input->previous->vls : NULL,
		.rank = attempt->levels->is_tree ? attempt->levels->rank : NULL,
	};
	struct vl_plan *plan = layers_assign(input->net, attempt->routes, &options);

	if (!plan)
		return false;
	/* What is safe on one VL is safe on any, which leaves the SLs to the QoS policy. */
	if (plan->count == 1)
		plan->free(plan);
	else
		attempt->routes->vls = plan;
	return true;
}

static bool try_balance(const struct attempt *attempt, enum balance_choice choice,
			const uint8_t *dimension, unsigned vl_limit)
{
	struct balance balance = { choice, attempt->rank, dimension };

	balance_ports(attempt->input, attempt->input->hints, &balance, attempt->routes);
	return assign_vls(attempt, vl_limit);
}

static bool lack_vls(const struct engine_input *input, GError **error)
{
	if (!input->settings->qos)
		return error_set(error, "its paths need more than one VL, and QoS (-Q) is off");
	return error_set(error, "its paths need more than the %u VLs that the switches run",
			 vls_allowed(input));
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
	unsigned first_vl = input->settings->lash_start_vl, vls = vls_allowed(input);

	if (first_vl >= vls)
		return error_set(error, "lash_start_vl is %u, but %s", first_vl,
				 input->settings->qos ? "the switches run no such VL"
						      : "QoS (-Q) is off");

	g_autofree uint8_t *dimension = input->settings->mesh_analysis ? analyse_mesh(input) : NULL;
	struct attempt attempt = begin(input, routes, first_vl);
	/* Spreading the paths costs few VLs on a tree. Elsewhere a fixed order saves many. */
	bool fits = (attempt.levels->is_tree && !dimension &&
		     try_balance(&attempt, BALANCE_EACH_SWITCH, NULL, vls)) ||
		    try_balance(&attempt, BALANCE_FIRST_IN_ORDER, dimension, vls);

	return fits || lack_vls(input, error);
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
	unsigned vls = vls_allowed(input);

	spread_by_load(input->net, &options, routes);

	bool fits = assign_vls(&attempt, vls);

	/* Fewer distinct paths make fewer turns. */
	if (!fits && (fits = try_balance(&attempt, BALANCE_EACH_SWITCH, NULL, vls) ||
			     try_balance(&attempt, BALANCE_FIRST_IN_ORDER, NULL, vls)))
		g_ptr_array_add(input->notices,
				g_strdup("dfsssp has too few VLs for its best paths, and takes "
					 "one path between each two switches"));
	return fits || lack_vls(input, error);
}
