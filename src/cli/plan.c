/* `weft plan`: routes a topology with no fabric behind it, and rates the result. */
#include "cli/cli.h"
#include "cli/plan_cut.h"
#include "cli/plan_jobs.h"
#include "cli/text/jobs.h"
#include "config/config.h"
#include "config/words.h"
#include "plan/offline.h"
#include "routing/dumps/dump.h"
#include "routing/rating.h"
#include "routing/routing.h"
#include "settings/routing.h"

#include <errno.h>

enum { MLID_FIRST = 0xc000 };

struct plan {
	const char *topology, *dump_folder;
	GPtrArray *cuts;
	GArray *job_options; /* struct plan_job */
	struct job_set *jobs;
	bool reroute;
	GPtrArray *flags; /* for config_load */
	GString *engines;
	GPtrArray *notices;
	struct config *config;
	struct routing_settings *settings;
	struct graph *graph;
	struct graph *whole; /* before the cuts; NULL without any */
	uint32_t hosts_cut_off;
	bool several;
};

/* The value of an option spelt "NAME VALUE" or "NAME=VALUE"; NULL if *words is not that option. */
static const char *take_value(char ***words, const char *name)
{
	size_t length = strlen(name);

	if (strncmp(**words, name, length) != 0)
		return NULL;
	if ((**words)[length])
		return (**words)[length] == '=' ? **words + length + 1 : NULL;
	return (*words)[1] ? *++*words : "";
}

/* --pattern and --flows belong to the last --job, and start one if there is none. */
static struct plan_job *last_job(struct plan *plan)
{
	GArray *options = g_array_set_size(plan->job_options, MAX(plan->job_options->len, 1));

	return &g_array_index(options, struct plan_job, options->len - 1);
}

static bool read_words(struct plan *plan, char **words, GError **error)
{
	const char *value;

	for (; *words; words++) {
		if ((value = take_value(&words, "--cut")))
			g_ptr_array_add(plan->cuts, (char *)value);
		else if ((value = take_value(&words, "--job")))
			g_array_append_vals(plan->job_options, &(struct plan_job){ value }, 1);
		else if ((value = take_value(&words, "--pattern")))
			last_job(plan)->pattern = value;
		else if ((value = take_value(&words, "--flows")))
			last_job(plan)->flows_path = value;
		else if (g_str_equal(*words, "--reroute"))
			plan->reroute = true;
		else if ((value = take_value(&words, "--dump")))
			plan->dump_folder = value;
		else if ((value = take_value(&words, "-R")) ||
			 (value = take_value(&words, "--routing_engine")))
			g_string_append_printf(plan->engines, "%s,", value);
		else
			g_ptr_array_add(plan->flags, *words);
		if (value && !*value)
			return error_set(error, "%s needs a value", *words);
	}
	if (!plan->flags->len)
		return error_set(error, "give a topology file or a shape; see 'weft help plan'");

	/* The topology comes before weftd's flags or after them. */
	bool leads = *(const char *)plan->flags->pdata[0] != '-';

	plan->topology = g_ptr_array_remove_index(plan->flags, leads ? 0 : plan->flags->len - 1);
	/* This machine's own config file counts only if it is asked for. */
	g_ptr_array_insert(plan->flags, 0, "-F");
	g_ptr_array_insert(plan->flags, 1, "/dev/null");
	g_ptr_array_add(plan->flags, NULL);
	return true;
}

static bool load_settings(struct plan *plan, GError **error)
{
	struct config *config = plan->config;

	if (g_ascii_strcasecmp(plan->engines->str, "all,") == 0) {
		g_string_truncate(plan->engines, 0);
		for (enum engine_id engine = 0; engine < ENGINE_COUNT; engine++)
			if ((engine != ENGINE_FILE || config->lfts_file ||
			     config->lid_matrix_dump_file) &&
			    (engine != ENGINE_TORUS || config_is_set(config, "torus_config")))
				g_string_append_printf(plan->engines, "%s,", engine_name(engine));
	}
	if (plan->engines->len) {
		g_free(config->routing_engine);
		config->routing_engine = g_strdup(plan->engines->str);
	}
	plan->settings = routing_settings_load(config, plan->notices, error);
	return plan->settings;
}

static uint32_t count_hosts(const struct graph *graph)
{
	uint32_t hosts = 0;

	for (uint32_t i = 0; i < graph->endpoint_count; i++)
		hosts += graph->endpoints[i].kind == ENDPOINT_HOST ||
			 graph->endpoints[i].kind == ENDPOINT_ROUTER;
	return hosts;
}

