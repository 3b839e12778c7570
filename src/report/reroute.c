/* Compares routes before and after a fresh routing, and lists the links that routes avoid. */
#include "report/describe.h"
#include "report/jobs.h"
#include "report/links.h"
#include "report/reports.h"
#include "routing/rating.h"
#include "routing/routing.h"
#include "settings/settings.h"

static json_t *describe_rating(const struct routes *routes)
{
	struct rating rating;

	rating_measure(routes, 1, &rating);

	json_t *result = json_pack("{ss so so sI so}", "engine", routes->engine, "bandwidth",
				   describe_number(rating.bandwidth), "shift_bandwidth",
				   describe_number(rating.shift_bandwidth), "max_link_load",
				   (json_int_t)rating.max_link_load, "mean_hops",
				   describe_number(rating.mean_hops));

	rating_clear(&rating);
	return result;
}

static json_t *compare_routes(const struct job_set *jobs, const struct routes *before,
			      const struct routes *after, bool dry_run)
{
	json_int_t entries = 0, moved = 0;

	for (uint32_t sw = 0; sw < MIN(before->lfts.count, after->lfts.count); sw++) {
		for (unsigned lid = 1; lid <= before->graph->lid_top; lid++) {
			unsigned port = routes_port(before, sw, lid);

			entries += port != LFT_DROP;
			moved += port != LFT_DROP && port != routes_port(after, sw, lid);
		}
	}
	return json_pack("{sb sI sI sI sI so so so}", "dry_run", dry_run, "entries", entries,
			 "moved_entries", moved, "pairs",
			 (json_int_t)after->host_count * (after->host_count - 1), "pairs_cut_off",
			 (json_int_t)routing_pairs_cut_off(before, after), "before",
			 describe_rating(before), "after", describe_rating(after), "jobs",
			 describe_job_changes(jobs, before, after));
}

json_t *report_reroute_preview(struct snapshot *snapshot)
{
	struct routing_request request = {
		.graph = snapshot->routes->graph,
		.settings = snapshot->settings->routing,
		.previous = snapshot->routes,
		.rebalance = true,
		.threads = 1,
		.jobs = snapshot->jobs->traffic,
	};
	struct routing_result result;
	json_t *preview = NULL;

	routing_run(&request, &result);
	if (result.routes)
		preview = compare_routes(snapshot->jobs, snapshot->routes, result.routes, true);
	else
		error_set(&snapshot->error,
			  "no engine that is allowed can route this fabric afresh");
	routing_result_clear(&result);
	return preview;
}

json_t *report_reroute(struct snapshot *snapshot)
{
	if (!snapshot->routes || !snapshot->tables_installed) {
		error_set(&snapshot->error, "the new routes are not installed on every switch; "
					    "see 'weft status'");
		return NULL;
	}
	return compare_routes(snapshot->jobs, snapshot->earlier_routes, snapshot->routes, false);
}

/* The links, among those named, that routes avoid although nobody drained them. */
static json_t *list_held(struct snapshot *snapshot)
{
	g_autoptr(GArray) ports = links_list(snapshot);
	json_t *links = json_array();

	for (unsigned i = 0; i < ports->len; i++) {
		uint32_t port = g_array_index(ports, uint32_t, i);

		if (strcmp(snapshot_link_state(snapshot, port), "held") == 0)
			json_array_append_new(links, describe_port(&snapshot->fabric, port));
	}
	return links;
}

json_t *report_release(struct snapshot *snapshot)
{
	json_t *held = list_held(snapshot);

	snapshot->bad_news = json_array_size(held);
	return json_pack("{so}", "still_held", held);
}
