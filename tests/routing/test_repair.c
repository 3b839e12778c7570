/* Repairs and takeovers: what moves, what comes back, and every state on the way. */
#include "routing/rating.h"
#include "support/check.h"
#include "support/route_check.h"
#include "support/story.h"

#include <stdlib.h>

static unsigned seed_count(unsigned usual)
{
	const char *more = getenv("WEFT_SEEDS");

	return more ? strtoul(more, NULL, 10) : usual;
}

TEST(every_state_between_faults_is_free_of_loops)
{
	static const char *const engines[] = { "auto",	 "auto", "auto", "auto",
					       "minhop", "updn", "nue",	 "dfsssp" };

	for (unsigned seed = 0; seed < seed_count(40); seed++) {
		struct rng rng = { seed };
		struct graph *whole = random_graph(&rng);
		struct story story;

		story_start(&story, whole, engines[seed % G_N_ELEMENTS(engines)], seed % 5 == 0);
		story.rng = rng;
		story.check_transitions = true;
		for (unsigned step = 0; whole->switch_count && step < 6; step++) {
			story_random_fault(&story);
			story_step(&story, rng_below(&story.rng, 8) == 0);
		}
		story_end(&story);
	}
}

TEST(switches_with_more_than_64_isls_are_repaired_too)
{
	struct story story;

	story_start(&story, shape_graph("random 24 66 1", 0), "auto", false);
	story.check_transitions = true;
	for (unsigned step = 0; step < 8; step++) {
		story_random_fault(&story);
		assert_int_equal(story_step(&story, false), 0);
	}
	story_end(&story);
}

TEST(routing_afresh_over_other_routes_is_free_of_loops)
{
	for (unsigned seed = 0; seed < seed_count(20); seed++) {
		struct rng rng = { seed };
		struct story story;

		story_start(&story, random_graph(&rng), seed % 2 ? "nue" : "dnup", false);
		routing_settings_unref(story.settings);
		story.settings = routing_settings_new(NULL, NULL, NULL);
		story.check_transitions = true;
		story_step(&story, false);
		assert_true(story.last.fresh);
		story_end(&story);
	}
}

static void lose_each_part(struct graph *whole)
{
	struct story story;

	story_start(&story, whole, "auto", false);
	for (uint32_t part = 0; part < whole->port_count + whole->switch_count; part++) {
		if (part >= whole->port_count)
			story.damage.dead[part - whole->port_count] = true;
		else if (whole->ports[part].peer_port)
			story.damage.cut[part] = true;
		else
			continue;
		assert_int_equal(story_step(&story, false), 0);
		assert_false(story.last.fresh);
		story_undo_faults(&story);
		story_step(&story, false);
		assert_true(story_is_home(&story));
	}
	story_end(&story);
}

TEST(a_tree_that_loses_any_part_moves_only_broken_routes_and_recovers)
{
	lose_each_part(shape_graph("fattree2 6", 1));
	lose_each_part(shape_graph("fattree3 4", 0));
	lose_each_part(shape_graph("dragonflyplus 3 2", 0));
}

TEST(balance_returns_after_overlapping_faults)
{
	for (unsigned seed = 0; seed < seed_count(40); seed++) {
		struct rng rng = { seed };
		struct story story;

		story_start(&story, random_graph(&rng), "auto", false);
		story.rng = rng;
		for (unsigned step = 0; story.whole->switch_count && step < 5; step++) {
			story_random_fault(&story);
			story_step(&story, false);
		}
		story_undo_faults(&story);
		story_step(&story, false);
		assert_true(story_is_home(&story));
		story_end(&story);
	}
}

static double bandwidth(const struct routes *routes)
{
	struct rating rating;

	rating_measure(routes, 1, &rating);
	rating_clear(&rating);
	return rating.bandwidth;
}

TEST(hosts_that_boot_one_by_one_move_nothing_and_end_up_balanced)
{
	struct story story;

	story_start(&story, shape_graph("fattree3 6", 0), "auto", false);

	const struct graph *whole = story.whole;
	double ideal = bandwidth(story.first.routes);
	uint32_t off = 0;

	for (uint32_t port = 0; port < whole->port_count; port++)
		off += story.damage.cut[port] =
			whole->ports[port].peer_port && whole->ports[port].peer == NO_INDEX;

	struct graph *empty = damage_graph(&story.damage);

	routing_run(&(struct routing_request){ empty, story.settings }, &story.last);
	graph_unref(empty);
	while (off) {
		bool *cut = &story.damage.cut[rng_below(&story.rng, whole->port_count)];

		if (!*cut)
			continue;
		*cut = false;
		off--;
		assert_int_equal(story_step(&story, false), 0);
		assert_int_equal(story.last.interim_count, 0);
	}
	assert_routes_sound(story_routes(&story));
	assert_true(bandwidth(story_routes(&story)) > 0.98 * ideal);
	story_end(&story);
}

