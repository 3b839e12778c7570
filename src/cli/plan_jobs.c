#include "cli/plan_jobs.h"

#include "config/words.h"
#include "routing/jobs/loads.h"

static struct job_spec *resolve(const struct fabric *fabric, const struct plan_job *option,
				unsigned number, GError **error)
{
	const char *sign = option->hosts ? strchr(option->hosts, '=') : NULL;
	g_autofree char *name = sign ? g_strndup(option->hosts, sign - option->hosts)
				     : g_strdup_printf("%u", number);
	const char *hosts[] = { sign ? sign + 1 : option->hosts, NULL };
	struct flows_file *flows =
		option->flows_path ? flows_file_load(option->flows_path, error) : NULL;
	struct job_order order = { name, option->hosts ? hosts : NULL, option->pattern, flows };
	struct job_spec *spec =
		flows || !option->flows_path ? job_spec_resolve(fabric, &order, error) : NULL;

	flows_file_free(flows);
	if (!spec)
		g_prefix_error(error, "job %s: ", name);
	return spec;
}

struct job_set *plan_jobs_resolve(const struct fabric *fabric, const GArray *options,
				  GError **error)
{
	struct job_set *set = job_set_new();

	for (unsigned i = 0; set && i < options->len; i++) {
		struct job_spec *spec =
			resolve(fabric, &g_array_index(options, struct plan_job, i), i + 1, error);
		struct job_set *larger = spec ? job_set_with(set, spec, error) : NULL;

		if (larger && larger->specs->len <= i) {
			error_set(error, "job %s shares its name or a host with an earlier one",
				  spec->name);
			g_clear_pointer(&larger, job_set_unref);
		}
		job_spec_unref(spec);
		job_set_unref(set);
		set = larger;
	}
	return set;
}

/* Takes the routes and the notices of a later result. False if it has no routes. */
static bool adopt(struct routing_result *result, struct routing_result *later)
{
	bool routed = later->routes;

	if (routed) {
		routes_unref(result->routes);
		result->routes = g_steal_pointer(&later->routes);
	}
	g_ptr_array_extend_and_steal(result->notices, g_steal_pointer(&later->notices));
	routing_result_clear(later);
	return routed;
}

void plan_settle(struct routing_result *result, const GPtrArray *jobs, unsigned threads)
{
	struct routing_result better;

	while (routing_can_improve(result->routes, jobs)) {
		routing_improve(&(struct routing_request){ .previous = result->routes,
							   .threads = threads,
							   .jobs = jobs },
				&better);
		if (!adopt(result, &better))
			return;
	}
}

static void start_one_by_one(const struct job_set *jobs, unsigned threads,
			     struct routing_result *result)
{
	for (unsigned count = 1; count <= jobs->specs->len; count++) {
		g_autoptr(GPtrArray) running = job_list_new();

		for (unsigned i = 0; i < count; i++)
			g_ptr_array_add(running, job_traffic_ref(jobs->traffic->pdata[i]));
		plan_settle(result, running, threads);
	}
}

static void start_together(const struct job_set *jobs, struct routing_request request,
			   struct routing_result *result)
{
	struct routing_result fresh;

	request.rebalance = true;
	request.installed = NULL;
	request.jobs = jobs->traffic;
	routing_run(&request, &fresh);
	g_ptr_array_set_size(fresh.notices, 0);
	adopt(result, &fresh);
}

void plan_jobs_start(const struct job_set *jobs, bool together,
		     const struct routing_request *request, struct routing_result *result,
		     json_t *row)
{
	const char *refusal = routing_refuses_jobs(result->routes);
	g_autofree struct job_speed *before = routing_job_speeds(result->routes, jobs->traffic);
	int64_t start_us = g_get_monotonic_time();

	if (refusal)
		notices_add(result->notices, "the routes are not fitted to the jobs: %s", refusal);
	else if (together)
		start_together(jobs, *request, result);
	else
		start_one_by_one(jobs, request->threads, result);
	json_object_set_new(row, "job_seconds",
			    json_real((double)(g_get_monotonic_time() - start_us) / 1e6));

	g_autofree struct job_speed *after = routing_job_speeds(result->routes, jobs->traffic);
	json_t *list = json_array();

	for (unsigned i = 0; i < jobs->specs->len; i++)
		json_array_append_new(
			list, json_pack("{ss si sf sf}", "name", job_set_at(jobs, i)->name,
					"adapters", job_spec_member_count(job_set_at(jobs, i)),
					"speed_before", before[i].speed, "speed", after[i].speed));
	json_object_set_new(row, "jobs", list);
}
