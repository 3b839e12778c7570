/* torus-2QoS. In "torus X Y Z", switch Sn stands at x, y, z where n = (x * Y + y) * Z + z. */
#include "routing/engines/torus.h"
#include "support/damage.h"
#include "support/engine_run.h"
#include "support/route_check.h"
#include "support/texts.h"
#include "topology/topology.h"

enum { ROUNDS = 12 };
#define CONFIG "routing_engine torus-2QoS,no_fallback\nqos TRUE"

struct rig {
	uint32_t radix[TORUS_DIMENSIONS];
	struct graph *whole;
	struct routes *routes; /* of the whole torus */
	GString *conf;
	struct damage damage;
	bool restart; /* route as a new manager would, knowing nothing of `routes` */
};

static uint32_t switch_at(const struct rig *rig, struct torus_point point)
{
	g_autofree char *name = g_strdup_printf("S%u", torus_cell(rig->radix, point));

	return named_switch(rig->whole, name);
}

static void append_seed(struct rig *rig, uint32_t diagonal)
{
	struct torus_point origin;

	for (unsigned d = 0; d < TORUS_DIMENSIONS; d++) {
		origin.at[d] = diagonal % rig->radix[d];
		g_string_append_printf(rig->conf, "%c_dateline %d\n", 'x' + d, -(int)origin.at[d]);
	}
	for (unsigned direction = 0; direction < TORUS_DIRECTIONS; direction++) {
		uint32_t radix = rig->radix[direction / 2];
		uint32_t peer = switch_at(rig, torus_move(rig->radix, origin, direction));

		if (direction % 2 ? radix == 4 : radix > 1)
			g_string_append_printf(
				rig->conf, "%c%c_link " GUID_FORMAT " " GUID_FORMAT "\n",
				'x' + direction / 2, "pm"[direction % 2],
				rig -> whole -> switches[switch_at(rig, origin)].guid,
				rig->whole->switches[peer].guid);
	}
}

static void rig_init(struct rig *rig, uint32_t x, uint32_t y, uint32_t z)
{
	g_autofree char *shape = g_strdup_printf("torus %u %u %u 1", x, y, z);

	*rig = (struct rig){ { x, y, z }, shape_graph(shape, 0), .conf = g_string_new(NULL) };
	g_string_printf(rig->conf, "torus %u %u %u\n", x, y, z);
	append_seed(rig, 0);
	g_string_append(rig->conf, "next_seed\n");
	append_seed(rig, 2);
	rig->routes = engine_routes(rig->whole, "torus-2QoS", "qos TRUE",
				    FILES({ "torus_config", rig->conf->str }));
	damage_init(&rig->damage, rig->whole);
}

static void rig_clear(struct rig *rig)
{
	damage_clear(&rig->damage);
	routes_unref(rig->routes);
	graph_unref(rig->whole);
	g_string_free(rig->conf, TRUE);
}

static void cut_between(struct rig *rig, uint32_t a, uint32_t b)
{
	for (unsigned port = 1; port <= rig->whole->switches[a].port_count; port++)
		if (graph_port(rig->whole, a, port)->peer == b)
			rig->damage.cut[rig->whole->switches[a].first_port + port] = true;
}

static void cut(struct rig *rig, const char *a, const char *b)
{
	cut_between(rig, named_switch(rig->whole, a), named_switch(rig->whole, b));
}

/* Routes the torus with the damage done so far, and then undoes the damage. */
static void route_damaged(struct rig *rig, struct routing_result *result)
{
	struct graph *graph = damage_graph(&rig->damage);
	struct routing_settings *settings =
		engine_settings(CONFIG, FILES({ "torus_config", rig->conf->str }), NULL, NULL);
	struct routing_request request = { graph, settings, rig->restart ? NULL : rig->routes,
					   .threads = 1 };

	routing_run(&request, result);
	routing_settings_unref(settings);
	graph_unref(graph);
	damage_clear(&rig->damage);
	damage_init(&rig->damage, rig->whole);
}

