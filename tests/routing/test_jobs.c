/* Routes fitted to jobs: how fast they are, what they leave alone, and how they fare in faults. */
#include "routing/jobs/loads.h"
#include "routing/rating.h"
#include "support/check.h"
#include "support/jobs.h"
#include "support/story.h"

enum { ALL_TO_ALL };

struct cluster {
	struct story story;
	GPtrArray *jobs;
	GArray *idle; /* GUIDs */
};

static void cluster_start(struct cluster *cluster, struct graph *graph, uint64_t seed)
{
	story_start(&cluster->story, graph, "auto", false);
	cluster->story.rng = (struct rng){ seed };
	cluster->story.check_transitions = true;
	cluster->jobs = job_list_new();
	cluster->idle = g_array_new(false, false, sizeof(uint64_t));
	for (uint32_t i = 0; i < graph->endpoint_count; i++)
		if (graph->endpoints[i].kind == ENDPOINT_HOST)
			g_array_append_val(cluster->idle, graph->endpoints[i].guid);
}

static void cluster_end(struct cluster *cluster)
{
	story_end(&cluster->story);
	g_ptr_array_unref(cluster->jobs);
	g_array_unref(cluster->idle);
}

/* Keeps the first jobs, adds one unless it is NULL, and lets the routes follow. */
static void set_jobs(struct cluster *cluster, unsigned kept, struct job_traffic *added)
{
	GPtrArray *jobs = job_list_new();

	for (unsigned i = 0; i < kept; i++)
		g_ptr_array_add(jobs, job_traffic_ref(cluster->jobs->pdata[i]));
	if (added)
		g_ptr_array_add(jobs, added);
	g_ptr_array_unref(cluster->jobs);
	cluster->story.jobs = cluster->jobs = jobs;
	story_settle(&cluster->story);
}

/* On idle hosts in random order. */
static struct job_traffic *draw_job(struct cluster *cluster, uint32_t size, unsigned stride)
{
	struct job_traffic *job = job_traffic_new();

	job->all_to_all = stride == ALL_TO_ALL;
	for (uint32_t rank = 0; rank < size; rank++) {
		uint32_t index = rng_below(&cluster->story.rng, cluster->idle->len);
		struct job_port port = { g_array_index(cluster->idle, uint64_t, index), rank,
					 .member = true };

		g_array_remove_index_fast(cluster->idle, index);
		g_array_append_val(job->ports, port);
		if (stride)
			g_array_append_vals(job->flows,
					    &(struct job_flow){ rank, (rank + stride) % size, 1 },
					    1);
	}
	return job;
}

static void start_job(struct cluster *cluster, uint32_t size, unsigned stride)
{
	set_jobs(cluster, cluster->jobs->len, draw_job(cluster, size, stride));
}

static double speed(const struct cluster *cluster, unsigned index)
{
	return job_speed_in_routes(story_routes(&cluster->story), cluster->jobs, index);
}

TEST(a_ring_in_any_order_gets_a_whole_tree_at_full_speed)
{
	static const char *const shapes[] = { "fattree3 8", "fattree3 6", "fattree2 12" };

	for (unsigned seed = 0; seed < 9; seed++) {
		struct cluster cluster;

		cluster_start(&cluster, shape_graph(shapes[seed % 3], seed % 2), seed);
		start_job(&cluster, cluster.idle->len, 1);
		assert_true(job_speed_in_routes(cluster.story.first.routes, cluster.jobs, 0) <=
			    0.5);
		assert_float_equal(speed(&cluster, 0), 1, 1e-6);
		cluster_end(&cluster);
	}
}

