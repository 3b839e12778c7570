/* lash, sssp and dfsssp: shortest paths, and for two of them lanes that break the credit loops. */
#include "routing/engines/balance.h"
#include "routing/engines/centre.h"
#include "routing/engines/engines.h"
#include "routing/engines/mesh.h"
#include "routing/layers.h"
#include "routing/spread.h"

static unsigned lanes_allowed(const struct engine_input *input)
{
	return input->settings->qos ? input->net->graph->trunk_lanes : 1;
}

static bool assign_lanes(const struct engine_input *input, unsigned first_lane, unsigned lane_limit,
			 struct routes *routes)
{
	struct layer_options options = {
		.first_lane = first_lane,
		.lane_limit = lane_limit,
		.spread = true,
		.previous = input->previous ? input->previous->lanes : NULL,
	};
	struct lane_plan *plan = layers_assign(input->net, routes, &options);

	if (!plan)
		return false;
	/* What is safe on one lane is safe on any, which leaves the SLs to the QoS policy. */
	if (plan->lanes == 1)
		plan->free(plan);
	else
		routes->lanes = plan;
	return true;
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
	struct balance balance = { BALANCE_EACH_SWITCH, .dimension = dimension };

	centre_tree(input->net, false, routes);
	/* Spreading the paths costs nothing on a tree. Elsewhere a fixed order saves lanes. */
	if (!dimension) {
		balance_ports(input, input->hints, &balance, routes);
		if (assign_lanes(input, first_lane, first_lane + 1, routes))
			return true;
	}
	balance.choice = BALANCE_FIRST_IN_ORDER;
	balance_ports(input, input->hints, &balance, routes);
	return assign_lanes(input, first_lane, lanes, routes) || lack_lanes(input, error);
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
	sssp_route(input, routes, error);
	centre_tree(input->net, false, routes);
	return assign_lanes(input, 0, lanes_allowed(input), routes) || lack_lanes(input, error);
}
