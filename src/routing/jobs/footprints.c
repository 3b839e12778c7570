#include "routing/jobs/footprints.h"

struct footprints *footprints_new(const struct net *net, const struct lft_set *tables,
				  const GPtrArray *jobs)
{
	struct footprints *footprints =
		g_atomic_rc_box_alloc0(sizeof(*footprints) + jobs->len * sizeof(struct footprint));

	footprints->graph = graph_ref(net->graph);
	footprints->tables = lft_set_share(tables, tables->count);
	footprints->jobs = g_ptr_array_ref((GPtrArray *)jobs);
	return footprints;
}

struct footprints *footprints_share(const struct footprints *footprints, const struct net *net)
{
	return footprints && footprints->graph == net->graph
		       ? g_atomic_rc_box_acquire((struct footprints *)footprints)
		       : NULL;
}

static void clear(void *data)
{
	struct footprints *footprints = data;

	for (unsigned i = 0; i < footprints->jobs->len; i++) {
		g_array_unref(footprints->of[i].channels);
		g_free(footprints->of[i].flows);
	}
	g_ptr_array_unref(footprints->jobs);
	lft_set_clear(&footprints->tables);
	graph_unref(footprints->graph);
}

void footprints_unref(struct footprints *footprints)
{
	if (footprints)
		g_atomic_rc_box_release_full(footprints, clear);
}

const struct footprint *footprints_find(const struct footprints *footprints,
					const struct job_traffic *traffic)
{
	unsigned index;

	return g_ptr_array_find(footprints->jobs, traffic, &index) ? &footprints->of[index] : NULL;
}
