/* What each engine guarantees, on seeded fabrics and against the slow checker. */
#include "routing/engines/mesh.h"
#include "routing/rating.h"
#include "support/damage.h"
#include "support/engine_run.h"
#include "support/route_check.h"
#include "support/texts.h"
#include "topology/topology.h"

enum { SEEDS = 60 };

static bool has_aggregation_nodes(const struct graph *graph)
{
	for (uint32_t i = 0; i < graph->endpoint_count; i++)
		if (graph->endpoints[i].kind == ENDPOINT_AGGREGATION)
			return true;
	return false;
}

static void assert_reversible(const struct routes *routes)
{
	const struct graph *graph = routes->graph;

	for (uint32_t a = 0; a < graph->endpoint_count; a++)
		for (uint32_t b = 0; b < a; b++)
			assert_int_equal(routes_path_sl(routes, a, graph->endpoints[b].lid, 0),
					 routes_path_sl(routes, b, graph->endpoints[a].lid, 0));
}

enum promise { ROUTES = 1, SAFE = 2, SHORTEST = 4, SHORTEST_BETWEEN_HOSTS = 8 };

static const struct promises {
	const char *engine, *config;
	unsigned promises;
} engines[] = {
	{ "minhop", "", ROUTES | SHORTEST },
	{ "minhop", "port_shifting TRUE\nport_profile_switch_nodes TRUE", ROUTES | SHORTEST },
	{ "minhop", "scatter_ports 7", ROUTES | SHORTEST },
	{ "dor", "", ROUTES | SHORTEST },
	{ "sssp", "", ROUTES | SHORTEST },
	{ "updn", "", ROUTES | SAFE },
	{ "dnup", "", ROUTES | SAFE },
	{ "ftree", "", SAFE },
	{ "lash", "qos TRUE", ROUTES | SAFE | SHORTEST_BETWEEN_HOSTS },
	{ "lash", "qos TRUE\ndo_mesh_analysis TRUE\nlash_start_vl 1",
	  SAFE | SHORTEST_BETWEEN_HOSTS },
	{ "dfsssp", "qos TRUE", ROUTES | SAFE | SHORTEST_BETWEEN_HOSTS },
	{ "dfsssp", "", SAFE | SHORTEST_BETWEEN_HOSTS },
	{ "nue", "", ROUTES | SAFE },
	{ "nue", "qos TRUE\nnue_max_num_vls 3\nnue_include_switches TRUE", ROUTES | SAFE },
};

static const char *broken_promise(const struct routing_result *result, unsigned promises)
{
	if (!result->routes)
		return promises & ROUTES ? "gave up" : NULL;

	struct route_faults faults = route_check(result->routes);

	if (faults.unreachable || faults.forwarding_loop)
		return "loses packets";
	if (faults.credit_loop != result->credit_loop)
		return "the verifier and the slow check disagree";
	if (faults.credit_loop && promises & SAFE)
		return "has a credit loop";
	if (promises & SHORTEST_BETWEEN_HOSTS && !has_aggregation_nodes(result->routes->graph))
		promises |= SHORTEST;
	if (promises & SHORTEST && !routes_are_shortest(result->routes))
		return "takes a detour";
	assert_reversible(result->routes);
	return NULL;
}

TEST(every_engine_keeps_its_promises_on_random_fabrics)
{
	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		struct rng rng = { seed };
		struct graph *graph = random_graph(&rng);

		for (size_t i = 0; i < G_N_ELEMENTS(engines); i++) {
			g_autofree char *config =
				g_strdup_printf("routing_engine %s,no_fallback\n%s",
						engines[i].engine, engines[i].config);
			struct routing_result result;

			engine_run(graph, config, NULL, &result);

			const char *broken = broken_promise(&result, engines[i].promises);

			if (broken)
				fail_msg("seed %" PRIu64 ", %s: %s\n%s", seed, config, broken,
					 texts_join(result.notices));
			routing_result_clear(&result);
		}
		graph_unref(graph);
	}
}

static uint32_t switch_by_guid(const struct graph *graph, uint64_t guid)
{
	uint32_t sw = 0;

	while (graph->switches[sw].guid != guid)
		sw++;
	return sw;
}