static void assert_safe_with_the_same_sls(const struct rig *rig,
					  const struct routing_result *result)
{
	if (!result->routes || result->credit_loop)
		fail_msg("%s%s%s", rig->conf->str, texts_join(result->notices),
			 texts_join(result->warnings));
	INVARIANT(result->routes);

	const struct graph *graph = result->routes->graph;

	assert_routes_sound(result->routes);
	for (uint32_t a = 0; a < graph->endpoint_count; a++) {
		uint32_t before = rig->whole->endpoint_of_lid[graph->endpoints[a].lid];

		for (uint32_t b = 0; b < graph->endpoint_count; b++)
			INVARIANT(routes_path_sl(result->routes, a, graph->endpoints[b].lid, 0) ==
				  routes_path_sl(rig->routes, before, graph->endpoints[b].lid, 0));
	}
}

static void assert_survives(struct rig *rig, const char *from, const char *to, const char *path)
{
	struct routing_result result;

	route_damaged(rig, &result);
	assert_safe_with_the_same_sls(rig, &result);
	if (path)
		assert_path(result.routes, from, to, path);
	routing_result_clear(&result);
}

static void assert_refused(struct rig *rig, const char *reason)
{
	struct routing_result result;

	route_damaged(rig, &result);
	assert_null(result.routes);
	assert_contains(result.notices->pdata[0], reason);
	routing_result_clear(&result);
}

static const uint32_t shapes[][TORUS_DIMENSIONS] = {
	{ 6, 5, 1 }, { 1, 4, 5 }, { 4, 1, 4 }, { 3, 3, 3 }, { 7, 1, 1 }, { 4, 3, 4 },
};

TEST(a_whole_torus_has_shortest_paths_and_two_levels)
{
	struct rig rig;

	rig_init(&rig, 6, 5, 1);

	const struct graph *graph = rig.whole;
	const struct vl_plan *vls = rig.routes->vls;
	uint32_t source = named_endpoint(graph, "H0") - graph->endpoints;
	static const struct {
		const char *to;
		unsigned sl;
	} paths[] = { { "H17", 0 }, { "H25", 1 }, { "H3", 2 }, { "H29", 3 } };

	assert_true(routes_are_shortest(rig.routes));
	assert_path(rig.routes, "H6", "H18", "S6 S11 S16 S17 S18");
	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
		const struct graph_endpoint *to = named_endpoint(graph, paths[i].to);

		assert_int_equal(routes_path_sl(rig.routes, source, to->lid, 5), paths[i].sl);
		assert_int_equal(routes_path_sl(rig.routes, source, to->lid, 8), paths[i].sl + 8);
		assert_int_equal(routes_path_sl(rig.routes, to - graph->endpoints,
						graph->endpoints[source].lid, 0),
				 paths[i].sl);
	}
	/* S0 has its host on port 1, x on ports 2 and 3, and y on ports 4 and 5. */
	assert_int_equal(vls->sl2vl(vls, graph, 0, 1, 2), 0x0101010145454545);
	assert_int_equal(vls->sl2vl(vls, graph, 0, 2, 4), 0x0011001144554455);
	assert_int_equal(vls->sl2vl(vls, graph, 0, 4, 2), 0x2323232367676767);
	assert_int_equal(vls->sl2vl(vls, graph, 0, 4, 1), 0x0000000011111111);
	assert_int_equal(vls->sl2vl(vls, graph, NO_INDEX, 0, 0), 0x0000000011111111);
	rig_clear(&rig);
}

