#include "routing/auto/auto.h"

#include "routing/auto/modulo.h"
#include "routing/lineage.h"
#include "routing/spread.h"
#include "routing/tree.h"

static void finish(const struct engine_input *input, const struct levels *levels,
		   const uint32_t *rank, struct routes *routes)
{
	tree_from_order(input->net, rank, routes);
	levels_order_hosts(levels, routes);
	routes->lineage = lineage_start(input->net, routes, input->settings, rank);
}

bool fat_tree_route(const struct engine_input *input, struct routes *routes, GError **error)
{
	struct levels *levels = levels_find(input->net, input->settings);
	bool is_tree = levels->is_tree;

	if (is_tree) {
		modulo_route(levels, levels->rank, input->threads, routes);
		finish(input, levels, levels->rank, routes);
	}
	levels_free(levels);
	return is_tree ||
	       error_set(error, "the fabric is no fat tree: many cables join two leaves");
}

static bool route(const struct engine_input *input, struct routes *routes,
		  GError **error G_GNUC_UNUSED)
{
	struct levels *levels = levels_find(input->net, input->settings);
	struct spread_options options = { levels->rank, &levels->hints, levels->hosts, 2 };

	modulo_route(levels, levels->rank, input->threads, routes);
	if (!levels->is_tree)
		spread_by_load(input->net, &options, routes);
	finish(input, levels, levels->rank, routes);
	levels_free(levels);
	return true;
}

const struct engine engine_auto = { .name = "auto", .route = route };
