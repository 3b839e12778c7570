/*
 * Times routing on one thread, with no manager around it, and measures how repairs wear routes.
 *
 *	routing_speed fresh|repair|ring|all-to-all|wear SHAPE [COUNT [VLS]]
 */
#include "routing/jobs/loads.h"
#include "routing/rating.h"
#include "routing/routing.h"
#include "support/damage.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { JOB_ADAPTERS = 1024, RUNS_BY_DEFAULT = 10, CABLES_DOWN = 10, LOOKS = 10 };

struct bench {
	struct graph *whole;
	struct routing_settings *settings;
	struct routes *routes;
	struct damage damage;
	struct rng rng;
	uint64_t improved_entries;
};

static double cpu_s(void)
{
	return (double)clock() / CLOCKS_PER_SEC;
}

static int by_value(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static void print_summary(const char *what, double *values, unsigned count)
{
	qsort(values, count, sizeof(*values), by_value);
	printf("%s: median %.3f, least %.3f, most %.3f, of %u\n", what, values[count / 2],
	       values[0], values[count - 1], count);
}

static void take(struct bench *bench, struct routing_result *result)
{
	INVARIANT(result->routes);
	routes_unref(bench->routes);
	bench->routes = g_steal_pointer(&result->routes);
	routing_result_clear(result);
}

/* Returns the CPU seconds that routing took. */
static double route(struct bench *bench, bool afresh)
{
	struct graph *graph = damage_graph(&bench->damage);
	struct routing_request request = { graph, bench->settings, afresh ? NULL : bench->routes,
					   afresh ? NULL : &bench->routes->lfts, .threads = 1 };
	struct routing_result result;
	double start_s = cpu_s();

	routing_run(&request, &result);
	start_s = cpu_s() - start_s;
	take(bench, &result);
	graph_unref(graph);
	return start_s;
}

static double settle(struct bench *bench, const GPtrArray *jobs)
{
	struct routing_result result;
	double start_s = cpu_s();

	while (routing_can_improve(bench->routes, jobs)) {
		routing_improve(&(struct routing_request){ .previous = bench->routes,
							   .threads = 1,
							   .jobs = jobs },
				&result);
		bench->improved_entries += result.moved_entries;
		take(bench, &result);
	}
	return cpu_s() - start_s;
}

static bool *cut_a_cable(struct bench *bench)
{
	for (;;) {
		uint32_t port = rng_below(&bench->rng, bench->whole->port_count);

		if (bench->whole->ports[port].peer != NO_INDEX && !bench->damage.cut[port]) {
			bench->damage.cut[port] = true;
			return &bench->damage.cut[port];
		}
	}
}

static void time_fresh(struct bench *bench, double *values, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		values[i] = route(bench, true);
	print_summary("routing plus verification (CPU s)", values, count);
}

static void time_repairs(struct bench *bench, double *values, unsigned count)
{
	for (unsigned i = 0; i < count; i++) {
		bool *cut = cut_a_cable(bench);

		values[i] = route(bench, false);
		*cut = false;
		route(bench, false);
		settle(bench, NULL);
	}
	printf("VLs: %u\n", bench->routes->vls ? bench->routes->vls->count : 1);
	print_summary("repair of one cut cable (CPU s)", values, count);
}

/* Jobs in random order, scattered over the fabric, which fills up as they start. */
static void time_jobs(struct bench *bench, double *values, unsigned count, bool all_to_all)
{
	uint32_t *hosts =
		g_memdup2(bench->routes->host_order, bench->routes->host_count * sizeof(*hosts));
	uint32_t idle = bench->routes->host_count;
	const struct graph *graph = graph_ref(bench->routes->graph);
	g_autoptr(GPtrArray) jobs = job_list_new();

	for (count = MIN(count, idle / JOB_ADAPTERS); jobs->len < count;) {
		struct job_traffic *job = job_traffic_new();
		GPtrArray *more = job_list_new();

		job->all_to_all = all_to_all;
		for (uint32_t rank = 0; rank < JOB_ADAPTERS; rank++) {
			uint32_t *host = &hosts[rng_below(&bench->rng, idle)];
			struct job_port port = { graph->endpoints[*host].guid, rank,
						 .member = true };

			*host = hosts[--idle];
			g_array_append_val(job->ports, port);
			if (!all_to_all)
				g_array_append_vals(
					job->flows,
					&(struct job_flow){ rank, (rank + 1) % JOB_ADAPTERS, 1 },
					1);
		}
		for (unsigned i = 0; i < jobs->len; i++)
			g_ptr_array_add(more, job_traffic_ref(jobs->pdata[i]));
		g_ptr_array_add(more, job);
		g_ptr_array_unref(jobs);
		jobs = more;
		values[jobs->len - 1] = settle(bench, jobs);
	}
	if (count)
		print_summary("a job of 1,024 adapters, planned and verified (CPU s)", values,
			      count);
	graph_unref((struct graph *)graph);
	g_free(hosts);
}

static void time_rings(struct bench *bench, double *values, unsigned count)
{
	time_jobs(bench, values, count, false);
}

static void time_all_to_all(struct bench *bench, double *values, unsigned count)
{
	time_jobs(bench, values, count, true);
}

static double fullest_link(const struct routes *routes)
{
	struct rating rating;

	rating_measure(routes, 1, &rating);
	rating_clear(&rating);
	return (double)rating.max_link_load;
}

/* Each repair follows a cut or a return, and cuts are the more frequent. */
static void measure_wear(struct bench *bench, double *values, unsigned count)
{
	bool *down[CABLES_DOWN] = { NULL };
	unsigned looks = 0;
	double settling_s = 0;

	for (unsigned i = 1; i <= count; i++) {
		bool **cut = &down[rng_below(&bench->rng, CABLES_DOWN)];

		if (*cut && i % 2)
			*g_steal_pointer(cut) = false;
		else
			*cut = cut_a_cable(bench);
		route(bench, false);
		settling_s += settle(bench, NULL);
		if (i % MAX(count / LOOKS, 1))
			continue;

		struct bench fresh = *bench;

		fresh.routes = NULL;
		route(&fresh, true);
		values[looks++] = fullest_link(bench->routes) / fullest_link(fresh.routes);
		routes_unref(fresh.routes);
	}
	print_summary("the fullest link over that of a fresh routing", values, looks);
	printf("after each repair, on average: %.3f CPU s, %" PRIu64 " entries\n",
	       settling_s / count, bench->improved_entries / MAX(count, 1));
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(struct bench *bench, double *values, unsigned count);
	} modes[] = { { "fresh", time_fresh },
		      { "repair", time_repairs },
		      { "ring", time_rings },
		      { "all-to-all", time_all_to_all },
		      { "wear", measure_wear } };
	unsigned count = argc > 3 ? MAX(strtoul(argv[3], NULL, 10), 1) : RUNS_BY_DEFAULT;

	for (size_t i = 0; argc > 2 && i < G_N_ELEMENTS(modes); i++) {
		if (!g_str_equal(argv[1], modes[i].name))
			continue;

		g_autofree double *values = g_new(double, count);
		struct bench bench = { shape_graph(argv[2], 0),
				       routing_settings_new(NULL, NULL, NULL) };

		bench.settings->auto_max_vls = argc > 4 ? strtoul(argv[4], NULL, 10) : 1;
		bench.settings->qos = bench.settings->auto_max_vls > 1;
		damage_init(&bench.damage, bench.whole);
		route(&bench, true);
		modes[i].run(&bench, values, count);
		routes_unref(bench.routes);
		damage_clear(&bench.damage);
		routing_settings_unref(bench.settings);
		graph_unref(bench.whole);
		return 0;
	}
	fputs("usage: routing_speed fresh|repair|ring|all-to-all|wear SHAPE [COUNT [VLS]]\n",
	      stderr);
	return 2;
}