static bool cut_cables(struct plan *plan, const struct topology *topology, struct fabric *fabric,
		       GError **error)
{
	for (unsigned i = 0; i < plan->cuts->len; i++) {
		if (!plan_cut(topology, plan->cuts->pdata[i], fabric, error)) {
			g_prefix_error(error, "--cut %s: ", (const char *)plan->cuts->pdata[i]);
			return false;
		}
	}
	plan->whole = plan->graph;
	plan->graph = offline_graph(fabric, plan->config);
	plan->hosts_cut_off = count_hosts(plan->whole) - count_hosts(plan->graph);
	return true;
}

static bool load_graph(struct plan *plan, GError **error)
{
	struct topology *topology = topology_load(plan->topology, error);
	struct fabric *fabric =
		topology ? offline_fabric(topology, plan->config->lmc, error) : NULL;

	if (fabric)
		plan->graph = offline_graph(fabric, plan->config);

	bool loaded = fabric &&
		      (plan->jobs = plan_jobs_resolve(fabric, plan->job_options, error)) &&
		      (!plan->cuts->len || cut_cables(plan, topology, fabric, error)) &&
		      offline_check_depth(fabric, error);

	g_clear_pointer(&fabric, fabric_free);
	g_clear_pointer(&topology, topology_free);
	return loaded;
}

/* The multicast dump shows one group that every adapter has joined. */
static bool write_dumps(const struct plan *plan, const struct routes *routes, GError **error)
{
	const struct graph *graph = routes->graph;
	g_autofree char *folder =
		g_build_filename(plan->dump_folder, plan->several ? routes->engine : NULL, NULL);
	g_autofree struct multicast_member *members =
		g_new(struct multicast_member, graph->endpoint_count);
	g_autoptr(GArray) exits = g_array_new(false, false, sizeof(struct multicast_exit));
	struct dump_input input = { routes, &(struct dump_group){ MLID_FIRST, exits }, 1 };
	size_t count = 0;

	for (uint32_t i = 0; i < graph->endpoint_count; i++) {
		const struct graph_endpoint *endpoint = &graph->endpoints[i];

		if (endpoint->kind != ENDPOINT_SWITCH && endpoint->sw != NO_INDEX)
			members[count++] =
				(struct multicast_member){ endpoint->sw, endpoint->port, true };
	}
	multicast_tree(routes, MLID_FIRST, members, count, exits);
	if (g_mkdir_with_parents(folder, 0777) != 0)
		return error_set(error, "%s: %s", folder, g_strerror(errno));
	return dump_write_files(folder, &input, DUMP_ALL, error);
}

static void append_texts(json_t *list, const GPtrArray *texts)
{
	for (unsigned i = 0; texts && i < texts->len; i++) {
		g_autofree char *valid = g_utf8_make_valid(texts->pdata[i], -1);

		json_array_append_new(list, json_string(valid));
	}
}

static void describe_routes(json_t *row, struct routing_result *result, unsigned threads)
{
	const struct routes *routes = result->routes;
	struct rating rating;

	rating_measure(routes, threads, &rating);
	json_object_update_new(
		row, json_pack("{s:b, s:I, s:b, s:s?, s:i, s:I, s:f, s:f, s:f, s:i}", "sound",
			       !rating.verdict.problem, "unreachable_pairs",
			       (json_int_t)rating.unreachable_pairs, "credit_loop",
			       rating.verdict.credit_loop, "problem", rating.verdict.problem,
			       "lanes", routes->vls ? routes->vls->count : 1, "max_link_load",
			       (json_int_t)rating.max_link_load, "mean_hops", rating.mean_hops,
			       "bandwidth", rating.bandwidth, "shift_bandwidth",
			       rating.shift_bandwidth, "worst_shift", rating.worst_shift));
	if (routes->vls)
		notices_add(result->notices, "%s", ROUTES_NEED_PATH_SLS);
	/* The daemon's warning speaks of installing the loop; here the loop alone is of interest.
	 */
	for (unsigned i = 0; rating.verdict.problem && i < result->warnings->len; i++) {
		char **warning = (char **)&result->warnings->pdata[i];

		if (g_str_has_suffix(*warning, rating.verdict.problem)) {
			g_free(*warning);
			*warning = g_strdup(rating.verdict.problem);
		}
	}
	rating_clear(&rating);
}

