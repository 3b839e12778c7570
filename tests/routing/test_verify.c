/* The verifier and the dependency graph against the plain checker, on routes broken on purpose. */
#include "routing/cdg.h"
#include "routing/layers.h"
#include "routing/repair/base.h"
#include "routing/repair/draft.h"
#include "routing/routing.h"
#include "routing/verify/verify.h"
#include "support/check.h"
#include "support/damage.h"
#include "support/route_check.h"

static struct routes *route(const struct graph *graph, const char *engine)
{
	struct routing_settings *settings = routing_settings_new(engine, NULL, NULL);
	struct routing_result result;

	settings->allow_credit_loops = true;
	routing_run(&(struct routing_request){ graph, settings }, &result);

	struct routes *routes = routes_ref(result.routes);

	routing_result_clear(&result);
	routing_settings_unref(settings);
	return routes;
}

/* The same tables and tree on a graph, with a few entries for adapters sent to other ports. */
static struct routes *spoil(const struct routes *sound, const struct graph *graph, struct rng *rng)
{
	struct routes *routes = routes_new(graph);
	struct draft draft;

	draft_init(&draft, &sound->lfts, graph);
	for (unsigned count = rng_below(rng, 4); count > 0; count--) {
		uint32_t sw = rng_below(rng, graph->switch_count),
			 lid = 1 + rng_below(rng, graph->lid_top);
		unsigned port = routes_port(sound, sw, 1 + rng_below(rng, graph->lid_top));
		uint32_t owner = graph->endpoint_of_lid[lid];

		if (owner != NO_INDEX && graph->endpoints[owner].kind != ENDPOINT_SWITCH)
			draft_set(&draft, sw, lid, rng_below(rng, 8) ? port : rng_below(rng, 256));
	}
	lft_set_clear(&routes->lfts);
	routes->lfts = draft_finish(&draft);
	routes->tree_ports = g_memdup2(sound->tree_ports, graph->switch_count);
	routes->tree_count = 1;
	return routes;
}

/* Returns whether they hold a credit loop and nothing worse. */
static bool compare_judges(const struct routes *routes)
{
	struct route_faults faults = route_check(routes);
	struct verdict verdict;
	bool sound = verify_routes(routes, 1, &verdict);

	assert_int_equal(sound,
			 !faults.unreachable && !faults.forwarding_loop && !faults.credit_loop);
	if (!routes->vls)
		assert_int_equal(verdict.unreachable, faults.unreachable);
	if (!faults.unreachable)
		assert_int_equal(verdict.credit_loop, faults.credit_loop);
	/* A cable looped on one switch is no channel, so the verifier sees a dead end there. */
	assert_true(faults.forwarding_loop || !verdict.forwarding_loops);
	verdict_clear(&verdict);
	return !faults.unreachable && faults.credit_loop;
}

/* As on a torus, the VL depends on the input. One table in 300 names a VL that nothing runs. */
static uint64_t scrambled_sl2vl(G_GNUC_UNUSED const struct vl_plan *plan, const struct graph *graph,
				uint32_t sw, unsigned input, unsigned output)
{
	uint64_t hash = rng_mix((uint64_t)graph->port_count << 40 | (uint64_t)sw << 16 |
				input << 8 | output);
	uint64_t table = sl2vl_with_vl(0, 0, hash & 1);

	return sl2vl_with_vl(table, 1, (hash >> 8) % 300 ? hash >> 1 & 1 : VL_MANAGEMENT);
}

TEST(the_verifier_agrees_with_the_checker)
{
	unsigned loops = 0;

	for (unsigned seed = 0; seed < 300; seed++) {
		struct rng rng = { seed };
		struct graph *graph = random_graph(&rng);
		struct routes *good = route(graph, seed % 3 ? "auto" : "sssp");

		if (graph->switch_count) {
			struct routes *bad = spoil(good, graph, &rng);

			if (seed % 2) {
				bad->vls = layers_plan_new(graph, 0, 2);
				for (uint32_t a = 0; a < graph->switch_count; a++)
					for (uint32_t b = 0; b < a; b++)
						layers_plan_set(bad->vls, a, b, rng_below(&rng, 2));
				if (seed % 4 == 3)
					bad->vls->sl2vl = scrambled_sl2vl;
			}
			loops += compare_judges(bad);
			routes_unref(bad);
		}
		routes_unref(good);
		graph_unref(graph);
	}
	assert_true(loops >= 10);
}

TEST(incremental_verification_of_several_vls_changes_no_verdict)
{
	struct graph *graph = shape_graph("torus 5 5 1 1", 0);
	struct routing_settings *settings = routing_settings_new("lash", NULL, NULL);
	struct net *net = net_new(graph);
	struct routing_result good;
	unsigned loops = 0;

	settings->qos = true;
	routing_run(&(struct routing_request){ graph, settings }, &good);
	for (unsigned seed = 0; seed < 300; seed++) {
		struct rng rng = { seed };
		struct routes *bad = spoil(good.routes, graph, &rng);
		struct verdict partial;

		bad->vls = layers_plan_copy(good.routes->vls);
		for (unsigned moved = 0; moved < seed % 3 * 4; moved++)
			layers_plan_set(bad->vls, rng_below(&rng, 25), rng_below(&rng, 25),
					rng_below(&rng, bad->vls->count));
		verify_on_net(net, bad, repair_base_verified(good.routes), 1, &partial, NULL);

		struct route_faults faults = route_check(bad);

		if (!faults.unreachable)
			assert_int_equal(partial.credit_loop, faults.credit_loop);
		loops += partial.credit_loop;
		verdict_clear(&partial);
		routes_unref(bad);
	}
	assert_true(loops >= 10);
	net_free(net);
	routing_result_clear(&good);
	routing_settings_unref(settings);
	graph_unref(graph);
}