TEST(detours_are_those_of_the_manual)
{
	struct rig rig;

	rig_init(&rig, 6, 5, 1);
	cut(&rig, "S11", "S16");
	assert_survives(&rig, "H6", "H18", "S6 S1 S26 S21 S16 S17 S18");
	rig.damage.dead[named_switch(rig.whole, "S16")] = true;
	assert_survives(&rig, "H6", "H18", "S6 S11 S12 S17 S18");
	rig.damage.dead[named_switch(rig.whole, "S16")] = true;
	rig.damage.dead[named_switch(rig.whole, "S17")] = true;
	assert_survives(&rig, "H6", "H18", "S6 S11 S12 S13 S18");
	cut(&rig, "S11", "S16");
	cut(&rig, "S16", "S21");
	assert_refused(&rig, "failures leave no safe path");
	rig_clear(&rig);
}

TEST(any_one_switch_may_fail)
{
	for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) {
		struct rig rig;

		rig_init(&rig, shapes[i][0], shapes[i][1], shapes[i][2]);
		rig.restart = true;
		for (uint32_t sw = 0; sw < rig.whole->switch_count; sw++) {
			rig.damage.dead[sw] = true;
			assert_survives(&rig, NULL, NULL, NULL);
		}
		rig_clear(&rig);
	}
}

static bool ring_has_dead_switch(const struct rig *rig, struct torus_point point, unsigned d)
{
	for (point.at[d] = 0; point.at[d] < rig->radix[d]; point.at[d]++)
		if (rig->damage.dead[switch_at(rig, point)])
			return true;
	return false;
}

static void cut_some_rings(struct rig *rig, struct rng *rng, unsigned one_in)
{
	const uint32_t *radix = rig->radix;

	for (uint32_t cell = 0; cell < radix[0] * radix[1] * radix[2]; cell++) {
		for (unsigned d = 0; d < TORUS_DIMENSIONS; d++) {
			struct torus_point point = { { cell / radix[2] / radix[1],
						       cell / radix[2] % radix[1],
						       cell % radix[2] } };

			if (point.at[d] || radix[d] < 3 || rng_below(rng, one_in) ||
			    ring_has_dead_switch(rig, point, d))
				continue;
			point.at[d] = rng_below(rng, radix[d]);
			cut_between(rig, switch_at(rig, point),
				    switch_at(rig, torus_move(radix, point, 2 * d)));
		}
	}
}

TEST(many_rings_may_each_lose_a_cable)
{
	for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) {
		struct rng rng = { i };
		struct rig rig;

		rig_init(&rig, shapes[i][0], shapes[i][1], shapes[i][2]);
		for (unsigned round = 0; round < ROUNDS; round++) {
			cut_some_rings(&rig, &rng, 3);
			assert_survives(&rig, NULL, NULL, NULL);
		}
		rig_clear(&rig);
	}
}

/* It may refuse when cuts block every way past the switch, which is rare. */
TEST(a_switch_and_cables_may_fail_together)
{
	unsigned refused = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) {
		struct routing_result result;
		struct rng rng = { i };
		struct rig rig;

		rig_init(&rig, shapes[i][0], shapes[i][1], shapes[i][2]);
		for (unsigned round = 0; round < ROUNDS; round++) {
			rig.damage.dead[rng_below(&rng, rig.whole->switch_count)] = true;
			cut_some_rings(&rig, &rng, 6);
			route_damaged(&rig, &result);
			refused += !result.routes;
			if (result.routes)
				assert_safe_with_the_same_sls(&rig, &result);
			routing_result_clear(&result);
		}
		rig_clear(&rig);
	}
	assert_in_range(refused, 0, 3);
}

