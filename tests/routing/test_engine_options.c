/*
 * What each routing file and option does. In "fattree2 4" the leaves S0 to S3 hold two hosts each,
 * and their ports 3 and 4 lead to the spines S4 and S5.
 */
#include "routing/dumps/dump.h"
#include "support/damage.h"
#include "support/engine_run.h"
#include "support/route_check.h"
#include "support/texts.h"
#include "topology/topology.h"

#include <stdlib.h>

#define S0 "0x0002c90200000010"
#define S1 "0x0002c90200000020"
#define S2 "0x0002c90200000030"
#define S3 "0x0002c90200000040"
#define S4 "0x0002c90200000050"
#define S5 "0x0002c90200000060"
#define H2 "0x0002c90300000031"
#define H3 "0x0002c90300000041"
#define H4 "0x0002c90300000051"
#define H6 "0x0002c90300000071"

/* The ports by which S0 sends to each host from H2 on, as digits. */
static char *uplinks(const struct graph *graph, const char *engine, const char *config,
		     const struct keyed_file *files)
{
	struct routes *routes = engine_routes(graph, engine, config, files);
	GString *digits = g_string_new(NULL);

	for (unsigned host = 2; host < 8; host++) {
		g_autofree char *name = g_strdup_printf("H%u", host);
		const struct graph_endpoint *endpoint = named_endpoint(graph, name);

		for (unsigned i = 0; i < graph_lid_count(endpoint); i++)
			g_string_append_c(digits,
					  '0' + routes_port(routes, named_switch(graph, "S0"),
							    endpoint->lid + i));
	}
	routes_unref(routes);
	return g_string_free(digits, FALSE);
}

static char *tree_uplinks(const char *engine, const char *config, const struct keyed_file *files)
{
	struct graph *graph = shape_graph("fattree2 4", 0);
	char *digits = uplinks(graph, engine, config, files);

	graph_unref(graph);
	return digits;
}

#define assert_uplinks(expected, ...)                                \
	do {                                                         \
		g_autofree char *digits = tree_uplinks(__VA_ARGS__); \
		assert_string_equal(digits, expected);               \
	} while (0)

TEST(minhop_takes_turns_among_equal_ports)
{
	assert_uplinks("343434", "minhop", "", NULL);
	assert_uplinks("344334", "minhop", "port_shifting TRUE", NULL);
	assert_uplinks("434343", "minhop", "", FILES({ "port_search_ordering_file", S0 " 4" }));
	assert_uplinks("444444", "dor", "", FILES({ "port_search_ordering_file", S0 " 4 3" }));
}

TEST(the_order_file_routes_its_ports_first)
{
	assert_uplinks("334434", "minhop", "", FILES({ "guid_routing_order_file", H3 "\n" H4 }));
}

TEST(ignored_ports_do_not_count_as_load)
{
	assert_uplinks("334343", "minhop", "", FILES({ "port_prof_ignore_file", H2 }));
	assert_uplinks("344444", "minhop", "", FILES({ "port_prof_ignore_file", S0 " 4" }));
}

TEST(switch_lids_count_as_load_only_if_asked)
{
	const struct keyed_file *switch_first = FILES({ "guid_routing_order_file", S1 });

	assert_uplinks("343434", "minhop", "", switch_first);
	assert_uplinks("434343", "minhop", "port_profile_switch_nodes TRUE", switch_first);
}

TEST(hop_weights_steer_paths_one_way)
{
	struct graph *graph = shape_graph("fattree2 4", 0);
	struct routes *routes =
		engine_routes(graph, "minhop", "", FILES({ "hop_weights_file", S4 " 2 2" }));

	assert_path(routes, "H0", "H2", "S0 S5 S1");
	assert_path(routes, "H0", "H3", "S0 S5 S1");
	assert_path(routes, "H2", "H0", "S1 S4 S0");
	routes_unref(routes);
	graph_unref(graph);
}

TEST(scatter_follows_its_seed_and_stays_balanced)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (unsigned seed = 1; seed <= 8; seed++) {
		g_autofree char *config = g_strdup_printf(
			"scatter_ports %u\nguid_routing_order_no_scatter TRUE", seed);
		const struct keyed_file *order = FILES({ "guid_routing_order_file", H2 });
		char *first = tree_uplinks("updn", config, order);

		assert_uplinks(first, "updn", config, order);
		assert_true(g_str_has_prefix(first, "34") && first[2] != first[3] &&
			    first[4] != first[5]);
		g_hash_table_add(seen, first);
	}
	assert_true(g_hash_table_size(seen) > 2);
}

