#include "daemon/dumper.h"

#include "base/replace.h"
#include "config/qos_tables.h"
#include "plan/graph_build.h"
#include "report/vport_dump.h"
#include "routing/dumps/dump.h"
#include "sa/sa.h"

#define PAUSE_US SECONDS(1)

struct dump_job {
	struct job job;
	struct dumper *dumper;
	char *folder;
	struct routes *routes; /* NULL if no routing dump is to be written */
	struct routes named;   /* a view of them, with a graph of its own that has today's names */
	struct dump_input input;
	enum dump_scope scope;
	GArray *groups;			     /* of struct dump_group */
	struct registrations *registrations; /* or NULL */
	GBytes *vports;			     /* or NULL */
	char *vports_path;
	GError *error;
};

static bool write_registrations(const struct dump_job *dump, GError **error)
{
	g_autofree char *path = g_build_filename(dump->folder, "opensm-sa.dump", NULL);
	g_autofree char *text = registrations_format(dump->registrations);

	/* It holds the services' keys. */
	return replace_with_text(path, text, 0600, error);
}

/* A fabric with no virtual ports gets no file, unless an older one would go on listing some. */
static bool write_vports(const struct dump_job *dump, GError **error)
{
	char *written = dump->dumper->vports_digest;
	g_autofree char *digest = g_compute_hmac_for_data(
		G_CHECKSUM_SHA256, (const guchar *)dump->vports_path, strlen(dump->vports_path),
		g_bytes_get_data(dump->vports, NULL), g_bytes_get_size(dump->vports));

	if (g_file_test(dump->vports_path, G_FILE_TEST_EXISTS) ? g_str_equal(digest, written)
							       : !g_bytes_get_size(dump->vports))
		return true;

	g_autoptr(GDateTime) now = g_date_time_new_now_local();
	g_autofree char *text = vport_dump_format(dump->vports, now);

	if (!replace_with_text(dump->vports_path, text, 0644, error))
		return false;
	g_strlcpy(written, digest, sizeof(dump->dumper->vports_digest));
	return true;
}

static void write_files(struct job *job)
{
	struct dump_job *dump = (struct dump_job *)job;

	replace_remove_leftovers(dump->folder);
	if (dump->registrations && !write_registrations(dump, &dump->error))
		return;
	if (dump->routes &&
	    !dump_write_files(dump->folder, &dump->input, dump->scope, &dump->error))
		return;
	if (dump->vports)
		write_vports(dump, &dump->error);
}

static void report(struct job *job)
{
	struct dump_job *dump = (struct dump_job *)job;
	struct dumper *dumper = dump->dumper;

	if (!dump->error)
		return;
	dumper->routes_serial = 0; /* so that the next change has all files written */
	log_limited(dumper->log, &dumper->failures, dumper->not_before_us, LOG_LEVEL_ERROR,
		    "Cannot write the dump files: %s; choose another folder with "
		    "--dump_files_dir",
		    dump->error->message);
}

static void free_dump(struct job *job)
{
	struct dump_job *dump = (struct dump_job *)job;

	for (unsigned i = 0; i < dump->groups->len; i++)
		g_array_unref(g_array_index(dump->groups, struct dump_group, i).exits);
	g_array_unref(dump->groups);
	g_clear_pointer(&dump->routes, routes_unref);
	g_clear_pointer(&dump->named.graph, graph_unref);
	g_clear_pointer(&dump->registrations, registrations_free);
	g_clear_error(&dump->error);
	g_clear_pointer(&dump->vports, g_bytes_unref);
	g_free(dump->vports_path);
	g_free(dump->folder);
	g_free(dump);
}

/* Adds the ports that one switch has confirmed for the 32 groups of a block. */
static void add_exits(const struct fabric *fabric, uint32_t sw, unsigned block,
		      struct dump_group *groups)
{
	for (unsigned position = 0; position < fabric->switches[sw].mft_positions; position++) {
		const uint16_t *masks = fabric_mft(fabric, sw, block, position);

		for (unsigned i = 0; masks && i < MFT_BLOCK_LIDS; i++) {
			for (unsigned mask = masks[i]; mask; mask &= mask - 1) {
				struct multicast_exit exit = { sw, position * MFT_POSITION_PORTS +
									   __builtin_ctz(mask) };

				g_array_append_val(groups[i].exits, exit);
			}
		}
	}
}

static void copy_groups(const struct sm *sm, GArray *all)
{
	const struct fabric *fabric = sm_fabric(sm);
	const struct graph *graph = sm_routes(sm)->graph;
	unsigned top = sa_highest_mlid(sm_sa(sm));

	for (unsigned first = LID_MULTICAST_MIN; first <= top; first += MFT_BLOCK_LIDS) {
		struct dump_group groups[MFT_BLOCK_LIDS];

		for (unsigned i = 0; i < MFT_BLOCK_LIDS; i++)
			groups[i] = (struct dump_group){
				first + i, g_array_new(FALSE, FALSE, sizeof(struct multicast_exit))
			};
		for (uint32_t sw = 0; sw < MIN(graph->switch_count, fabric->switch_count); sw++)
			if (graph->switches[sw].present)
				add_exits(fabric, sw, (first - LID_MULTICAST_MIN) / MFT_BLOCK_LIDS,
					  groups);
		for (unsigned i = 0; i < MFT_BLOCK_LIDS; i++)
			if (groups[i].exits->len)
				g_array_append_val(all, groups[i]);
			else
				g_array_unref(groups[i].exits);
	}
}

