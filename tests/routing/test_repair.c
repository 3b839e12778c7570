/* Repairs and takeovers: what moves, what comes back, and every state on the way. */
#include "routing/rating.h"
#include "routing/routing.h"
#include "support/check.h"
#include "support/damage.h"
#include "support/route_check.h"

#include <stdlib.h>

/* A fabric that lives through a series of faults. */
struct story {
	struct graph *whole;
	struct damage damage;
	struct routing_settings *settings;
	struct routing_result first, last; /* `last` starts empty */
	struct rng rng;
	bool check_transitions;
};

static const struct routes *current(const struct story *story)
{
	return story->last.routes ? story->last.routes : story->first.routes;
}

/* Takes over the graph. */
static void story_start(struct story *story, struct graph *whole, const char *engine, bool qos)
{
	g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);

	*story = (struct story){ whole, .settings = routing_settings_new(engine, notices, NULL) };
	story->settings->qos = qos;
	damage_init(&story->damage, whole);
	routing_run(&(struct routing_request){ whole, story->settings }, &story->first);
	assert_non_null(story->first.routes);
}

static void story_end(struct story *story)
{
	routing_result_clear(&story->first);
	routing_result_clear(&story->last);
	routing_settings_unref(story->settings);
	damage_clear(&story->damage);
	graph_unref(story->whole);
}

/* Each switch at a random point of the step, for each LID on its own, which is harder than blocks.
 */
static void check_step(struct story *story, const struct graph *graph, const struct lft_set *from,
		       const struct lft_set *to, const struct routes *trees)
{
	for (unsigned written = 1; written <= 3; written++) {
		struct lft_set mixed = lft_set_new(graph->switch_count);

		for (uint32_t sw = 0; sw < mixed.count; sw++) {
			struct lft_row *row =
				lft_row_copy(from->rows[sw], graph_lft_blocks(story->whole));

			for (unsigned lid = 0; lid <= story->whole->lid_top; lid++)
				if (rng_below(&story->rng, 4) < written)
					row->ports[lid] = lft_row_port(to->rows[sw], lid);
			mixed.rows[sw] = row;
		}

		struct route_faults faults = route_check_tables(graph, &mixed, trees);

		assert_false(faults.forwarding_loop);
		assert_false(faults.credit_loop);
		lft_set_clear(&mixed);
	}
}

static void check_transition(struct story *story, const struct routes *old,
			     const struct routing_result *result)
{
	const struct routes *routes = result->routes;
	const struct lft_set *tables = &old->lfts;

	for (unsigned i = 0; i < result->interim_count; i++) {
		for (uint32_t sw = 0; sw < tables->count; sw++)
			for (unsigned lid = 0; lid <= story->whole->lid_top; lid++)
				assert_true(lft_row_port(result->interim[i].rows[sw], lid) ==
						    LFT_DROP ||
					    lft_row_port(result->interim[i].rows[sw], lid) ==
						    lft_row_port(tables->rows[sw], lid));
		tables = &result->interim[i];
	}
	check_step(story, routes->graph, tables, &routes->lfts,
		   result->clear_multicast ? routes : old);
}

/* Entries for adapters that worked on the new graph, were in use, and changed all the same. */
static unsigned needless_moves(const struct routes *old, const struct routes *routes)
{
	const struct graph *graph = routes->graph;
	unsigned count = 0;

	for (unsigned lid = 1; lid <= graph->lid_top; lid++) {
		if (graph->endpoint_of_lid[lid] == NO_INDEX)
			continue;
		for (uint32_t sw = 0; sw < graph->switch_count; sw++)
			count += graph->switches[sw].present &&
				 routes_port(old, sw, lid) != routes_port(routes, sw, lid) &&
				 route_arrives(graph, &old->lfts, sw, lid);
	}
	return count;
}