TEST(io_nodes_are_spread_among_themselves)
{
	static const char *const engines[] = { "minhop", "sssp", "dfsssp", "ftree", "auto" };

	for (size_t i = 0; i < G_N_ELEMENTS(engines); i++) {
		g_autofree char *io =
			tree_uplinks(engines[i], "", FILES({ "io_guid_file", H2 "\n" H4 }));
		g_autofree char *compute =
			tree_uplinks(engines[i], "", FILES({ "cn_guid_file", H2 "\n" H4 }));

		if (io[0] == io[2] || compute[0] == compute[2])
			fail_msg("%s: %s and %s", engines[i], io, compute);
	}
}

TEST(the_lids_of_one_port_take_different_spines)
{
	static const char *const engines[] = { "minhop", "updn",   "dnup", "ftree",
					       "sssp",	 "dfsssp", "nue" };
	struct graph *graph = shape_graph("fattree2 4", 1);

	for (size_t i = 0; i < G_N_ELEMENTS(engines); i++) {
		g_autofree char *digits =
			uplinks(graph, engines[i], "", FILES({ "port_prof_ignore_file", H3 }));

		for (const char *pair = digits; *pair; pair += 2)
			assert_int_not_equal(pair[0], pair[1]);
	}
	graph_unref(graph);
}

static char *dump_text(const struct routes *routes,
		       void (*write)(FILE *out, const struct dump_input *input))
{
	char *text;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	write(out, &(struct dump_input){ routes });
	fclose(out);
	return text;
}

static void assert_roots(const struct graph *graph, const struct keyed_file *files,
			 const char *expected)
{
	struct routes *routes = engine_routes(graph, "updn", "", files);
	g_autofree char *roots = dump_text(routes, dump_roots);

	assert_string_equal(roots, expected);
	routes_unref(routes);
}

TEST(updn_finds_its_roots_or_is_told)
{
	struct graph *graph = shape_graph("fattree2 4", 0);
	struct routing_result result;

	assert_roots(graph, NULL, S4 "\n" S5 "\n");
	assert_roots(graph, FILES({ "root_guid_file", S5 }), S5 "\n");
	assert_roots(graph, FILES({ "root_guid_file", H6 }), S3 "\n");
	assert_uplinks("444444", "updn", "", FILES({ "root_guid_file", S5 }));

	engine_run(graph, "routing_engine updn", FILES({ "root_guid_file", "0x99" }), &result);
	assert_string_equal(result.notices->pdata[0],
			    "root_guid_file names nothing in this fabric");
	routing_result_clear(&result);
	graph_unref(graph);
}

/* In a ring of five under S0, S2 and S3 are on one level, and the lower ID is the upper one. */
TEST(ids_decide_which_way_is_up_within_a_level)
{
	struct graph *ring = shape_graph("torus 5 1 1 1", 0);
	struct routes *plain = engine_routes(ring, "updn", "", FILES({ "root_guid_file", S0 }));
	struct routes *swapped = engine_routes(
		ring, "updn", "",
		FILES({ "root_guid_file", S0 }, { "ids_guid_file", S2 " 2\n" S3 " 1" }));

	assert_path(plain, "H1", "H3", "S1 S2 S3");
	assert_path(plain, "H2", "H4", "S2 S1 S0 S4");
	assert_path(swapped, "H1", "H3", "S1 S0 S4 S3");
	assert_path(swapped, "H2", "H4", "S2 S3 S4");
	routes_unref(plain);
	routes_unref(swapped);
	graph_unref(ring);
}

/* What connect_roots and max_reverse_hops ask for holds with or without them. */
TEST(roots_and_nodes_on_them_reach_each_other_without_a_credit_loop)
{
	static const char *const engines[] = { "updn", "dnup", "ftree" };
	struct topology *topology = topology_generate("fattree2 8 --spare 1", NULL);

	for (unsigned spine = 8; spine < 12; spine++) {
		uint32_t storage = topology_add_node(topology, NODE_ADAPTER, 1, 0, "storage");

		topology_connect(topology, topology_port(topology, storage, 1),
				 topology_port(topology, spine, topology->nodes[spine].port_count));
	}

	struct graph *graph = topology_graph(topology, 0);

	for (size_t i = 0; i < G_N_ELEMENTS(engines); i++) {
		routes_unref(engine_routes(graph, engines[i], "", NULL));
		routes_unref(engine_routes(graph, engines[i],
					   "connect_roots TRUE\nmax_reverse_hops 1", NULL));
	}
	graph_unref(graph);
	topology_free(topology);
}

