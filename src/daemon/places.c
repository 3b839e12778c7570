#include "daemon/places.h"

#include <unistd.h>

#include "rpc/protocol.h"

static bool is_sim_or_dry_run(const struct config *config)
{
	return config->sim || config->dry_run;
}

/* A config file that `-c` wrote spells out the defaults, so the value counts, not its source. */
static bool is_default(const struct config *config, size_t member)
{
	struct config *defaults = config_new();
	bool same = g_strcmp0(G_STRUCT_MEMBER(char *, config, member),
			      G_STRUCT_MEMBER(char *, defaults, member)) == 0;

	config_free(defaults);
	return same;
}

struct journal_options places_journal(const struct config *config)
{
	bool avoided =
		is_sim_or_dry_run(config) && is_default(config, offsetof(struct config, log_file));
	const char *stand_in = config->dry_run ? NULL : "stdout";
	const char *path = avoided ? stand_in : config->log_file;
	bool under_systemd = g_log_writer_is_journald(STDERR_FILENO);

	if (config->json && path && journal_is_stdout(path))
		path = NULL;
	return (struct journal_options){
		.path = path,
		.prefix = config->log_prefix,
		.max_bytes = (uint64_t)config->log_max_size << 20,
		/* Under systemd both the terminal and syslog lead to its journal. */
		.terminal = is_sim_or_dry_run(config) || !under_systemd,
		.stdout_taken = config->json,
		.syslog_errors = under_systemd,
		.syslog = !is_sim_or_dry_run(config),
	};
}

const char *places_dump_folder(const struct config *config)
{
	if (config->dry_run ||
	    (config->sim && is_default(config, offsetof(struct config, dump_files_dir))))
		return NULL;
	return config->dump_files_dir;
}

static bool keeps_no_files(const struct config *config)
{
	return config->sim && is_default(config, offsetof(struct config, cache_dir));
}

struct database *places_open_history(const struct config *config, const struct storage *storage)
{
	if (!config->history_max_mb || config->dry_run || config->once)
		return NULL;

	struct history_limits limits = { (uint64_t)config->history_max_mb << 20,
					 config->history_days * INT64_C(24) * 3600 * 1000 };
	g_autofree char *path =
		keeps_no_files(config)
			? NULL
			: g_build_filename(storage_folder_path(storage), HISTORY_FILE, NULL);

	return database_new(path, limits, false);
}

struct storage *places_open_storage(const struct config *config, uint64_t port_guid, GError **error)
{
	if (keeps_no_files(config))
		return storage_new_memory();
	return storage_open_folder(config->cache_dir, port_guid, config->dry_run, error);
}

char *places_socket(const struct config *config, uint64_t port_guid, bool *chosen)
{
	const char *given = g_getenv("WEFT_SOCKET");

	*chosen = given && *given;
	if (config->dry_run)
		return NULL;
	if (*chosen)
		return g_strdup(given);
	if (config->sim && config->once)
		return NULL;

	g_autofree char *folder = protocol_socket_folder(geteuid() == 0);

	g_mkdir_with_parents(folder, 0755);
	return config->sim ? g_strdup_printf("%s/sim.sock", folder)
			   : g_strdup_printf("%s/" GUID_FORMAT ".sock", folder, port_guid);
}
