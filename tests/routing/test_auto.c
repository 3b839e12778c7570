/* The default engine: sound on any fabric, well balanced on the usual ones, and repeatable. */
#include "routing/rating.h"
#include "routing/routing.h"
#include "support/check.h"
#include "support/damage.h"
#include "support/route_check.h"
#include "topology/topology.h"

static struct routing_result route(const struct graph *graph, bool vls, unsigned threads)
{
	struct routing_settings *settings = routing_settings_new(NULL, NULL, NULL);
	struct routing_result result;

	settings->qos = true;
	settings->auto_max_vls = vls ? 8 : settings->auto_max_vls;
	routing_run(&(struct routing_request){ graph, settings, .threads = threads }, &result);
	routing_settings_unref(settings);
	assert_non_null(result.routes);
	assert_int_equal(result.notices->len, 0);
	return result;
}

/* Takes over the graph. */
static struct rating rate(struct graph *graph, bool vls)
{
	struct routing_result result = route(graph, vls, 1);
	struct rating rating;

	rating_measure(result.routes, 1, &rating);
	assert_null(rating.verdict.problem);
	routing_result_clear(&result);
	graph_unref(graph);
	return rating;
}

static struct graph *graph_of(struct topology *topology)
{
	struct graph *graph = topology_graph(topology, 0);

	topology_free(topology);
	return graph;
}

static void assert_same_tables(const struct routes *a, const struct routes *b)
{
	const struct graph *graph = a->graph;

	for (uint32_t sw = 0; sw < graph->switch_count; sw++) {
		if (!a->graph->switches[sw].present)
			continue;

		unsigned lid = graph->endpoints[graph_port(graph, sw, 0)->endpoint].lid;
		uint32_t twin = b->graph->endpoints[b->graph->endpoint_of_lid[lid]].sw;

		assert_memory_equal(a->lfts.rows[sw]->ports, b->lfts.rows[twin]->ports,
				    graph->lid_top + 1);
		assert_int_equal(a->tree_ports[sw], b->tree_ports[twin]);
	}
}

TEST(any_fabric_is_routed_soundly_however_it_was_discovered)
{
	for (unsigned seed = 0; seed < 100; seed++) {
		struct rng rng = { seed };
		struct graph *graph = random_graph(&rng), *shuffled = shuffled_graph(graph, &rng);
		struct routing_result one = route(graph, seed % 4 == 0, 1);
		struct routing_result other = route(shuffled, seed % 4 == 0, 1);

		assert_routes_sound(one.routes);
		assert_true(seed % 4 == 0 || !one.routes->vls);
		assert_same_tables(one.routes, other.routes);
		routing_result_clear(&one);
		routing_result_clear(&other);
		graph_unref(graph);
		graph_unref(shuffled);
	}
}

TEST(threads_change_nothing)
{
	struct graph *graph = shape_graph("fattree3 16", 2);
	struct routing_result one = route(graph, false, 1), other = route(graph, false, 3);

	assert_same_tables(one.routes, other.routes);
	routing_result_clear(&one);
	routing_result_clear(&other);
	graph_unref(graph);
}

TEST(adapters_back_to_back_need_no_routes)
{
	struct topology *topology = topology_new();
	uint32_t a = topology_add_node(topology, NODE_ADAPTER, 1, 0, "a");
	uint32_t b = topology_add_node(topology, NODE_ADAPTER, 1, 0, "b");

	topology_connect(topology, topology_port(topology, a, 1), topology_port(topology, b, 1));
	assert_int_equal(rate(graph_of(topology), false).unreachable_pairs, 0);
}

/* Leaves with four hosts, and `cables` to each spine, in an order that differs from leaf to leaf.
 */
static struct topology *two_levels(unsigned leaves, unsigned spines, unsigned cables)
{
	struct topology *topology = topology_new();

	for (unsigned i = 0; i < leaves + spines; i++)
		topology_add_node(topology, NODE_SWITCH, 16, rng_mix(i + 1),
				  i < leaves ? "leaf" : "spine");
	for (unsigned leaf = 0; leaf < leaves; leaf++) {
		for (unsigned i = 0; i < 4; i++) {
			uint32_t host = topology_add_node(topology, NODE_ADAPTER, 1, 0, "host");

			topology_connect(topology, topology_port(topology, leaf, 1 + i),
					 topology_port(topology, host, 1));
		}
		for (unsigned i = 0; i < spines * cables; i++)
			topology_connect(
				topology,
				topology_port(topology, leaf, 5 + (i + leaf) % (spines * cables)),
				topology_port(topology, leaves + i / cables,
					      1 + leaf * cables + i % cables));
	}
	return topology;
}

TEST(shift_traffic_meets_no_contention_on_a_whole_fat_tree)
{
	assert_int_equal(rate(shape_graph("fattree2 8", 0), false).worst_shift, 1);
	assert_int_equal(rate(shape_graph("fattree3 6", 0), false).worst_shift, 1);
	assert_int_equal(rate(shape_graph("fattree3 8 3", 1), false).worst_shift, 1);
	assert_int_equal(rate(graph_of(two_levels(5, 2, 2)), false).worst_shift, 1);
}

