#include "sm/dry_run/report.h"

enum { REPORT_VERSION = 1 };

static bool has_adaptive_switch(const struct fabric *fabric)
{
	FOR_SWITCHES(node, fabric)
		if (switch_is_adaptive(fabric, node))
			return true;
	return false;
}

static const char *reason_for_routes(const struct dry_run *dry_run)
{
	const struct routes_rating *installed = &dry_run->ratings.installed;

	if (has_adaptive_switch(dry_run->election->context->fabric))
		return "switches route adaptively, so their tables are cleared and then written "
		       "whole";
	if (!installed->is_rated)
		return "no routes are in use";
	if (installed->credit_loop)
		return "the installed routes have a credit loop";
	if (dry_run->ratings.new_lids)
		return "LIDs change";
	if (installed->unreachable_pairs)
		return "the installed routes leave hosts unreachable";
	return "routing_engine, a routing file or a drain asks for other routes, or some entries "
	       "lead nowhere";
}

static json_t *describe_rating(const struct routes_rating *rating)
{
	if (!rating->is_rated)
		return json_null();
	return json_pack("{s:s*, s:b, s:I, s:f}", "engine", rating->engine, "credit_loop",
			 rating->credit_loop, "unreachable_pairs",
			 (json_int_t)rating->unreachable_pairs, "bandwidth", rating->bandwidth);
}

static json_t *describe_findings(const struct findings *findings)
{
	g_autoptr(GPtrArray) open = findings_list(findings);
	json_t *list = json_array();

	for (unsigned i = 0; i < open->len; i++) {
		const struct finding *finding = open->pdata[i];
		g_autofree char *text = g_utf8_make_valid(finding->text, -1);

		json_array_append_new(list,
				      json_pack("{ss ss ss ss}", "kind", finding->kind->name,
						"severity", severity_name(finding->kind->severity),
						"text", text, "remedy", finding->kind->remedy));
	}
	return list;
}

json_t *dry_run_report(const struct dry_run *dry_run)
{
	const struct context *context = dry_run->election->context;
	bool is_adaptive = has_adaptive_switch(context->fabric);

	return json_pack("{s:i, s:s?, s:s?, s:o, s:b, s:o, s:o, s:o}", "version", REPORT_VERSION,
			 "role", dry_run->outcome, "explanation", dry_run->role, "changes",
			 dry_run->role ? effects_describe(&dry_run->stand_in->effects,
							  reason_for_routes(dry_run))
				       : json_array(),
			 "adaptive_routing", is_adaptive, "installed_routes",
			 is_adaptive ? json_null() : describe_rating(&dry_run->ratings.installed),
			 "own_routes", describe_rating(&dry_run->ratings.fresh), "findings",
			 describe_findings(context->findings));
}

static const char *text_of(const json_t *object, const char *name)
{
	return json_string_value(json_object_get(object, name));
}

static void add_change(GPtrArray *lines, const json_t *change)
{
	g_ptr_array_add(lines, g_strdup_printf("  %s: %s", text_of(change, "title"),
					       text_of(change, "summary")));
	if (text_of(change, "reason"))
		g_ptr_array_add(lines,
				g_strdup_printf("    because %s", text_of(change, "reason")));
}

static void add_rating(GPtrArray *lines, const char *title, const struct routes_rating *rating)
{
	g_ptr_array_add(lines,
			g_strdup_printf("%s: %s, %" PRIu64 " unreachable pairs, bandwidth %.3f",
					title,
					rating->credit_loop ? "a credit loop" : "no credit loop",
					rating->unreachable_pairs, rating->bandwidth));
}

static void add_ratings(GPtrArray *lines, const struct dry_run *dry_run)
{
	const struct ratings *ratings = &dry_run->ratings;

	if (has_adaptive_switch(dry_run->election->context->fabric))
		g_ptr_array_add(lines, g_strdup("Installed routes: adaptive, so not rated"));
	else if (ratings->installed.is_rated)
		add_rating(lines,
			   ratings->new_lids ? "Installed routes, on one VL and with the new LIDs"
					     : "Installed routes, on one VL",
			   &ratings->installed);
	else
		g_ptr_array_add(lines, g_strdup("Installed routes: none in use"));
	if (!ratings->fresh.is_rated)
		return;

	g_autofree char *title = g_strdup_printf("Weft's own routes (%s)", ratings->fresh.engine);

	add_rating(lines, title, &ratings->fresh);
}

GPtrArray *dry_run_report_lines(const struct dry_run *dry_run)
{
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
	json_auto_t *report = dry_run_report(dry_run);
	json_t *item;
	size_t i;

	if (dry_run->role) {
		g_ptr_array_add(lines, g_strdup(dry_run->role));
		g_ptr_array_add(lines, g_strdup("As master it would change:"));
	}
	json_array_foreach(json_object_get(report, "changes"), i, item)
		add_change(lines, item);
	if (dry_run->ratings.begun)
		add_ratings(lines, dry_run);
	json_array_foreach(json_object_get(report, "findings"), i, item)
		g_ptr_array_add(lines,
				g_strdup_printf("%s: %s. %s", text_of(item, "severity"),
						text_of(item, "text"), text_of(item, "remedy")));
	g_ptr_array_add(lines, g_strdup("This was a dry run: nothing was written."));
	return lines;
}