TEST(jobs_that_are_fitted_together_fill_the_tree)
{
	struct cluster cluster;
	struct story *story = &cluster.story;

	cluster_start(&cluster, shape_graph("fattree3 8", 0), 1);
	for (unsigned i = 0; i < 4; i++)
		start_job(&cluster, 32, 1 + i);
	routing_result_clear(&story->last);
	routing_run(&(struct routing_request){ story->whole, story->settings, .rebalance = true,
					       .jobs = cluster.jobs },
		    &story->last);
	assert_false(routing_can_improve(story->last.routes, cluster.jobs));
	for (unsigned i = 0; i < 4; i++)
		assert_float_equal(speed(&cluster, i), 1, 1e-6);
	cluster_end(&cluster);
}

static void assert_only_members_moved(const struct routes *old, const struct routes *routes,
				      const struct job_traffic *job)
{
	const struct graph *graph = routes->graph;

	for (const struct graph_endpoint *owner = graph->endpoints;
	     owner < graph->endpoints + graph->endpoint_count; owner++) {
		bool member = false;

		for (uint32_t i = 0; i < job->ports->len; i++)
			member |= job_traffic_port(job, i)->guid == owner->guid;
		for (uint32_t sw = 0; sw < graph->switch_count; sw++)
			for (unsigned offset = member; offset < graph_lid_count(owner); offset++)
				assert_int_equal(routes_port(old, sw, owner->lid + offset),
						 routes_port(routes, sw, owner->lid + offset));
	}
}

TEST(on_any_fabric_a_job_moves_only_its_own_entries_and_gives_them_back)
{
	for (unsigned seed = 0; seed < 60; seed++) {
		struct rng rng = { seed };
		struct cluster cluster;

		cluster_start(&cluster, random_graph(&rng), seed);
		while (cluster.story.whole->switch_count && cluster.idle->len > 4 &&
		       cluster.jobs->len < 3) {
			struct routes *old = routes_ref(story_routes(&cluster.story));

			start_job(&cluster, 3 + rng_below(&rng, cluster.idle->len / 2),
				  rng_below(&rng, 3));
			assert_only_members_moved(old, story_routes(&cluster.story),
						  cluster.jobs->pdata[cluster.jobs->len - 1]);
			routes_unref(old);
		}
		set_jobs(&cluster, 0, NULL);
		assert_true(story_is_home(&cluster.story));
		cluster_end(&cluster);
	}
}

/* On a few of these fabrics the job's routes take several steps to install. */
TEST(on_a_damaged_fabric_a_job_moves_no_other_route_and_leaves_multicast_alone)
{
	for (unsigned seed = 0; seed < 1200; seed++) {
		struct rng rng = { seed };
		struct cluster cluster;
		struct story *story = &cluster.story;

		cluster_start(&cluster, random_graph(&rng), seed);
		story->check_transitions = false;
		while (story->whole->switch_count && cluster.idle->len > 4 &&
		       cluster.jobs->len < 3) {
			for (unsigned fault = 0; fault < 3; fault++) {
				story_random_fault(story);
				story_step(story, false);
			}

			struct routes *old = routes_ref(story_routes(story));

			start_job(&cluster, 3 + rng_below(&rng, cluster.idle->len / 2),
				  rng_below(&rng, 3));
			assert_memory_equal(old->tree_ports, story_routes(story)->tree_ports,
					    old->graph->switch_count);
			assert_only_members_moved(old, story_routes(story),
						  cluster.jobs->pdata[cluster.jobs->len - 1]);
			routes_unref(old);
		}
		cluster_end(&cluster);
	}
}

/* A job that a later one has slowed is owed nothing by a repair that touches neither. */
TEST(a_repair_that_slows_no_job_moves_no_route_to_one)
{
	for (unsigned seed = 0; seed < 8; seed++) {
		struct cluster cluster;

		cluster_start(&cluster, shape_graph("torus 4 4 1 4", 0), seed);
		for (unsigned i = 0; i < 4; i++)
			start_job(&cluster, 15, i % 2);
		assert_int_equal(story_step(&cluster.story, false), 0);
		assert_int_equal(cluster.story.improved_entries, 0);
		assert_int_equal(story_step(&cluster.story, true), 0);
		assert_int_equal(cluster.story.improved_entries, 0);
		cluster_end(&cluster);
	}
}