TEST(a_host_that_changes_its_lid_moves_no_other_route)
{
	struct story story;

	story_start(&story, shape_graph("torus 4 4 1 2", 0), "auto", false);
	story.check_transitions = true;

	struct graph *first = story.whole;
	struct graph *changed = damage_graph(&story.damage);
	uint32_t host = changed->endpoint_of_lid[1];

	changed->endpoints[host].lid = 200;
	graph_seal(changed);
	story.damage.whole = story.whole = changed;
	assert_int_equal(story_step(&story, false), 0);
	assert_int_equal(story.last.moved_entries, 2 * changed->switch_count);
	graph_unref(first);
	story_end(&story);
}

TEST(a_restart_moves_nothing)
{
	for (unsigned seed = 0; seed < seed_count(40); seed++) {
		struct rng rng = { seed };
		struct story story;

		story_start(&story, random_graph(&rng), "auto", false);
		story.rng = rng;
		for (unsigned step = 0; story.whole->switch_count && step < seed % 3; step++) {
			story_random_fault(&story);
			story_step(&story, false);
		}
		story_step(&story, true);
		assert_int_equal(story.last.moved_entries, 0);
		assert_false(story.last.clear_multicast);
		story_end(&story);
	}
}

TEST(a_takeover_moves_only_some_routes_of_tables_that_deadlock)
{
	struct story story;

	story_start(&story, shape_graph("torus 5 5 1 1", 0), "minhop", false);
	story.settings->allow_credit_loops = true;
	routing_run(&(struct routing_request){ story.whole, story.settings }, &story.last);
	assert_true(story.last.credit_loop);
	routing_settings_unref(story.settings);
	story.settings = routing_settings_new(NULL, NULL, NULL);
	story_step(&story, true);
	assert_routes_sound(story_routes(&story));
	assert_false(story.last.fresh);
	assert_in_range(story.last.moved_entries, 1, 25 * 25 / 3);
	story_end(&story);
}

TEST(a_takeover_leaves_out_routes_between_spines_that_were_left_out)
{
	struct graph *graph = shape_graph("fattree2 4", 0);
	struct routing_settings *settings = routing_settings_new(NULL, NULL, NULL);
	struct routing_result first, second;
	uint32_t spine = graph->switch_count - 1, other = graph_port(graph, spine - 1, 0)->endpoint;

	routing_run(&(struct routing_request){ graph, settings }, &first);
	first.routes->lfts.rows[spine]->ports[graph->endpoints[other].lid] = LFT_DROP;
	routing_run(&(struct routing_request){ graph, settings, NULL, &first.routes->lfts },
		    &second);
	assert_string_equal(second.routes->engine, "adopted");
	assert_int_equal(second.moved_entries, 0);
	routing_result_clear(&first);
	routing_result_clear(&second);
	routing_settings_unref(settings);
	graph_unref(graph);
}

static void set_rate(struct graph *graph, uint32_t sw, unsigned number, uint32_t rate_mbps)
{
	struct graph_port *port = graph_port(graph, sw, number);

	port->rate_mbps = graph_port(graph, port->peer, port->peer_port)->rate_mbps = rate_mbps;
}

static unsigned host_lids_by(const struct story *story, uint32_t sw, unsigned port)
{
	unsigned count = 0;

	for (uint32_t i = 0; i < story->whole->endpoint_count; i++)
		count += story->whole->endpoints[i].kind == ENDPOINT_HOST &&
			 routes_port(story_routes(story), sw, story->whole->endpoints[i].lid) ==
				 port;
	return count;
}

/* The first routes hold on to the graph, so a story that changes rates needs one of its own. */
static struct graph *own_graph(struct story *story)
{
	struct graph *graph = damage_graph(&story->damage);

	graph_unref(story->whole);
	return story->whole = (struct graph *)(story->damage.whole = graph);
}