TEST(throttled_links_are_avoided_unless_they_are_the_only_way)
{
	static const char *const engines[] = { "auto", "minhop", "sssp", "dfsssp", "nue" };
	struct graph *graph = shape_graph("fattree2 4", 0);
	uint32_t leaf = named_switch(graph, "S0");

	for (unsigned port = 3; port <= 4; port++) {
		graph_port(graph, leaf, port)->throttled = true;
		for (size_t i = 0; i < G_N_ELEMENTS(engines); i++) {
			g_autofree char *digits =
				uplinks(graph, engines[i], "avoid_throttled_links TRUE", NULL);

			assert_int_equal(!!strchr(digits, '3'), port == 4);
		}
	}
	graph_unref(graph);
}

TEST(file_loads_the_dumps_of_another_engine)
{
	struct graph *graph = shape_graph("fattree3 4 --cut 5", 1);
	struct routes *made = engine_routes(graph, "sssp", "", NULL);
	struct routes *minhop = engine_routes(graph, "minhop", "", NULL);
	g_autofree char *lfts = dump_text(made, dump_lfts),
			*matrix = dump_text(made, dump_lid_matrix);
	struct routes *from_lfts = engine_routes(graph, "file", "", FILES({ "lfts_file", lfts }));
	struct routes *from_matrix =
		engine_routes(graph, "file", "", FILES({ "lid_matrix_dump_file", matrix }));
	struct routes *from_both =
		engine_routes(graph, "file", "",
			      FILES({ "lfts_file", lfts }, { "lid_matrix_dump_file", matrix }));

	assert_false(routes_same_tables(made, minhop));
	assert_true(routes_same_tables(from_lfts, made));
	assert_true(routes_same_tables(from_matrix, minhop));
	assert_true(routes_same_tables(from_both, made));
	routes_unref(made);
	routes_unref(minhop);
	routes_unref(from_lfts);
	routes_unref(from_matrix);
	routes_unref(from_both);
	graph_unref(graph);
}

TEST(file_follows_ports_to_their_new_lids_and_repairs_what_is_broken)
{
	struct graph *graph = shape_graph("fattree2 4", 0);
	struct routes *made = engine_routes(graph, "minhop", "port_shifting TRUE", NULL);
	g_autofree char *lfts = dump_text(made, dump_lfts);
	struct routing_result result;
	struct damage damage;

	routes_unref(made);
	for (uint32_t i = 0; i < graph->endpoint_count; i++)
		graph->endpoints[i].lid = 100 - graph->endpoints[i].lid;
	graph_seal(graph);

	g_autofree char *digits = uplinks(graph, "file", "", FILES({ "lfts_file", lfts }));

	assert_string_equal(digits, "344334");
	damage_init(&damage, graph);
	damage.cut[graph_port(graph, named_switch(graph, "S3"), 3) - graph->ports] = true;

	struct graph *cut = damage_graph(&damage);

	engine_run(cut, "routing_engine file", FILES({ "lfts_file", lfts }), &result);
	assert_string_equal(result.routes->engine, "file");
	assert_contains(result.warnings->pdata[0], "do not reach their LID");
	assert_routes_sound(result.routes);
	assert_path(result.routes, "H0", "H5", "S0 S4 S2");
	assert_path(result.routes, "H0", "H6", "S0 S5 S3");
	routing_result_clear(&result);
	graph_unref(cut);
	damage_clear(&damage);
	graph_unref(graph);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(minhop_takes_turns_among_equal_ports),
		cmocka_unit_test(the_order_file_routes_its_ports_first),
		cmocka_unit_test(ignored_ports_do_not_count_as_load),
		cmocka_unit_test(switch_lids_count_as_load_only_if_asked),
		cmocka_unit_test(hop_weights_steer_paths_one_way),
		cmocka_unit_test(scatter_follows_its_seed_and_stays_balanced),
		cmocka_unit_test(io_nodes_are_spread_among_themselves),
		cmocka_unit_test(the_lids_of_one_port_take_different_spines),
		cmocka_unit_test(updn_finds_its_roots_or_is_told),
		cmocka_unit_test(ids_decide_which_way_is_up_within_a_level),
		cmocka_unit_test(roots_and_nodes_on_them_reach_each_other_without_a_credit_loop),
		cmocka_unit_test(throttled_links_are_avoided_unless_they_are_the_only_way),
		cmocka_unit_test(file_loads_the_dumps_of_another_engine),
		cmocka_unit_test(file_follows_ports_to_their_new_lids_and_repairs_what_is_broken),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