static unsigned vls_code(unsigned vls)
{
	return vls > 8 ? 5 : g_bit_storage(MAX(vls, 1));
}

static void copy_routes(const struct dumper *dumper, struct dump_job *dump)
{
	const struct config *config = sm_settings(dumper->sm)->config;
	const struct routes *routes = sm_routes(dumper->sm);

	dump->routes = routes_ref(routes);
	dump->named = *routes;
	dump->named.graph = graph_with_names(routes->graph, sm_fabric(dumper->sm));
	if (dump->scope & DUMP_GROUPS)
		copy_groups(dumper->sm, dump->groups);
	dump->input = (struct dump_input){
		.routes = &dump->named,
		.groups = (struct dump_group *)dump->groups->data,
		.group_count = dump->groups->len,
		.qos = config->qos,
		.switch_sl2vl = qos_sl2vl(config, QOS_SWE, vls_code(routes->graph->isl_vls)),
		.adapter_sl2vl = qos_sl2vl(config, QOS_CA, vls_code(routes->graph->end_vls)),
	};
}

static void copy_vports(const struct sm *sm, struct dump_job *dump)
{
	const char *name = sm_settings(sm)->config->virt_dump_file;

	if (!name)
		name = "opensm-virtualization.dump";
	dump->vports_path = g_path_is_absolute(name) ? g_strdup(name)
						     : g_build_filename(dump->folder, name, NULL);
	dump->vports = vport_dump_rows(sm_fabric(sm));
}

static bool wants_tables(const struct dumper *dumper)
{
	return dumper->log->mask & LOG_LEVEL_ROUTING;
}

static bool subnet_has_changed(const struct dumper *dumper, const struct sm_status *status)
{
	return status->subnet_up && sm_routes(dumper->sm) &&
	       (status->generation != dumper->generation ||
		wants_tables(dumper) > dumper->with_tables);
}

static bool registrations_are_due(const struct dumper *dumper, const struct sm_status *status)
{
	return status->subnet_up && sm_settings(dumper->sm)->config->sa_db_dump &&
	       sa_change_count(sm_sa(dumper->sm)) + 1 != dumper->sa_changes;
}

static bool is_due(const struct dumper *dumper, const struct sm_status *status)
{
	return subnet_has_changed(dumper, status) || registrations_are_due(dumper, status);
}

/* Guests change the subnet, but no route. A request, such as a reload, has every file written. */
static enum dump_scope outdated_dumps(const struct dumper *dumper, const struct sm_status *status)
{
	bool tables = wants_tables(dumper);

	if (sm_published(dumper->sm)->routes_serial != dumper->routes_serial ||
	    status->served != dumper->served || tables > dumper->with_tables)
		return tables ? DUMP_ALL : DUMP_BASIC;
	return tables && status->counters.mft_writes != dumper->mft_writes ? DUMP_GROUPS : 0;
}

static void start_dump(struct dumper *dumper, const struct sm_status *status, const char *folder)
{
	struct job_runner *runner = workers_runner(dumper->workers);
	struct dump_job *dump = g_new(struct dump_job, 1);

	*dump = (struct dump_job){
		.job = { write_files, report, free_dump },
		.dumper = dumper,
		.folder = g_strdup(folder),
		.groups = g_array_new(FALSE, FALSE, sizeof(struct dump_group)),
	};
	if (subnet_has_changed(dumper, status)) {
		dump->scope = outdated_dumps(dumper, status);
		dumper->generation = status->generation;
		dumper->routes_serial = sm_published(dumper->sm)->routes_serial;
		dumper->served = status->served;
		dumper->mft_writes = status->counters.mft_writes;
		dumper->with_tables = wants_tables(dumper);
		if (dump->scope)
			copy_routes(dumper, dump);
		copy_vports(dumper->sm, dump);
	}
	if (registrations_are_due(dumper, status)) {
		/* One more, so that the first is written even if nothing has changed. */
		dumper->sa_changes = sa_change_count(sm_sa(dumper->sm)) + 1;
		dump->registrations = sa_registrations(sm_sa(dumper->sm));
	}
	runner->submit(runner, JOB_REPORT, &dump->job);
}

uint64_t dumper_run(struct dumper *dumper, const char *folder, uint64_t now_us)
{
	struct sm_status status = sm_status(dumper->sm);

	if (!is_due(dumper, &status) || workers_busy(dumper->workers, JOB_REPORT))
		return NEVER;
	if (now_us < dumper->not_before_us)
		return dumper->not_before_us;
	dumper->not_before_us = now_us + PAUSE_US;
	start_dump(dumper, &status, folder);
	return NEVER;
}

void dumper_catch_up(struct dumper *dumper, const char *folder)
{
	struct sm_status status = sm_status(dumper->sm);

	if (is_due(dumper, &status))
		start_dump(dumper, &status, folder);
}