TEST(a_cable_carries_hosts_only_if_that_leaves_the_slowest_flow_faster)
{
	struct story story;

	story_start(&story, shape_graph("fattree2 16", 0), "auto", false);
	story.check_transitions = true;

	struct graph *graph = own_graph(&story);
	uint32_t full_mbps = graph_port(graph, 0, 9)->rate_mbps;
	unsigned share = host_lids_by(&story, 0, 9);

	for (uint32_t port = 0; port < graph->port_count; port++)
		graph->ports[port].rate_mbps *= 2;
	story_step(&story, false);
	assert_true(story_is_home(&story));

	/* Eight hosts on seven cables get half a cable each at worst. */
	set_rate(graph, 0, 9, 2 * full_mbps / 4);
	story_step(&story, false);
	assert_int_equal(host_lids_by(&story, 0, 9), 0);
	assert_int_equal(host_lids_by(&story, graph_port(graph, 0, 9)->peer,
				      graph_port(graph, 0, 9)->peer_port),
			 0);

	set_rate(graph, 0, 9, 2 * full_mbps * 6 / 10);
	story_step(&story, false);
	assert_in_range(host_lids_by(&story, 0, 9), 1, share);

	set_rate(graph, 0, 9, 2 * full_mbps);
	story_step(&story, false);
	assert_int_equal(host_lids_by(&story, 0, 9), share);
	story_end(&story);
}

TEST(a_leaf_whose_cables_are_all_slow_keeps_them)
{
	struct story story;

	story_start(&story, shape_graph("fattree2 8", 0), "auto", false);
	own_graph(&story);
	for (unsigned port = 5; port <= 8; port++)
		set_rate(story.whole, 0, port, 2500);
	story_step(&story, false);
	for (unsigned port = 5; port <= 8; port++)
		assert_int_not_equal(host_lids_by(&story, 0, port), 0);
	story_end(&story);
}

static unsigned first_isl(const struct graph *graph, uint32_t sw)
{
	unsigned port = 1;

	while (graph_port(graph, sw, port)->peer == NO_INDEX)
		port++;
	return port;
}

static void add_a_cable(const char *shape)
{
	struct story story;

	story_start(&story, shape_graph(shape, 0), "auto", false);

	unsigned port = first_isl(story.whole, 0);

	story.damage.cut[graph_port(story.whole, 0, port) - story.whole->ports] = true;

	struct graph *lacking = damage_graph(&story.damage);

	routing_run(&(struct routing_request){ lacking, story.settings }, &story.last);
	graph_unref(lacking);
	story_undo_faults(&story);
	story.check_transitions = true;
	story_step(&story, false);
	assert_int_equal(story.last.moved_entries, 0);
	assert_int_equal(story.last.interim_count, 0);
	assert_int_not_equal(host_lids_by(&story, 0, port), 0);
	assert_true(bandwidth(story_routes(&story)) > 0.9 * bandwidth(story.first.routes));
	story_end(&story);
}

TEST(a_new_cable_is_put_to_use_with_no_route_blanked)
{
	add_a_cable("fattree3 6");
	add_a_cable("random 48 5 2");
	add_a_cable("torus 4 4 3 2");
}

TEST(new_switches_are_reached_first_and_balanced_afterwards)
{
	struct story story;

	story_start(&story, shape_graph("fattree3 6", 0), "auto", false);
	for (uint32_t sw = 3; sw < story.whole->switch_count; sw += 7)
		story.damage.dead[sw] = true;

	struct graph *lacking = damage_graph(&story.damage);

	routing_run(&(struct routing_request){ lacking, story.settings }, &story.last);
	graph_unref(lacking);
	story_undo_faults(&story);
	story.check_transitions = true;
	assert_int_equal(story_step(&story, false), 0);
	assert_false(story.last.fresh);
	assert_true(story_is_home(&story));
	story_end(&story);
}

TEST(a_cable_that_slows_down_on_a_torus_blanks_no_route)
{
	struct story story;

	story_start(&story, shape_graph("torus 4 4 3 4", 0), "auto", false);
	story.check_transitions = true;

	unsigned port = first_isl(own_graph(&story), 5), before = host_lids_by(&story, 5, port);

	set_rate(story.whole, 5, port, graph_port(story.whole, 5, port)->rate_mbps / 4);
	story_step(&story, false);
	assert_int_equal(story.last.interim_count, 0);
	assert_true(host_lids_by(&story, 5, port) < before);
	story_end(&story);
}

static struct rating rate(const struct routes *routes)
{
	struct rating rating;

	rating_measure(routes, 1, &rating);
	rating_clear(&rating);
	return rating;
}

TEST(the_host_order_follows_the_cabling_however_hosts_boot)
{
	struct story story;

	story_start(&story, shape_graph("fattree3 6", 0), "auto", false);
	for (unsigned step = 0; step < 40; step++) {
		uint32_t port = rng_below(&story.rng, story.whole->port_count);

		story.damage.cut[port] = story.whole->ports[port].peer_port &&
					 story.whole->ports[port].peer == NO_INDEX;
		story_step(&story, false);
		story.damage.cut[port] = false;
	}
	story_step(&story, false);
	assert_int_equal(rate(story_routes(&story)).worst_shift, 1);
	story_end(&story);
}