/* Routes the fabric as it now is. Returns the needless moves. */
static unsigned story_step(struct story *story, bool restart)
{
	struct graph *graph = damage_graph(&story->damage);
	const struct routes *old = current(story);
	struct routing_request request = { graph, story->settings, restart ? NULL : old,
					   &old->lfts };
	struct routing_result result;

	routing_run(&request, &result);
	assert_non_null(result.routes);
	if (story->check_transitions) {
		assert_routes_sound(result.routes);
		if (!old->vls && !result.routes->vls)
			check_transition(story, old, &result);
	}

	unsigned moves = needless_moves(old, result.routes);

	routing_result_clear(&story->last);
	story->last = result;
	graph_unref(graph);
	return moves;
}

static void assert_back_home(const struct story *story)
{
	for (uint32_t sw = 0; sw < story->whole->switch_count; sw++)
		for (unsigned lid = 1; lid <= story->whole->lid_top; lid++)
			assert_int_equal(routes_port(current(story), sw, lid),
					 routes_port(story->first.routes, sw, lid));
}

static void repair_everything(struct story *story)
{
	damage_clear(&story->damage);
	damage_init(&story->damage, story->whole);
}

static void random_fault(struct story *story)
{
	struct damage *damage = &story->damage;
	uint32_t port = rng_below(&story->rng, story->whole->port_count);
	unsigned kind = rng_below(&story->rng, 10);

	while (story->whole->ports[port].peer_port == 0 && port + 1 < story->whole->port_count)
		port++;
	if (kind == 0)
		damage->dead[rng_below(&story->rng, story->whole->switch_count)] ^= true;
	else if (kind == 1)
		damage->held_out[port] ^= true;
	else if (kind == 2)
		memset(damage->cut, 0, port * sizeof(bool));
	else
		damage->cut[port] ^= true;
}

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
			random_fault(&story);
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
		random_fault(&story);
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
		repair_everything(&story);
		story_step(&story, false);
		assert_back_home(&story);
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
			random_fault(&story);
			story_step(&story, false);
		}
		repair_everything(&story);
		story_step(&story, false);
		assert_back_home(&story);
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
	assert_routes_sound(current(&story));
	assert_true(bandwidth(current(&story)) > 0.98 * ideal);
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
			random_fault(&story);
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
	assert_routes_sound(current(&story));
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

TEST(only_a_isl_that_changes_pace_with_the_rest_causes_a_fresh_routing)
{
	struct story story;

	story_start(&story, shape_graph("fattree2 6", 0), "auto", false);

	struct graph *first = story.whole, *graph = damage_graph(&story.damage);
	bool *cut = &story.damage.cut[graph_port(graph, 0, 4) - graph->ports];

	story.damage.whole = story.whole = graph;
	for (uint32_t port = 0; port < graph->port_count; port++)
		graph->ports[port].rate_mbps *= 2;
	story_step(&story, false);
	assert_false(story.last.fresh);

	set_rate(graph, 1, 4, 25000);
	*cut = true;
	assert_int_equal(story_step(&story, false), 0);

	set_rate(graph, 0, 4, 25000);
	*cut = false;
	story_step(&story, false);
	assert_true(story.last.fresh);

	set_rate(graph, 2, 4, 25000);
	story_step(&story, false);
	assert_true(story.last.fresh);
	graph_unref(first);
	story_end(&story);
}

TEST(a_new_isl_is_routed_afresh)
{
	struct story story;

	story_start(&story, shape_graph("fattree2 4", 0), "auto", false);
	story.damage.cut[graph_port(story.whole, 0, 3) - story.whole->ports] = true;
	story_step(&story, true);
	assert_false(story.last.fresh);
	repair_everything(&story);
	story_step(&story, false);
	assert_true(story.last.fresh);
	assert_back_home(&story);
	story_end(&story);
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
		cmocka_unit_test(only_a_isl_that_changes_pace_with_the_rest_causes_a_fresh_routing),
		cmocka_unit_test(a_new_isl_is_routed_afresh),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