TEST(a_mesh_is_placed_from_any_seed)
{
	struct rig rig;

	rig_init(&rig, 4, 4, 1);
	for (uint32_t diagonal = 0; diagonal < 3; diagonal++) {
		struct routing_result result;

		g_string_assign(rig.conf, "mesh 4 4 1\n");
		for (unsigned d = 0; d < 2; d++) {
			struct torus_point origin = { { diagonal, diagonal } };

			g_string_append_printf(
				rig.conf, "%cp_link " GUID_FORMAT " " GUID_FORMAT "\n", 'x' + d,
				rig.whole->switches[switch_at(&rig, origin)].guid,
				rig.whole
					->switches[switch_at(&rig,
							     torus_move(rig.radix, origin, 2 * d))]
					.guid);
			for (uint32_t i = 0; i < 4; i++) {
				origin.at[d] = 3;
				origin.at[!d] = i;
				cut_between(&rig, switch_at(&rig, origin),
					    switch_at(&rig, torus_move(rig.radix, origin, 2 * d)));
			}
		}
		route_damaged(&rig, &result);
		assert_routes_sound(result.routes);
		assert_path(result.routes, "H0", "H13", "S0 S4 S8 S12 S13");
		assert_int_equal(result.routes->vls->used_sls, BIT(0) | BIT(8));
		routing_result_clear(&result);
	}
	rig_clear(&rig);
}

TEST(a_config_that_does_not_fit_is_refused)
{
	struct rig rig;

	rig_init(&rig, 6, 5, 1);
	rig.damage.dead[named_switch(rig.whole, "S0")] = true;
	rig.damage.dead[named_switch(rig.whole, "S12")] = true;
	assert_refused(&rig, "no seed in torus_config has all its switches");
	g_string_replace(rig.conf, "torus 6 5 1", "torus 7 5 1", 1);
	assert_refused(&rig, "do not fit the shape");
	g_string_replace(rig.conf, "torus 7 5 1", "torus 6M 5 1", 1);
	assert_refused(&rig, "do not fit the shape");
	rig_clear(&rig);
}

TEST(four_vls_give_one_level_and_one_vl_none)
{
	struct routing_result result;
	struct rig rig;

	rig_init(&rig, 5, 5, 1);
	for (uint32_t port = 0; port < rig.whole->port_count; port++)
		rig.whole->ports[port].vls = 4;
	rig.damage.dead[named_switch(rig.whole, "S7")] = true;
	route_damaged(&rig, &result);
	assert_safe_with_the_same_sls(&rig, &result);
	assert_contains(result.warnings->pdata[0], "one QoS level only");
	routing_result_clear(&result);
	for (uint32_t port = 0; port < rig.whole->port_count; port++)
		rig.whole->ports[port].vls = 1;
	assert_refused(&rig, "a credit loop runs");
	rig_clear(&rig);
}

/* Two switches with three hosts each, and two cables on ports 4 and 5. */
TEST(parallel_cables_take_turns_in_the_order_of_ports)
{
	static const char *const cases[][2] = { { "", "454" }, { "port_order 3 1", "544" } };
	struct topology *topology = topology_generate("torus 2 1 1 3", NULL);
	struct graph *graph = topology_graph(topology, 0);

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *conf = g_strdup_printf(
			"torus 2 1 1\nxp_link " GUID_FORMAT " " GUID_FORMAT "\n%s",
			graph->switches[0].guid, graph->switches[1].guid, cases[i][0]);
		struct routes *routes = engine_routes(graph, "torus-2QoS", "qos TRUE",
						      FILES({ "torus_config", conf }));

		for (unsigned port = 1; port <= 3; port++)
			assert_int_equal(
				'0' + routes_port(
					      routes, 0,
					      graph->endpoints[graph_port(graph, 1, port)->endpoint]
						      .lid),
				cases[i][1][port - 1]);
		routes_unref(routes);
	}
	graph_unref(graph);
	topology_free(topology);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_whole_torus_has_shortest_paths_and_two_levels),
		cmocka_unit_test(detours_are_those_of_the_manual),
		cmocka_unit_test(any_one_switch_may_fail),
		cmocka_unit_test(many_rings_may_each_lose_a_cable),
		cmocka_unit_test(a_switch_and_cables_may_fail_together),
		cmocka_unit_test(a_mesh_is_placed_from_any_seed),
		cmocka_unit_test(a_config_that_does_not_fit_is_refused),
		cmocka_unit_test(four_vls_give_one_level_and_one_vl_none),
		cmocka_unit_test(parallel_cables_take_turns_in_the_order_of_ports),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