/* Each floor is what the best of OpenSM's deadlock-free engines reaches on one VL. */
TEST(bandwidth_is_no_less_than_that_of_opensm)
{
	assert_true(rate(shape_graph("fattree3 16 --cut 10", 0), false).bandwidth > 0.422);
	assert_true(rate(shape_graph("random 128 8 8", 0), false).bandwidth > 0.230);
}

TEST(qos_alone_makes_no_route_depend_on_the_sl)
{
	struct graph *graph = shape_graph("dragonfly 4 2 2", 0);
	struct routing_result result = route(graph, false, 1);

	assert_null(result.routes->vls);
	assert_false(route_check_tables(graph, &result.routes->lfts, result.routes).credit_loop);
	routing_result_clear(&result);
	graph_unref(graph);
}

TEST(spare_vls_buy_bandwidth_off_fat_trees)
{
	double one = rate(shape_graph("torus 6 6 1 2", 0), false).bandwidth;

	assert_true(rate(shape_graph("torus 6 6 1 2", 0), true).bandwidth > 1.1 * one);
}

static unsigned host_lids_by(const struct routes *routes, uint32_t sw, unsigned port)
{
	unsigned count = 0;

	for (unsigned lid = 1; lid <= routes->graph->lid_top; lid++)
		count += routes->graph->endpoints[routes->graph->endpoint_of_lid[lid]].kind ==
				 ENDPOINT_HOST &&
			 routes_port(routes, sw, lid) == port;
	return count;
}

TEST(a_narrow_cable_gets_less_traffic)
{
	struct topology *topology = two_levels(8, 2, 1);
	struct topology_port *narrow = &topology->ports[topology_port(topology, 0, 5)];

	narrow->width = topology->ports[narrow->peer].width = WIDTH_1X;

	struct graph *graph = graph_of(topology);
	struct routing_result result = route(graph, false, 1);

	assert_true(2 * host_lids_by(result.routes, 0, 5) < host_lids_by(result.routes, 0, 6));
	routing_result_clear(&result);
	graph_unref(graph);
}

static void assert_lids_part_at_once(const char *shape)
{
	struct graph *graph = shape_graph(shape, 1);
	struct routing_result result = route(graph, false, 1);

	for (const struct graph_endpoint *from = graph->endpoints;
	     from < graph->endpoints + graph->endpoint_count; from++)
		for (const struct graph_endpoint *to = graph->endpoints;
		     to < graph->endpoints + graph->endpoint_count; to++)
			if (from->lmc && to->lmc && from->sw != to->sw)
				assert_int_not_equal(
					routes_port(result.routes, from->sw, to->lid),
					routes_port(result.routes, from->sw, to->lid + 1));
	routing_result_clear(&result);
	graph_unref(graph);
}

TEST(the_lids_of_one_port_take_different_paths)
{
	assert_lids_part_at_once("fattree3 6");
	assert_lids_part_at_once("fattree2 12 --cut 5");
}

TEST(aggregation_nodes_are_reached_but_are_no_hosts)
{
	struct topology *topology = two_levels(4, 4, 1);

	for (uint32_t sw = 0; sw < 8; sw++) {
		uint32_t node = topology_add_node(topology, NODE_ADAPTER, 1, 0, "Aggregation Node");

		topology_connect(topology, topology_port(topology, sw, 16),
				 topology_port(topology, node, 1));
	}

	struct rating rating = rate(graph_of(topology), false);

	assert_int_equal(rating.hosts, 16);
	assert_int_equal(rating.worst_shift, 1);
}

TEST(a_cable_between_two_leaves_is_named)
{
	struct topology *topology = two_levels(4, 4, 1);

	topology_connect(topology, topology_port(topology, 0, 15), topology_port(topology, 1, 16));

	struct graph *graph = graph_of(topology);
	struct routing_result result = route(graph, false, 1);

	assert_routes_sound(result.routes);
	assert_int_equal(result.warnings->len, 1);
	assert_non_null(strstr(result.warnings->pdata[0], "port 15"));
	assert_non_null(strstr(result.warnings->pdata[0], "port 16"));
	assert_non_null(strstr(result.warnings->pdata[0], "joins two leaves"));
	routing_result_clear(&result);
	graph_unref(graph);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_fabric_is_routed_soundly_however_it_was_discovered),
		cmocka_unit_test(threads_change_nothing),
		cmocka_unit_test(adapters_back_to_back_need_no_routes),
		cmocka_unit_test(shift_traffic_meets_no_contention_on_a_whole_fat_tree),
		cmocka_unit_test(bandwidth_is_no_less_than_that_of_opensm),
		cmocka_unit_test(qos_alone_makes_no_route_depend_on_the_sl),
		cmocka_unit_test(spare_vls_buy_bandwidth_off_fat_trees),
		cmocka_unit_test(a_narrow_cable_gets_less_traffic),
		cmocka_unit_test(the_lids_of_one_port_take_different_paths),
		cmocka_unit_test(aggregation_nodes_are_reached_but_are_no_hosts),
		cmocka_unit_test(a_cable_between_two_leaves_is_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
