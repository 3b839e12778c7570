/* `weft reroute` and `weft release`. */
#include "control/commands.h"
#include "control/operator/describe.h"
#include "control/operator/links.h"
#include "routing/rating.h"
#include "routing/routing.h"
#include "sm/sm.h"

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

static json_t *compare_routes(const struct routes *before, const struct routes *after, bool dry_run)
{
	json_int_t entries = 0, moved = 0;

	for (uint32_t sw = 0; sw < MIN(before->lfts.count, after->lfts.count); sw++) {
		for (unsigned lid = 1; lid <= before->graph->lid_top; lid++) {
			unsigned port = routes_port(before, sw, lid);

			entries += port != LFT_DROP;
			moved += port != LFT_DROP && port != routes_port(after, sw, lid);
		}
	}
	return json_pack("{sb sI sI so so}", "dry_run", dry_run, "entries", entries,
			 "moved_entries", moved, "before", describe_rating(before), "after",
			 describe_rating(after));
}

static json_t *report_preview(struct snapshot *snapshot)
{
	struct routing_request request = {
		.graph = snapshot->routes->graph,
		.settings = snapshot->settings->routing,
		.previous = snapshot->routes,
		.installed = &snapshot->routes->lfts,
		.rebalance = true,
		.threads = 1,
	};
	struct routing_result result;
	json_t *preview = NULL;

	routing_run(&request, &result);
	if (result.routes)
		preview = compare_routes(snapshot->routes, result.routes, true);
	else
		error_set(&snapshot->error,
			  "no engine that is allowed can route this fabric afresh");
	routing_result_clear(&result);
	return preview;
}

static json_t *report_change(struct snapshot *snapshot)
{
	if (!snapshot->routes || !snapshot->tables_installed) {
		error_set(&snapshot->error, "the new routes are not installed on every switch; "
					    "see 'weft status'");
		return NULL;
	}
	return compare_routes(snapshot->earlier_routes, snapshot->routes, false);
}

static void after_reroute(struct call *call)
{
	snapshot_retake(call);
	snapshot_run(call, report_change, snapshot_answer);
}

static void handle_reroute(struct call *call)
{
	if (!snapshot_needs_master(call))
		return;
	if (!snapshot_take(call, 0)->routes)
		call_fail(call, "this fabric has no switch, and so no routes");
	else if (argument_flag(call->arguments, "dry-run"))
		snapshot_run(call, report_preview, snapshot_answer);
	else
		call_await_ticket(call, sm_reroute(call->host->sm), after_reroute);
}

static void render_rating(struct table *table, const char *name, const json_t *rating)
{
	table_cell(table, STYLE_PLAIN, "%s", name);
	table_cell(table, STYLE_PLAIN, "%s", member_text(rating, "engine"));
	table_cell(table, STYLE_PLAIN, "%.1f%%", 100 * member_number(rating, "bandwidth"));
	table_cell(table, STYLE_PLAIN, "%.1f%%", 100 * member_number(rating, "shift_bandwidth"));
	table_cell(table, STYLE_PLAIN, "%" PRId64, member_integer(rating, "max_link_load"));
	table_cell(table, STYLE_PLAIN, "%.2f", member_number(rating, "mean_hops"));
	table_end_row(table);
}

static void render_reroute(const json_t *result, struct output *out)
{
	bool dry_run = member_flag(result, "dry_run");
	struct table *table = table_new(
		"|ENGINE|RANDOM BANDWIDTH|SHIFT BANDWIDTH|MOST PAIRS ON A LINK|MEAN HOPS");

	render_rating(table, dry_run ? "now" : "before", json_object_get(result, "before"));
	render_rating(table, dry_run ? "rerouted" : "now", json_object_get(result, "after"));
	table_finish(table, out);
	output_line(out, "%" PRId64 " of %" PRId64 " table entries %s.",
		    member_integer(result, "moved_entries"), member_integer(result, "entries"),
		    dry_run ? "would move; nothing was changed" : "moved");
}

const struct command command_reroute = {
	.name = "reroute",
	.summary = "Route the whole fabric afresh, for the best balance",
	.details =
		"Repairs and restarts keep the routes that work, so balance can wear over time.\n"
		"Packets on a route that moves may be dropped or reordered.",
	.example = "reroute --dry-run",
	.arguments = { { "dry-run", ARGUMENT_FLAG,
			 "only show the gain, and how much would move" } },
	.changes = true,
	.handle = handle_reroute,
	.render = render_reroute,
};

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

static json_t *report_release(struct snapshot *snapshot)
{
	json_t *held = list_held(snapshot);

	snapshot->bad_news = json_array_size(held);
	return json_pack("{so}", "still_held", held);
}

static void after_release(struct call *call)
{
	snapshot_retake(call);
	snapshot_run(call, report_release, snapshot_answer);
}

static void handle_release(struct call *call)
{
	struct target target;
	uint64_t ticket = 0;
	bool named = argument_text(call->arguments, "node");

	if (!snapshot_needs_master(call) ||
	    (named && !names_find_one(call, "node", NAMING_EXACT, &target)))
		return;

	g_autoptr(GArray) ports = g_array_new(FALSE, FALSE, sizeof(uint32_t));

	snapshot_take(call, 0);
	if (named)
		names_list_ports(sm_fabric(call->host->sm), &target, ports);
	else
		g_array_append_vals(ports, &(uint32_t){ NO_INDEX }, 1);
	for (unsigned i = 0; i < ports->len; i++)
		ticket = sm_release(call->host->sm, g_array_index(ports, uint32_t, i));
	call_await_ticket(call, ticket, after_release);
}

static void render_release(const json_t *result, struct output *out)
{
	const json_t *held = json_object_get(result, "still_held");

	output_line(out, json_array_size(held) ? "Routes still avoid these links; ask 'weft why':"
					       : "No link is held out there now.");
	FOR_ITEMS(port, held)
		output_line(out, "  %s", show_port(port).text);
}

const struct command command_release = {
	.name = "release",
	.summary = "Let links that are held out for flapping carry traffic again now",
	.example = "release leaf7:33",
	.arguments = { { "node", ARGUMENT_OPTIONAL,
			 "a switch or NODE:PORT; all links if left out" } },
	.changes = true,
	.handle = handle_release,
	.render = render_release,
};