TEST(the_order_of_discovery_changes_nothing)
{
	for (size_t i = 0; i < 4 * G_N_ELEMENTS(engines); i++) {
		const struct promises *engine = &engines[i % G_N_ELEMENTS(engines)];
		g_autofree char *config =
			g_strdup_printf("routing_engine %s\nallow_credit_loops TRUE\n%s",
					engine->engine, engine->config);
		struct rng rng = { 1000 + i };
		struct graph *graph = random_graph(&rng), *other = shuffled_graph(graph, &rng);
		struct routing_result a, b;

		engine_run(graph, config, NULL, &a);
		engine_run(other, config, NULL, &b);
		for (uint32_t sw = 0; sw < graph->switch_count; sw++)
			for (unsigned lid = 1; graph->switches[sw].present && lid <= graph->lid_top;
			     lid++)
				assert_int_equal(
					routes_port(a.routes, sw, lid),
					routes_port(b.routes,
						    switch_by_guid(other, graph->switches[sw].guid),
						    lid));
		routing_result_clear(&a);
		routing_result_clear(&b);
		graph_unref(graph);
		graph_unref(other);
	}
}

static void assert_outcome(const struct graph *graph, const char *config, const char *engine,
			   bool credit_loop, const char *notice)
{
	struct routing_result result;

	engine_run(graph, config, NULL, &result);

	g_autofree char *said = texts_join(credit_loop ? result.warnings : result.notices);

	assert_string_equal(result.routes ? result.routes->engine : "none", engine);
	assert_int_equal(result.credit_loop, credit_loop);
	assert_contains(said, notice);
	routing_result_clear(&result);
}

TEST(an_engine_that_fails_gives_way_and_says_why)
{
	struct graph *ring = shape_graph("torus 7 1 1 1", 0);

	assert_outcome(ring, "routing_engine minhop", "auto", false,
		       "a credit loop runs through 7 links");
	assert_outcome(ring, "routing_engine ftree,sssp,updn", "updn", false, "no fat tree");
	assert_outcome(ring, "routing_engine minhop,no_fallback", "minhop", true, "can deadlock");
	assert_outcome(ring, "routing_engine dor\nallow_credit_loops TRUE", "dor", true,
		       "can deadlock");
	assert_outcome(ring, "routing_engine lash,no_fallback", "none", false, "QoS (-Q) is off");
	assert_outcome(ring, "routing_engine lash\nqos TRUE\nlash_start_vl 7", "auto", false,
		       "more than the 8 VLs");
	assert_outcome(ring, "routing_engine lash\nqos TRUE\nlash_start_vl 8", "auto", false,
		       "no such VL");
	assert_outcome(ring, "routing_engine file", "auto", false, "needs lfts_file");
	assert_outcome(ring, "routing_engine torus-2QoS", "auto", false, "needs a torus_config");
	graph_unref(ring);
}

static struct rating rate(const char *shape, const char *engine, const char *config)
{
	struct graph *graph = shape_graph(shape, 0);
	struct routes *routes = engine_routes(graph, engine, config, NULL);
	struct rating rating;

	rating_measure(routes, 1, &rating);
	rating_clear(&rating);
	routes_unref(routes);
	graph_unref(graph);
	return rating;
}

TEST(ftree_leaves_shifts_free_of_contention_and_bears_damage)
{
	assert_int_equal(rate("fattree3 6", "ftree", "").worst_shift, 1);
	assert_true(rate("fattree3 6 --cut 5", "ftree", "").bandwidth >
		    rate("fattree3 6 --cut 5", "dor", "").bandwidth);
}

TEST(sssp_balances_whole_paths_better_than_minhop)
{
	assert_true(rate("fattree3 8 --cut 5", "sssp", "").max_link_load <
		    rate("fattree3 8 --cut 5", "minhop", "").max_link_load);
}

TEST(nue_gains_from_vls)
{
	struct rating one = rate("torus 5 5 1 1", "nue", "qos TRUE");
	struct rating all = rate("torus 5 5 1 1", "nue", "qos TRUE\nnue_max_num_vls 0");

	assert_true(all.mean_hops < one.mean_hops);
}