/* Runs the engine that the settings name, repairs after the cuts, and appends a row for it. */
static bool try_engine(const struct plan *plan, json_t *rows, GError **error)
{
	struct routing_request request = { plan->whole, plan->settings,
					   .threads = g_get_num_processors() };
	struct routing_result before = { 0 }, result;

	if (plan->whole)
		routing_run(&request, &before);
	request.graph = plan->graph;
	request.previous = before.routes;
	request.installed = before.routes ? &before.routes->lfts : NULL;

	int64_t start_us = g_get_monotonic_time();

	routing_run(&request, &result);

	json_t *row = json_pack("{s:s, s:b, s:b, s:f, s:[]}", "engine",
				engine_name(plan->settings->engines[0]), "routed", !!result.routes,
				"sound", false, "seconds",
				(double)(g_get_monotonic_time() - start_us) / 1e6, "notices");

	if (result.routes)
		plan_settle(&result, NULL, request.threads);
	if (result.routes && plan->jobs->specs->len)
		plan_jobs_start(plan->jobs, plan->reroute, &request, &result, row);

	bool written =
		!result.routes || !plan->dump_folder || write_dumps(plan, result.routes, error);

	if (result.routes)
		describe_routes(row, &result, request.threads);
	if (result.routes && before.routes)
		json_object_update_new(row, json_pack("{s:b, s:I}", "repaired", !result.fresh,
						      "moved_entries",
						      (json_int_t)result.moved_entries));
	append_texts(json_object_get(row, "notices"), result.notices);
	append_texts(json_object_get(row, "notices"), result.warnings);
	json_array_append_new(rows, row);
	routing_result_clear(&result);
	routing_result_clear(&before);
	return written;
}

/* Each engine stands alone, so that its own faults show instead of its fallback's merits. */
static bool try_engines(struct plan *plan, json_t *rows, GError **error)
{
	struct routing_settings *settings = plan->settings;
	unsigned count = settings->engine_count;

	plan->several = count > 1;
	settings->engine_count = 1;
	settings->no_fallback = true;
	for (unsigned i = 0; i < count; i++) {
		settings->engines[0] = settings->engines[i];
		if (!try_engine(plan, rows, error))
			return false;
	}
	return true;
}

static json_t *describe_fabric(const struct plan *plan)
{
	const struct graph *graph = plan->graph;
	int switches = 0, ends = 0;

	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		switches += graph->switches[sw].present;
	for (uint32_t port = 0; port < graph->port_count; port++)
		ends += graph->ports[port].cabled != NO_INDEX;

	json_t *result = json_pack("{s:i, s:i, s:i, s:i, s:[], s:[]}", "hosts", count_hosts(graph),
				   "switches", switches, "switch_links", ends / 2, "hosts_cut_off",
				   plan->hosts_cut_off, "notices", "engines");

	append_texts(json_object_get(result, "notices"), plan->notices);
	return result;
}

static void render_row(const json_t *row, struct table *table)
{
	int64_t unreachable = member_integer(row, "unreachable_pairs");
	bool loop = member_flag(row, "credit_loop");

	table_cell(table, STYLE_PLAIN, "%s", member_text(row, "engine"));
	if (!member_flag(row, "routed")) {
		table_cell(table, STYLE_BAD, "gives up");
		table_end_row(table);
		return;
	}
	if (unreachable)
		table_cell(table, STYLE_BAD, "%" PRId64 " pairs not", unreachable);
	else
		table_cell(table, STYLE_GOOD, "all");
	table_cell(table, loop ? STYLE_BAD : STYLE_GOOD, "%s", loop ? "YES" : "no");
	table_cell(table, STYLE_PLAIN, "%" PRId64, member_integer(row, "lanes"));
	table_cell(table, STYLE_PLAIN, "%" PRId64, member_integer(row, "max_link_load"));
	table_cell(table, STYLE_PLAIN, "%.2f", member_number(row, "mean_hops"));
	table_cell(table, STYLE_PLAIN, "%.3f", member_number(row, "bandwidth"));
	table_cell(table, STYLE_PLAIN, "%" PRId64, member_integer(row, "worst_shift"));
	table_cell(table, STYLE_PLAIN, "%.1f ms", member_number(row, "seconds") * 1000);
	table_end_row(table);
}

static void render_notices(const json_t *owner, struct output *out)
{
	const json_t *notices = json_object_get(owner, "notices");

	for (size_t i = 0; i < json_array_size(notices); i++)
		output_line(out, "%s", json_string_value(json_array_get(notices, i)));
}