TEST(the_speeds_that_are_reported_are_those_of_the_tables)
{
	struct cluster cluster;

	cluster_start(&cluster, shape_graph("torus 4 3 2 3", 0), 3);
	for (unsigned stride = 0; stride < 3; stride++)
		start_job(&cluster, 20, stride);

	g_autofree struct job_speed *speeds =
		routing_job_speeds(story_routes(&cluster.story), cluster.jobs);

	for (unsigned i = 0; i < cluster.jobs->len; i++)
		assert_float_equal(speeds[i].speed, speed(&cluster, i), 1e-6);
	cluster_end(&cluster);
}

TEST(a_footprint_is_not_used_once_its_jobs_routes_have_moved)
{
	struct cluster cluster;

	cluster_start(&cluster, shape_graph("fattree3 8", 0), 5);
	start_job(&cluster, 100, 1);

	const struct routes *fitted = story_routes(&cluster.story);
	struct net *net = net_new(fitted->graph);
	struct job_loads *before =
		job_loads_new(net, &cluster.story.first.routes->lfts, cluster.jobs, NULL);
	struct job_loads *after =
		job_loads_new(net, &fitted->lfts, cluster.jobs, before->footprints);

	assert_true(1 / job_loads_peak(before, before->jobs) < speed(&cluster, 0) - 0.1);
	assert_float_equal(1 / job_loads_peak(after, after->jobs), speed(&cluster, 0), 1e-6);
	job_loads_free(after);
	job_loads_free(before);
	net_free(net);
	cluster_end(&cluster);
}

TEST(other_traffic_with_a_jobs_hosts_stays_balanced)
{
	struct cluster cluster;
	struct rating before, after;

	cluster_start(&cluster, shape_graph("fattree3 8", 0), 5);
	start_job(&cluster, 100, 1);
	rating_measure(cluster.story.first.routes, 1, &before);
	rating_measure(story_routes(&cluster.story), 1, &after);
	assert_true(after.bandwidth > 0.9 * before.bandwidth);
	cluster_end(&cluster);
}

TEST(a_job_regains_its_speed_after_a_cut_and_keeps_its_routes_over_a_restart)
{
	struct cluster cluster;
	struct story *story = &cluster.story;

	cluster_start(&cluster, shape_graph("fattree3 8", 0), 7);
	start_job(&cluster, cluster.idle->len, 1);
	for (unsigned port = 5; port <= 8; port++) {
		story->damage.cut[graph_port(story->whole, port, port) - story->whole->ports] =
			true;
		story_step(story, false);
		assert_true(speed(&cluster, 0) >= 0.5);
		story_undo_faults(story);
		story_step(story, false);
		assert_float_equal(speed(&cluster, 0), 1, 1e-6);
	}
	story_step(story, true);
	assert_int_equal(story->last.moved_entries + story->improved_entries, 0);
	cluster_end(&cluster);
}

/* Half of the tree is idle, so the loss of a few cables need cost nothing. */
TEST(a_new_master_fits_a_job_again_if_it_had_to_repair_its_routes)
{
	for (unsigned seed = 0; seed < 8; seed++) {
		struct cluster cluster;
		struct story *story = &cluster.story;

		cluster_start(&cluster, shape_graph("fattree2 16", 0), seed);
		start_job(&cluster, 48, 1);
		for (unsigned leaf = 1; leaf <= 4; leaf++)
			story->damage.cut[graph_port(story->whole, leaf, 8 + leaf) -
					  story->whole->ports] = true;
		story_step(story, true);
		assert_float_equal(speed(&cluster, 0), 1, 1e-6);
		cluster_end(&cluster);
	}
}