TEST(incremental_verification_changes_no_verdict)
{
	for (unsigned seed = 0; seed < 200; seed++) {
		struct rng rng = { seed };
		struct graph *whole = random_graph(&rng);
		struct damage damage;

		damage_init(&damage, whole);
		if (!whole->switch_count) {
			damage_clear(&damage);
			graph_unref(whole);
			continue;
		}
		/* Whatever is missing first comes back later, and the other way round. */
		damage.cut[rng_below(&rng, whole->port_count)] = seed % 2;

		struct graph *before = damage_graph(&damage);

		memset(damage.cut, 0, whole->port_count);
		damage.cut[rng_below(&rng, whole->port_count)] = true;

		struct graph *after = damage_graph(&damage);
		struct routes *good = route(before, "auto"), *bad = spoil(good, after, &rng);
		struct net *net = net_new(after);
		struct verdict full, partial;

		verify_on_net(net, bad, NULL, 1, &full, NULL);
		verify_on_net(net, bad, repair_base_verified(good), 1, &partial, NULL);
		assert_int_equal(partial.unreachable, full.unreachable);
		assert_int_equal(partial.forwarding_loops, full.forwarding_loops);
		assert_int_equal(partial.credit_loop, full.credit_loop);
		verdict_clear(&full);
		verdict_clear(&partial);
		net_free(net);
		routes_unref(good);
		routes_unref(bad);
		graph_unref(before);
		graph_unref(after);
		damage_clear(&damage);
		graph_unref(whole);
	}
}

TEST(a_credit_loop_is_named_link_by_link)
{
	struct graph *graph = shape_graph("torus 5 1 1 1", 0);
	struct routes *routes = route(graph, "minhop");
	struct verdict verdict;

	assert_false(verify_routes(routes, 1, &verdict));
	assert_non_null(strstr(verdict.problem, "through 5 links"));
	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		assert_non_null(strstr(verdict.problem, graph->switches[sw].name));
	verdict_clear(&verdict);
	routes_unref(routes);
	graph_unref(graph);
}

/* On a ring, each tree leaves out one link, and only some choices suit the unicast routes. */
TEST(a_multicast_tree_can_close_a_loop_or_be_broken)
{
	struct graph *graph = shape_graph("torus 6 1 1 1", 0);
	struct routes *routes = route(graph, "auto");
	struct verdict verdict;
	unsigned loops = 0;

	for (uint32_t root = 0; root < graph->switch_count; root++) {
		for (uint32_t sw = 0; sw < graph->switch_count; sw++)
			routes->tree_ports[sw] =
				graph_port(graph, sw, 2)->peer == (sw + 1) % 6 ? 2 : 3;
		assert_false(verify_routes(routes, 1, &verdict));
		assert_true(verdict.broken_tree);
		verdict_clear(&verdict);
		routes->tree_ports[root] = 0;
		loops += compare_judges(routes);
	}
	assert_in_range(loops, 1, 5);
	routes_unref(routes);
	graph_unref(graph);
}

static bool leads_to(const struct net *net, const struct cdg *cdg, uint32_t from, uint32_t to,
		     bool *seen)
{
	if (from == to)
		return true;
	seen[from] = true;
	FOR_CHANNELS(next, net, net->channels[from].to)
		if (!seen[next] && cdg_has(cdg, from, next) && leads_to(net, cdg, next, to, seen))
			return true;
	return false;
}

TEST(the_dependency_graph_refuses_exactly_the_turns_that_close_a_cycle)
{
	struct graph *graph = shape_graph("random 16 4 1", 0);
	struct net *net = net_new(graph);
	struct cdg *cdg = cdg_new(net, NULL);
	struct rng rng = { 1 };

	for (unsigned i = 0; i < 3000; i++) {
		uint32_t in = rng_below(&rng, net->channel_count), node = net->channels[in].to;
		uint32_t out =
			net->nodes[node].first_channel + rng_below(&rng, net_degree(net, node));
		g_autofree bool *seen = g_new0(bool, net->channel_count);
		bool closes = leads_to(net, cdg, out, in, seen);

		assert_int_equal(cdg_add(cdg, in, out), !closes);
		if (i % 200 == 0)
			cdg_undo(cdg, cdg_mark(cdg) / 2);
	}
	cdg_free(cdg);
	net_free(net);
	graph_unref(graph);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_verifier_agrees_with_the_checker),
		cmocka_unit_test(incremental_verification_of_several_vls_changes_no_verdict),
		cmocka_unit_test(incremental_verification_changes_no_verdict),
		cmocka_unit_test(a_credit_loop_is_named_link_by_link),
		cmocka_unit_test(a_multicast_tree_can_close_a_loop_or_be_broken),
		cmocka_unit_test(the_dependency_graph_refuses_exactly_the_turns_that_close_a_cycle),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