/* A mesh; `rng`, unless NULL, puts each cable in random ports. */
static struct graph *mesh_graph(unsigned width, unsigned height, bool wrap, struct rng *rng)
{
	struct topology *topology = topology_new();
	unsigned count = width * height;
	g_autofree unsigned *twist = g_new0(unsigned, count);

	for (unsigned i = 0; i < 2 * count; i++) {
		g_autofree char *name = g_strdup_printf("%c%u", i < count ? 'S' : 'H', i % count);

		topology_add_node(topology, i < count ? NODE_SWITCH : NODE_ADAPTER,
				  i < count ? 5 : 1, 0, name);
		twist[i % count] = rng ? rng_below(rng, 4) : 0;
	}
	for (unsigned i = 0; i < count; i++) {
		unsigned peers[] = { i - i % width + (i + 1) % width, (i + width) % count };

		topology_connect(topology, topology_port(topology, i, 5),
				 topology_port(topology, count + i, 1));
		for (unsigned d = 0; d < 2; d++)
			if (wrap || peers[d] > i)
				topology_connect(
					topology,
					topology_port(topology, i, 1 + (2 * d + twist[i]) % 4),
					topology_port(topology, peers[d],
						      1 + (2 * d + 1 + twist[peers[d]]) % 4));
	}

	struct graph *graph = topology_graph(topology, 0);

	topology_free(topology);
	return graph;
}

TEST(dor_is_safe_on_a_mesh_and_a_hypercube)
{
	struct graph *mesh = mesh_graph(4, 3, false, NULL);
	struct routes *routes = engine_routes(mesh, "dor", "", NULL);

	assert_path(routes, "H0", "H10", "S0 S1 S2 S6 S10");
	assert_path(routes, "H10", "H0", "S10 S9 S8 S4 S0");
	routes_unref(routes);
	graph_unref(mesh);
	assert_true(rate("torus 2 2 2 1", "dor", "").mean_hops < 2);
}

static unsigned lash_vls(const struct graph *graph, const char *config)
{
	struct routes *routes = engine_routes(graph, "lash", config, NULL);
	unsigned vls = routes->vls ? routes->vls->count : 1;

	routes_unref(routes);
	return vls;
}

TEST(mesh_analysis_sees_through_careless_cabling)
{
	for (unsigned wrap = 0; wrap < 2; wrap++) {
		struct graph *graph = mesh_graph(5, 5, wrap, &(struct rng){ 3 });
		unsigned analysed = lash_vls(graph, "qos TRUE\ndo_mesh_analysis TRUE");

		assert_true(analysed < lash_vls(graph, "qos TRUE"));
		assert_in_range(analysed, 1, wrap ? 4 : 1);
		graph_unref(graph);
	}
}

static unsigned count_dimensions(const char *shape)
{
	struct graph *graph = shape_graph(shape, 0);
	struct net *net = net_new(graph);
	unsigned count = 0;
	g_autofree uint8_t *dimensions = mesh_dimensions(net, &count);

	net_free(net);
	graph_unref(graph);
	return dimensions ? count : 0;
}

TEST(mesh_analysis_counts_dimensions)
{
	assert_int_equal(count_dimensions("torus 5 3 6 1"), 3);
	assert_int_equal(count_dimensions("torus 6 6 5 1 --cut 2"), 3);
	assert_int_equal(count_dimensions("torus 2 2 2 1"), 3);
	assert_int_equal(count_dimensions("fattree2 8"), 0);
	assert_int_equal(count_dimensions("random 40 4 1"), 0);
}

