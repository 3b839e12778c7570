#include "support/story.h"

#include "support/check.h"
#include "support/route_check.h"

const struct routes *story_routes(const struct story *story)
{
	return story->last.routes ? story->last.routes : story->first.routes;
}

void story_start(struct story *story, struct graph *whole, const char *engine, bool vls)
{
	g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);

	*story = (struct story){ whole, .settings = routing_settings_new(engine, notices, NULL) };
	story->settings->qos = vls;
	story->settings->auto_max_vls = vls ? 8 : 1;
	damage_init(&story->damage, whole);
	routing_run(&(struct routing_request){ whole, story->settings }, &story->first);
	assert_non_null(story->first.routes);
}

void story_end(struct story *story)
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

unsigned story_repair(struct story *story, bool restart)
{
	struct graph *graph = damage_graph(&story->damage);
	const struct routes *old = story_routes(story);
	struct routing_request request = { graph, story->settings, restart ? NULL : old, &old->lfts,
					   .jobs = story->jobs };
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

static void assert_same_sls(const struct routes *old, const struct routes *routes)
{
	for (uint32_t source = 0; source < old->graph->endpoint_count; source++)
		for (unsigned lid = 1; lid <= old->graph->lid_top; lid++)
			assert_int_equal(routes_path_sl(old, source, lid, 0),
					 routes_path_sl(routes, source, lid, 0));
}

/* On several VLs, a mix of old and new tables is judged as routes of its own. */
static void check_mix_on_vls(struct story *story, const struct routes *old,
			     const struct routes *routes)
{
	struct routes mixed = *routes;

	mixed.lfts = lft_set_new(routes->lfts.count);
	for (uint32_t sw = 0; sw < mixed.lfts.count; sw++)
		mixed.lfts.rows[sw] =
			lft_row_ref((rng_below(&story->rng, 2) ? old : routes)->lfts.rows[sw]);
	assert_routes_sound(&mixed);
	assert_same_sls(old, routes);
	lft_set_clear(&mixed.lfts);
}

void story_settle(struct story *story)
{
	story->improved_entries = 0;
	for (unsigned steps = 0; routing_can_improve(story_routes(story), story->jobs); steps++) {
		const struct routes *old = story_routes(story);
		struct routing_result result;

		assert_in_range(steps, 0, 100);
		routing_improve(&(struct routing_request){ .previous = old, .jobs = story->jobs },
				&result);
		assert_non_null(result.routes);
		assert_int_equal(result.interim_count, 0);
		if (story->check_transitions && (result.moved_entries || result.clear_multicast)) {
			assert_routes_sound(result.routes);
			if (old->vls)
				check_mix_on_vls(story, old, result.routes);
			else
				check_transition(story, old, &result);
		}
		story->improved_entries += result.moved_entries;
		routes_unref(story->last.routes);
		story->last.routes = g_steal_pointer(&result.routes);
		routing_result_clear(&result);
	}
}

unsigned story_step(struct story *story, bool restart)
{
	unsigned moves = story_repair(story, restart);

	story_settle(story);
	return moves;
}

bool story_is_home(const struct story *story)
{
	for (uint32_t sw = 0; sw < story->whole->switch_count; sw++)
		for (unsigned lid = 1; lid <= story->whole->lid_top; lid++)
			if (routes_port(story_routes(story), sw, lid) !=
			    routes_port(story->first.routes, sw, lid))
				return false;
	return true;
}

void story_undo_faults(struct story *story)
{
	damage_clear(&story->damage);
	damage_init(&story->damage, story->whole);
}

void story_random_fault(struct story *story)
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