TEST(every_state_between_faults_and_jobs_is_free_of_loops)
{
	for (unsigned seed = 0; seed < 40; seed++) {
		struct rng rng = { seed };
		struct cluster cluster;

		cluster_start(&cluster, random_graph(&rng), seed);
		for (unsigned step = 0; cluster.story.whole->switch_count && step < 6; step++) {
			if (cluster.idle->len > 4)
				set_jobs(&cluster, rng_below(&rng, cluster.jobs->len + 1),
					 draw_job(&cluster, 4, rng_below(&rng, 3)));
			story_random_fault(&cluster.story);
			story_step(&cluster.story, rng_below(&rng, 8) == 0);
		}
		cluster_end(&cluster);
	}
}

TEST(tenants_that_share_every_leaf_share_no_link)
{
	struct cluster cluster;

	cluster_start(&cluster, shape_graph("fattree2 8", 0), 0);
	for (unsigned tenant = 0; tenant < 2; tenant++) {
		struct job_traffic *job = job_traffic_new();

		*job = (struct job_traffic){ job->ports, job->flows, .all_to_all = 1,
					     .keeps_apart = true };
		for (uint32_t i = tenant; i < cluster.idle->len; i += 2)
			g_array_append_vals(
				job->ports,
				&(struct job_port){ g_array_index(cluster.idle, uint64_t,
								  i / 4 * 4 + (i + i / 4) % 4),
						    i / 2, .member = true },
				1);
		set_jobs(&cluster, tenant, job);
	}

	g_autofree struct job_speed *before =
		routing_job_speeds(cluster.story.first.routes, cluster.jobs);
	g_autofree struct job_speed *after =
		routing_job_speeds(story_routes(&cluster.story), cluster.jobs);

	assert_int_not_equal(before[0].shared_links, 0);
	assert_int_equal(after[0].shared_links, 0);
	assert_true(speed(&cluster, 0) > 0.85 && speed(&cluster, 1) > 0.85);
	cluster_end(&cluster);
}

TEST(other_engines_and_several_vls_refuse_jobs)
{
	struct story story;

	story_start(&story, shape_graph("fattree2 4", 0), "updn", false);
	assert_non_null(strstr(routing_refuses_jobs(story.first.routes), "auto and ftree"));
	story_end(&story);
	story_start(&story, shape_graph("torus 6 6 1 2", 0), "auto", true);
	assert_non_null(strstr(routing_refuses_jobs(story.first.routes), "several VLs"));
	story_end(&story);
	story_start(&story, shape_graph("fattree2 4", 0), "ftree", false);
	assert_null(routing_refuses_jobs(story.first.routes));
	story_end(&story);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_ring_in_any_order_gets_a_whole_tree_at_full_speed),
		cmocka_unit_test(jobs_that_are_fitted_together_fill_the_tree),
		cmocka_unit_test(
			on_any_fabric_a_job_moves_only_its_own_entries_and_gives_them_back),
		cmocka_unit_test(
			on_a_damaged_fabric_a_job_moves_no_other_route_and_leaves_multicast_alone),
		cmocka_unit_test(a_repair_that_slows_no_job_moves_no_route_to_one),
		cmocka_unit_test(the_speeds_that_are_reported_are_those_of_the_tables),
		cmocka_unit_test(a_footprint_is_not_used_once_its_jobs_routes_have_moved),
		cmocka_unit_test(other_traffic_with_a_jobs_hosts_stays_balanced),
		cmocka_unit_test(
			a_job_regains_its_speed_after_a_cut_and_keeps_its_routes_over_a_restart),
		cmocka_unit_test(a_new_master_fits_a_job_again_if_it_had_to_repair_its_routes),
		cmocka_unit_test(every_state_between_faults_and_jobs_is_free_of_loops),
		cmocka_unit_test(tenants_that_share_every_leaf_share_no_link),
		cmocka_unit_test(other_engines_and_several_vls_refuse_jobs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
