#include "routing/routes.h"

struct lft_row *lft_row_new(uint32_t blocks)
{
	return lft_row_copy(NULL, blocks);
}

struct lft_row *lft_row_copy(const struct lft_row *row, uint32_t blocks)
{
	size_t size = (size_t)blocks * LFT_BLOCK_LIDS;
	size_t kept = row ? (size_t)MIN(row->blocks, blocks) * LFT_BLOCK_LIDS : 0;
	struct lft_row *copy = g_atomic_rc_box_alloc(sizeof(*copy) + size);

	copy->blocks = blocks;
	if (kept)
		memcpy(copy->ports, row->ports, kept);
	memset(copy->ports + kept, LFT_DROP, size - kept);
	return copy;
}

struct lft_row *lft_row_ref(const struct lft_row *row)
{
	return row ? g_atomic_rc_box_acquire((struct lft_row *)row) : NULL;
}

void lft_row_unref(struct lft_row *row)
{
	if (row)
		g_atomic_rc_box_release(row);
}

struct lft_set lft_set_new(uint32_t count)
{
	return (struct lft_set){ g_new0(struct lft_row *, count), count };
}

struct lft_set lft_set_share(const struct lft_set *set, uint32_t count)
{
	struct lft_set copy = lft_set_new(count);

	for (uint32_t sw = 0; sw < count; sw++)
		copy.rows[sw] = lft_row_ref(lft_set_row(set, sw));
	return copy;
}

void lft_set_clear(struct lft_set *set)
{
	for (uint32_t i = 0; i < set->count; i++)
		lft_row_unref(set->rows[i]);
	g_free(set->rows);
	*set = (struct lft_set){ 0 };
}

struct routes *routes_new(const struct graph *graph)
{
	struct routes *routes = g_atomic_rc_box_new0(struct routes);

	routes->graph = graph_ref(graph);
	routes->lfts = lft_set_new(graph->switch_count);
	return routes;
}

struct routes *routes_ref(const struct routes *routes)
{
	return routes ? g_atomic_rc_box_acquire((struct routes *)routes) : NULL;
}

static void routes_clear(void *data)
{
	struct routes *routes = data;

	if (routes->vls)
		routes->vls->free(routes->vls);
	if (routes->repair_base)
		routes->free_repair_base(routes->repair_base);
	lft_set_clear(&routes->lfts);
	g_free(routes->tree_ports);
	g_free(routes->host_order);
	g_free(routes->roots);
	graph_unref(routes->graph);
}

void routes_unref(struct routes *routes)
{
	if (routes)
		g_atomic_rc_box_release_full(routes, routes_clear);
}

uint8_t vl_plan_sl(const struct vl_plan *plan, const struct graph *graph, uint32_t source,
		   uint16_t lid, uint8_t wanted_sl)
{
	uint32_t target = graph_endpoint_of_lid(graph, lid);

	return plan->path_sl(plan, source == NO_INDEX ? NO_INDEX : graph->endpoints[source].sw,
			     target == NO_INDEX ? NO_INDEX : graph->endpoints[target].sw,
			     wanted_sl);
}
