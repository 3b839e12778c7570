/* Shows `weft reroute` and `weft release`. */
#include "cli/text/jobs.h"
#include "cli/text/renderers.h"

static void render_rating(struct table *table, const char *name, const json_t *rating)
{
	table_cell(table, STYLE_PLAIN, "%s", name);
	table_members(table, rating, "engine");
	table_cell(table, STYLE_PLAIN, "%.1f%%", 100 * member_number(rating, "bandwidth"));
	table_cell(table, STYLE_PLAIN, "%.1f%%", 100 * member_number(rating, "shift_bandwidth"));
	table_members(table, rating, "max_link_load");
	table_cell(table, STYLE_PLAIN, "%.2f", member_number(rating, "mean_hops"));
	table_end_row(table);
}

void render_reroute(const json_t *result, struct output *out)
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
	output_line(out,
		    "%" PRId64 " of %" PRId64
		    " pairs of hosts %s cut off while the tables %s written.",
		    member_integer(result, "pairs_cut_off"), member_integer(result, "pairs"),
		    dry_run ? "would be" : "were", dry_run ? "are" : "were");
	if (json_array_size(json_object_get(result, "jobs")))
		show_job_changes(json_object_get(result, "jobs"), out);
}

void render_release(const json_t *result, struct output *out)
{
	const json_t *held = json_object_get(result, "still_held");

	output_line(out, json_array_size(held) ? "Routes still avoid these links; ask 'weft why':"
					       : "No link is held out there now.");
	FOR_ITEMS(port, held)
		output_line(out, "  %s", show_port(port).text);
}