TEST(lash_starts_at_its_vl_for_every_port)
{
	struct graph *graph = shape_graph("torus 5 5 1 1", 0);
	struct routes *routes = engine_routes(graph, "lash", "qos TRUE\nlash_start_vl 2", NULL);
	const struct vl_plan *vls = routes->vls;
	unsigned used = 0;

	for (uint32_t source = 0; source < graph->endpoint_count; source++)
		for (unsigned lid = 1; lid <= graph->lid_top; lid++)
			used |= BIT(routes_path_sl(routes, source, lid, 0));
	assert_int_equal(used, vls->used_sls);
	assert_int_equal(used, BIT(vls->count) - BIT(2));
	assert_true(vls->count > 3);
	for (unsigned sl = 2; sl < vls->count; sl++)
		assert_int_equal(sl2vl_vl(vls->sl2vl(vls, graph, 0, 1, 2), sl), sl);
	routes_unref(routes);
	graph_unref(graph);
}

TEST(layered_engines_leave_the_sls_alone_on_a_fat_tree)
{
	struct graph *graph = shape_graph("fattree3 4", 1);
	struct routes *routes = engine_routes(graph, "dfsssp", "qos TRUE", NULL);

	assert_null(routes->vls);
	assert_int_equal(lash_vls(graph, "qos TRUE"), 1);
	routes_unref(routes);
	graph_unref(graph);
}

static unsigned count_moved_sls(const struct routes *before, const struct routes *after)
{
	const struct graph *graph = after->graph;
	unsigned moved = 0;

	for (uint32_t source = 0; source < graph->endpoint_count; source++) {
		uint32_t same = before->graph->endpoint_of_lid[graph->endpoints[source].lid];

		for (unsigned lid = 1; lid <= graph->lid_top; lid++)
			moved += routes_path_sl(after, source, lid, 0) !=
				 routes_path_sl(before, same, lid, 0);
	}
	return moved;
}

TEST(most_paths_keep_their_sl_through_a_cut_and_a_rebalance)
{
	struct graph *graph = shape_graph("dragonfly 4 2 1", 0);
	struct routing_settings *settings =
		engine_settings("routing_engine lash\nqos TRUE", NULL, NULL, NULL);
	struct routes *before = engine_routes(graph, "lash", "qos TRUE", NULL);
	struct routing_result after;
	struct damage damage;

	damage_init(&damage, graph);
	damage.cut[graph_port(graph, 5, 3) - graph->ports] = true;

	struct graph *cut = damage_graph(&damage);
	struct routes *afresh = engine_routes(cut, "lash", "qos TRUE", NULL);

	routing_run(
		&(struct routing_request){ cut, settings, before, .rebalance = true, .threads = 1 },
		&after);
	assert_routes_sound(after.routes);
	assert_in_range(count_moved_sls(before, after.routes), 0,
			count_moved_sls(before, afresh) / 2);
	routing_result_clear(&after);
	routes_unref(before);
	routes_unref(afresh);
	routing_settings_unref(settings);
	damage_clear(&damage);
	graph_unref(cut);
	graph_unref(graph);
}

TEST(dfsssp_takes_fewer_paths_when_vls_are_short)
{
	struct graph *graph = shape_graph("torus 6 6 1 4", 0);

	assert_outcome(graph, "routing_engine dfsssp\nqos TRUE", "dfsssp", false,
		       "too few VLs for its best paths");
	graph_unref(graph);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_engine_keeps_its_promises_on_random_fabrics),
		cmocka_unit_test(the_order_of_discovery_changes_nothing),
		cmocka_unit_test(an_engine_that_fails_gives_way_and_says_why),
		cmocka_unit_test(ftree_leaves_shifts_free_of_contention_and_bears_damage),
		cmocka_unit_test(sssp_balances_whole_paths_better_than_minhop),
		cmocka_unit_test(nue_gains_from_vls),
		cmocka_unit_test(dor_is_safe_on_a_mesh_and_a_hypercube),
		cmocka_unit_test(mesh_analysis_sees_through_careless_cabling),
		cmocka_unit_test(mesh_analysis_counts_dimensions),
		cmocka_unit_test(lash_starts_at_its_vl_for_every_port),
		cmocka_unit_test(layered_engines_leave_the_sls_alone_on_a_fat_tree),
		cmocka_unit_test(most_paths_keep_their_sl_through_a_cut_and_a_rebalance),
		cmocka_unit_test(dfsssp_takes_fewer_paths_when_vls_are_short),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