static void render_plan(const json_t *result, struct output *out)
{
	const json_t *rows = json_object_get(result, "engines");
	struct table *table = table_new(
		"ENGINE|REACHABLE|CREDIT LOOP|VLS|MAX LOAD|HOPS|BANDWIDTH|WORST SHIFT|TIME");

	output_line(out,
		    "%" PRId64 " hosts, %" PRId64 " switches, %" PRId64 " links between switches",
		    member_integer(result, "hosts"), member_integer(result, "switches"),
		    member_integer(result, "switch_links"));
	if (member_integer(result, "hosts_cut_off"))
		output_line(out, "Hosts that the cuts part from the manager: %" PRId64,
			    member_integer(result, "hosts_cut_off"));
	render_notices(result, out);
	output_end_line(out);
	for (size_t i = 0; i < json_array_size(rows); i++)
		render_row(json_array_get(rows, i), table);
	table_finish(table, out);
	for (size_t i = 0; i < json_array_size(rows); i++) {
		const json_t *row = json_array_get(rows, i);
		bool changed = json_object_get(row, "moved_entries");

		if (!changed && !json_object_get(row, "jobs") &&
		    !json_array_size(json_object_get(row, "notices")))
			continue;
		output_end_line(out);
		output_text(out, STYLE_HEADING, "%s:", member_text(row, "engine"));
		output_end_line(out);
		if (changed)
			output_line(out, "%s moves %" PRId64 " forwarding entries",
				    member_flag(row, "repaired") ? "the repair" : "routing again",
				    member_integer(row, "moved_entries"));
		render_notices(row, out);
		if (json_object_get(row, "jobs"))
			show_job_changes(json_object_get(row, "jobs"), out);
	}
}

static int plan_run(const struct cli *cli, struct plan *plan, char **words)
{
	g_autoptr(GError) error = NULL;
	bool sound = false;

	if (!read_words(plan, words, &error))
		return cli_fail(cli, OUTCOME_USAGE, "%s", error->message);
	plan->config = config_load((char **)plan->flags->pdata, NULL, plan->notices, &error);
	if (!plan->config || !load_settings(plan, &error) || !load_graph(plan, &error))
		return cli_fail(
			cli, error->domain == CONFIG_USAGE_ERROR ? OUTCOME_USAGE : OUTCOME_FAILED,
			"%s", error->message);

	json_auto_t *result = describe_fabric(plan);
	json_t *rows = json_object_get(result, "engines");

	if (!try_engines(plan, rows, &error))
		return cli_fail(cli, OUTCOME_FAILED, "%s", error->message);
	cli_print(cli, result, render_plan);
	for (size_t i = 0; i < json_array_size(rows); i++)
		sound |= member_flag(json_array_get(rows, i), "sound");
	return sound && !plan->hosts_cut_off ? OUTCOME_OK : OUTCOME_FAILED;
}

static int run_plan(const struct cli *cli, G_GNUC_UNUSED int argc, char **argv)
{
	g_autoptr(GPtrArray) cuts = g_ptr_array_new(), flags = g_ptr_array_new();
	g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GString) engines = g_string_new(NULL);
	g_autoptr(GArray) job_options = g_array_new(false, true, sizeof(struct plan_job));
	struct plan plan = { .cuts = cuts,
			     .job_options = job_options,
			     .flags = flags,
			     .engines = engines,
			     .notices = notices };
	int status = plan_run(cli, &plan, argv + 1);

	g_clear_pointer(&plan.graph, graph_unref);
	g_clear_pointer(&plan.whole, graph_unref);
	g_clear_pointer(&plan.config, config_free);
	routing_settings_unref(plan.settings);
	job_set_unref(plan.jobs);
	return status;
}

const struct local_command local_plan = {
	.about = {
		.name = "plan",
		.summary = "Route a topology offline, and rate or compare the engines",
		.details = "Also takes weftd's routing flags, such as -Q, -l LMC, -a ROOTS and -F CONFIG.\n"
			   "Each engine is judged alone, without fallback. The exit status is 1 if none\n"
			   "gives sound routes, or if a cut parts a host from the manager.",
		.example = "plan cluster.topo -R auto,ftree,minhop --cut leaf3:17",
		.arguments = {
			{ "topology", ARGUMENT_REQUIRED,
			  "a file from ibnetdiscover, or a shape such as fattree3:24" },
			{ "routing_engine", ARGUMENT_VALUE,
			  "(or -R) engines to compare, with commas between them, or all" },
			{ "cut", ARGUMENT_VALUE, "rate the repair after losing a switch, or the cable at NODE:PORT; repeatable" },
			{ "job", ARGUMENT_VALUE, "start a job on [NAME=]HOSTLIST, and rate it; repeatable" },
			{ "pattern", ARGUMENT_VALUE, "the last job's pattern; see 'weft help job'" },
			{ "flows", ARGUMENT_VALUE, "the last job's flows file" },
			{ "reroute", ARGUMENT_FLAG, "fit the jobs all together, not one by one" },
			{ "dump", ARGUMENT_VALUE, "write the dump files, as ibdmchk reads them, here" },
		},
	},
	.run_words = run_plan,
};
