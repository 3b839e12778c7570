#include "report/jobs.h"

#include "base/guid_map.h"
#include "routing/jobs/loads.h"
#include "routing/routing.h"
#include "routing/verify/lid_set.h"

#include <math.h>

/* Null for a job with no traffic, or with no routes to judge it by. */
static json_t *describe_job_speed(double speed)
{
	return describe_number(speed > 0 ? speed : NAN);
}

static json_t *describe_job(const struct job_spec *spec, const struct job_speed *speed)
{
	return json_pack("{ss so si si si so si sb so so so si si}", "name", spec->name, "hosts",
			 describe_text(spec->hosts), "ranks", spec->rank_count, "adapters",
			 job_spec_member_count(spec), "absent_adapters", speed->absent, "pattern",
			 spec->pattern ? describe_text(spec->pattern) : json_null(), "flows",
			 spec->own_flows, "tenant", spec->traffic->keeps_apart, "started",
			 describe_time(spec->started_us), "speed", describe_job_speed(speed->speed),
			 "best_speed", describe_job_speed(speed->best), "links", speed->links,
			 "shared_links", speed->shared_links);
}

static json_t *describe_ports(const struct fabric *fabric, const struct job_traffic *traffic)
{
	g_autoptr(GHashTable) port_of_guid = guid_map_new();
	json_t *list = json_array();

	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (!fabric_on_switch(fabric, port) && fabric_is_end_port(fabric, port))
			guid_map_set(port_of_guid, fabric_endpoint_at(fabric, port)->guid, port);
	for (uint32_t i = 0; i < traffic->ports->len; i++) {
		const struct job_port *own = job_traffic_port(traffic, i);
		uint32_t port = guid_map_get(port_of_guid, own->guid);
		bool known = port != NO_INDEX;

		json_array_append_new(
			list, json_pack("{so ss? so sb}", "guid", describe_guid(own->guid), "node",
					known ? fabric_node_of(fabric, port)->name : NULL, "rank",
					own->member ? json_integer(own->rank) : json_null(),
					"present", known && fabric->ports[port].peer != NO_INDEX));
	}
	return list;
}

json_t *report_jobs(struct snapshot *snapshot)
{
	const struct job_set *jobs = snapshot->jobs;
	const char *name = argument_text(snapshot->arguments, "name");
	uint32_t index = name ? job_set_find(jobs, name) : NO_INDEX;

	if (name && index == NO_INDEX) {
		error_set_code(&snapshot->error, ERROR_NOT_FOUND,
			       "no job '%s' is running; 'weft jobs' lists them", name);
		return NULL;
	}

	g_autofree struct job_speed *speeds =
		snapshot->routes ? routing_job_speeds(snapshot->routes, jobs->traffic)
				 : g_new0(struct job_speed, jobs->specs->len + 1);
	json_t *result = name ? describe_job(job_set_at(jobs, index), &speeds[index])
			      : json_pack("{s[]}", "jobs");
	const char *refusal = snapshot->routes && jobs->specs->len
				      ? routing_refuses_jobs(snapshot->routes)
				      : NULL;

	if (name)
		json_object_set_new(
			result, "ports",
			describe_ports(&snapshot->fabric, job_set_at(jobs, index)->traffic));
	for (unsigned i = 0; !name && i < jobs->specs->len; i++)
		json_array_append_new(json_object_get(result, "jobs"),
				      describe_job(job_set_at(jobs, i), &speeds[i]));
	json_object_set_new(result, "not_fitted", refusal ? json_string(refusal) : json_null());
	return result;
}

json_t *describe_job_changes(const struct job_set *jobs, const struct routes *before,
			     const struct routes *after)
{
	g_autofree struct job_speed *then = routing_job_speeds(before, jobs->traffic);
	g_autofree struct job_speed *now = routing_job_speeds(after, jobs->traffic);
	json_t *list = json_array();

	for (unsigned i = 0; i < jobs->specs->len; i++)
		json_array_append_new(list,
				      json_pack("{ss so so}", "name", job_set_at(jobs, i)->name,
						"speed_before", describe_job_speed(then[i].speed),
						"speed", describe_job_speed(now[i].speed)));
	return list;
}

/* Other jobs may have started meanwhile, so only the entries for this one's LIDs count. */
static json_int_t count_moved(const struct job_start *start, const struct routes *after)
{
	const struct graph *graph = after->graph;
	struct net *net = net_new(graph);
	g_autofree uint64_t *lids = lid_set_new(graph);
	json_int_t moved = 0;

	job_add_lids(net, start->jobs->traffic, start->earlier->traffic, lids);
	for (uint32_t node = 0; node < net->node_count; node++) {
		const struct lft_row *old = lft_set_row(&start->before->lfts, net->nodes[node].sw);
		const struct lft_row *row = after->lfts.rows[net->nodes[node].sw];

		for (uint32_t block = 0; old != row && block < graph_lft_blocks(graph); block++)
			if (lids[block])
				moved += __builtin_popcountll(
					lids[block] & lid_set_block_changes(old, row, block));
	}
	net_free(net);
	return moved;
}

static json_t *describe_start(const struct job_start *start, const struct routes *after)
{
	uint32_t index = job_set_find(start->jobs, start->spec->name);
	g_autofree struct job_speed *then = routing_job_speeds(start->before, start->jobs->traffic);
	g_autofree struct job_speed *now = routing_job_speeds(after, start->jobs->traffic);
	g_autoptr(GPtrArray) ended = job_set_subtract(start->earlier, start->jobs);
	json_t *result = describe_job(start->spec, &now[index]), *replaced = json_array();

	for (unsigned i = 0; i < ended->len; i++)
		json_array_append_new(
			replaced, json_string(((const struct job_spec *)ended->pdata[i])->name));
	json_object_update_new(result,
			       json_pack("{sb so sI so}", "dry_run", !start->after, "speed_before",
					 describe_job_speed(then[index].speed), "moved_entries",
					 count_moved(start, after), "replaced", replaced));
	return result;
}

/* The routes that the manager would install, or NULL. */
static struct routes *plan_start(const struct job_start *start)
{
	struct routes *routes = routes_ref(start->before);

	while (routes && !routing_has_followed_job(routes, start->spec->traffic, true)) {
		struct routing_result step;

		routing_improve(&(struct routing_request){ .previous = routes,
							   .threads = 1,
							   .jobs = start->jobs->traffic },
				&step);
		routes_unref(routes);
		routes = g_steal_pointer(&step.routes);
		routing_result_clear(&step);
	}
	return routes;
}

json_t *report_job_start(const struct job_start *start, GError **error)
{
	struct routes *after = start->after ? routes_ref(start->after) : plan_start(start);
	json_t *result = after ? describe_start(start, after) : NULL;

	if (!after)
		error_set(error, "the verifier refused the routes that were planned for the job");
	routes_unref(after);
	return result;
}
