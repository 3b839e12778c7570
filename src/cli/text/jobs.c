/* Shows `weft job` and `weft jobs`. */
#include "cli/text/jobs.h"

#include "cli/text/durability.h"
#include "cli/text/renderers.h"

enum { HOSTS_SHOWN = 40 };

static struct label show_speed(const json_t *job, const char *name)
{
	struct label label = { "-" };

	if (json_is_number(json_object_get(job, name)))
		g_snprintf(label.text, sizeof(label.text), "%.2f", member_number(job, name));
	return label;
}

static const char *show_traffic(const json_t *job)
{
	return *member_text(job, "pattern") ? member_text(job, "pattern") : "flows";
}

void show_job_changes(const json_t *jobs, struct output *out)
{
	struct table *table = table_new("JOB|SPEED BEFORE|SPEED");

	FOR_ITEMS(job, jobs) {
		table_members(table, job, "name");
		table_cell(table, STYLE_PLAIN, "%s", show_speed(job, "speed_before").text);
		table_cell(table, STYLE_PLAIN, "%s", show_speed(job, "speed").text);
		table_end_row(table);
	}
	table_finish(table, out);
}

static void render_list(const json_t *jobs, struct output *out)
{
	struct table *table = table_new("JOB|ADAPTERS|LINKS|SHARED|PATTERN|SPEED|HOSTS");

	FOR_ITEMS(job, jobs) {
		const char *hosts = member_text(job, "hosts");

		table_members(table, job, "name|adapters|links|shared_links");
		table_cell(table, STYLE_PLAIN, "%s", show_traffic(job));
		table_cell(table, STYLE_PLAIN, "%s", show_speed(job, "speed").text);
		table_cell(table, STYLE_PLAIN, "%.*s%s", HOSTS_SHOWN, hosts,
			   strlen(hosts) > HOSTS_SHOWN ? "..." : "");
		table_end_row(table);
	}
	table_finish(table, out);
}

static void render_one(const json_t *job, struct output *out)
{
	struct table *table = table_new(NULL);

	table_cell(table, STYLE_HEADING, "%s", member_flag(job, "tenant") ? "Tenant" : "Job");
	table_cell(table, STYLE_PLAIN, "%s, since %s", member_text(job, "name"),
		   member_text(job, "started"));
	table_end_row(table);
	table_cell(table, STYLE_HEADING, "Traffic");
	table_cell(table, STYLE_PLAIN, "%s, on %" PRId64 " adapters", show_traffic(job),
		   member_integer(job, "adapters"));
	table_end_row(table);
	table_cell(table, STYLE_HEADING, "Speed");
	table_cell(table, STYLE_PLAIN, "%s; its adapters would allow %s",
		   show_speed(job, "speed").text, show_speed(job, "best_speed").text);
	table_end_row(table);
	table_cell(table, STYLE_HEADING, "Links");
	table_cell(table, STYLE_PLAIN,
		   "%" PRId64 " between switches, %" PRId64 " of them shared with other jobs",
		   member_integer(job, "links"), member_integer(job, "shared_links"));
	table_end_row(table);
	table_cell(table, STYLE_HEADING, "Hosts");
	table_members(table, job, "hosts");
	table_end_row(table);
	table_finish(table, out);
	FOR_ITEMS(port, json_object_get(job, "ports"))
		if (!member_flag(port, "present"))
			output_line(out, "Absent: %s %s", member_text(port, "guid"),
				    member_text(port, "node"));
}

void render_jobs(const json_t *result, struct output *out)
{
	const json_t *jobs = json_object_get(result, "jobs");

	if (!jobs)
		render_one(result, out);
	else if (json_array_size(jobs))
		render_list(jobs, out);
	else
		output_line(out, "No job is running.");
	if (*member_text(result, "not_fitted"))
		output_line(out, "The routes are not fitted to jobs: %s.",
			    member_text(result, "not_fitted"));
}

static void render_start(const json_t *job, struct output *out)
{
	bool dry_run = member_flag(job, "dry_run");
	int64_t adapters = member_integer(job, "adapters"),
		absent = member_integer(job, "absent_adapters");

	show_texts(json_object_get(job, "replaced"), dry_run ? "Would end job " : "Ended job ",
		   out);
	output_line(out, "Job %s %s on %" PRId64 " adapter%s: speed %s before, %s %s.",
		    member_text(job, "name"), dry_run ? "would run" : "started", adapters,
		    plural(adapters), show_speed(job, "speed_before").text,
		    show_speed(job, "speed").text, dry_run ? "after" : "now");
	if (absent)
		output_line(out, "Adapters that are not in the fabric now: %" PRId64 ".", absent);
	output_line(out, "%" PRId64 " table entries %s.", member_integer(job, "moved_entries"),
		    dry_run ? "would move; nothing was changed" : "moved");
}

void render_job(const json_t *result, struct output *out)
{
	if (member_flag(result, "ended"))
		output_line(out, "Job %s has ended.", member_text(result, "name"));
	else if (json_object_get(result, "dry_run"))
		render_start(result, out);
	else
		render_jobs(result, out);
	show_durability(result, out);
}