static void wear_out(const char *shape)
{
	struct story story;
	bool *down[4] = { NULL };

	story_start(&story, shape_graph(shape, 0), "auto", false);
	for (unsigned step = 1; step <= 60; step++) {
		bool **cut = &down[rng_below(&story.rng, G_N_ELEMENTS(down))];
		uint32_t port = rng_below(&story.rng, story.whole->port_count);
		struct routing_result fresh;

		if (story.whole->ports[port].peer == NO_INDEX)
			continue;
		if (*cut)
			**cut = false;
		*(*cut = &story.damage.cut[port]) = true;
		story_step(&story, false);
		if (step < 30)
			continue;
		routing_run(
			&(struct routing_request){ story_routes(&story)->graph, story.settings },
			&fresh);
		assert_true(rate(story_routes(&story)).max_link_load <=
			    1.2 * rate(fresh.routes).max_link_load);
		routing_result_clear(&fresh);
	}
	story_end(&story);
}

TEST(many_repairs_leave_no_link_much_fuller_than_a_fresh_routing_does)
{
	wear_out("fattree3 8");
	wear_out("dragonfly 6 3 3");
}

TEST(a_single_repair_is_followed_by_no_other_move)
{
	struct story story;

	story_start(&story, shape_graph("fattree3 8", 0), "auto", false);
	story.damage.cut[graph_port(story.whole, 0, 5) - story.whole->ports] = true;
	story_step(&story, false);
	assert_int_not_equal(story.last.moved_entries, 0);
	assert_int_equal(story.improved_entries, 0);
	story_end(&story);
}

TEST(repairs_on_several_vls_are_sound)
{
	struct story story;

	story_start(&story, shape_graph("dragonfly 4 2 2", 0), "auto", true);
	assert_non_null(story.first.routes->vls);
	story.check_transitions = true;
	for (unsigned step = 0; step < 12; step++) {
		story_random_fault(&story);
		story_step(&story, false);
	}
	story_end(&story);
}

TEST(routing_that_is_abandoned_gives_nothing)
{
	static const char *const engines[] = { "auto", "dfsssp", "nue", "lash" };
	struct graph *graph = shape_graph("torus 4 4 1 2", 0);
	atomic_bool abandoned = true;

	for (unsigned i = 0; i < G_N_ELEMENTS(engines); i++) {
		struct routing_settings *settings = routing_settings_new(engines[i], NULL, NULL);
		struct routing_result result;

		routing_run(&(struct routing_request){ graph, settings, .abandoned = &abandoned },
			    &result);
		assert_null(result.routes);
		routing_result_clear(&result);
		routing_settings_unref(settings);
	}
	graph_unref(graph);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_state_between_faults_is_free_of_loops),
		cmocka_unit_test(switches_with_more_than_64_isls_are_repaired_too),
		cmocka_unit_test(routing_afresh_over_other_routes_is_free_of_loops),
		cmocka_unit_test(a_tree_that_loses_any_part_moves_only_broken_routes_and_recovers),
		cmocka_unit_test(balance_returns_after_overlapping_faults),
		cmocka_unit_test(hosts_that_boot_one_by_one_move_nothing_and_end_up_balanced),
		cmocka_unit_test(a_host_that_changes_its_lid_moves_no_other_route),
		cmocka_unit_test(a_restart_moves_nothing),
		cmocka_unit_test(a_takeover_moves_only_some_routes_of_tables_that_deadlock),
		cmocka_unit_test(a_takeover_leaves_out_routes_between_spines_that_were_left_out),
		cmocka_unit_test(a_cable_carries_hosts_only_if_that_leaves_the_slowest_flow_faster),
		cmocka_unit_test(a_leaf_whose_cables_are_all_slow_keeps_them),
		cmocka_unit_test(a_new_cable_is_put_to_use_with_no_route_blanked),
		cmocka_unit_test(new_switches_are_reached_first_and_balanced_afterwards),
		cmocka_unit_test(a_cable_that_slows_down_on_a_torus_blanks_no_route),
		cmocka_unit_test(the_host_order_follows_the_cabling_however_hosts_boot),
		cmocka_unit_test(many_repairs_leave_no_link_much_fuller_than_a_fresh_routing_does),
		cmocka_unit_test(a_single_repair_is_followed_by_no_other_move),
		cmocka_unit_test(repairs_on_several_vls_are_sound),
		cmocka_unit_test(routing_that_is_abandoned_gives_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
