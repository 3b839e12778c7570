/* Opens the daemon's parts in order, and closes them in reverse. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "daemon/daemon.h"
#include "daemon/places.h"

enum { ROUTING_THREADS_MAX = 32, SAVED_SA_MAX = 256 << 20, LAST_JOBS_MS = 100 };

static bool open_log(struct daemon *daemon, const struct config *config, GError **error)
{
	struct journal_options options = places_journal(config);

	daemon->writers = workers_new(daemon_wake, daemon);
	daemon->journal = journal_open(&options, !config->accum_log_file && !config->dry_run,
				       daemon->writers, error);
	if (!daemon->journal)
		return false;
	daemon->journal->log.mask = config->log_flags;
	/* Until the main loop runs, which passes lines to the worker. */
	daemon->journal->synchronous = true;
	log_system(&daemon->journal->log, "Weft " WEFT_VERSION);
	return true;
}

static bool open_backend(struct daemon *daemon, const struct config *config, GError **error)
{
	struct log *log = &daemon->journal->log;

	daemon->backend = config->sim ? backend_open_sim(config, log, error)
				      : backend_open_port(config, log, daemon_wake, daemon, error);
	return daemon->backend != NULL;
}

/* Comes before any file in the cache is touched, since it also keeps out a second daemon. */
static bool open_control_socket(struct daemon *daemon, const struct config *config, GError **error)
{
	bool chosen;
	g_autofree char *path =
		places_socket(config, daemon->backend->transport->port_guid, &chosen);

	daemon->control.log = &daemon->journal->log;
	daemon->server = server_new(&daemon->control, config, daemon_wake, daemon);

	int failure = path ? server_listen_control(daemon->server, path) : 0;

	if (failure == EADDRINUSE)
		return error_set(error, "another weftd is running, and answers at %s; stop it%s",
				 path,
				 chosen || config->sim ? ", or give this one its own WEFT_SOCKET"
						       : ", or choose another port with -g");
	if (failure && chosen)
		return error_set(error, "cannot listen at WEFT_SOCKET, %s: %s", path,
				 g_strerror(failure));
	if (failure)
		log_error(
			daemon->control.log,
			"Cannot listen at %s: %s; weft commands will not work without WEFT_SOCKET",
			path, g_strerror(failure));
	return true;
}

/* A console that cannot be opened is no reason to leave the fabric without a manager. */
static void open_console(struct daemon *daemon, const struct config *config)
{
	g_autoptr(GError) error = NULL;

	if (config->dry_run)
		return;
	if (config->console == CONSOLE_LOCAL && !config->daemon)
		server_attach_terminal(daemon->server);
	if (config->console == CONSOLE_LOOPBACK &&
	    !server_listen_console(daemon->server, config->console_port, &error))
		log_error(&daemon->journal->log, "%s", error->message);
}

static void open_monitor(struct daemon *daemon, const struct config *config)
{
	struct control_host *control = &daemon->control;

	daemon->historians = workers_new(daemon_wake, daemon);
	control->recorder = recorder_new(daemon->sm, workers_runner(daemon->historians),
					 places_open_history(config, daemon->storage));
	control->recorder->wall_offset_us = g_get_real_time();
	control->monitor = monitor_new(control->recorder, control->jobs, control->log);
	recorder_add(control->recorder, HISTORY_STARTED, SEVERITY_NOTICE,
		     "Weft " WEFT_VERSION " started");
}

static bool open_core(struct daemon *daemon, GError **error)
{
	const struct config *config = daemon->settings->config;
	struct log *log = &daemon->journal->log;
	g_autoptr(GError) unread = NULL;
	g_autofree char *saved_sa =
		config->sa_db_file
			? text_read_damaged_file(config->sa_db_file, SAVED_SA_MAX, &unread)
			: NULL;

	if (unread)
		log_error(log, "Starting without saved registrations: %s", unread->message);
	daemon->workers = workers_new(daemon_wake, daemon);
	daemon->sm_host = (struct sm_host){
		.transport = daemon->backend->transport,
		.jobs = workers_runner(daemon->workers),
		.storage = daemon->storage,
		.log = log,
		.routing_threads = MIN(g_get_num_processors(), ROUTING_THREADS_MAX),
		.dry_run = config->dry_run,
		.saved_sa = g_steal_pointer(&saved_sa),
		.seed = (uint64_t)g_random_int() << 32 | g_random_int(),
		.wall_offset_us = &daemon->control.wall_offset_us,
	};
	daemon->control.wall_offset_us = g_get_real_time() - (int64_t)daemon->backend->now_us;
	daemon->sm = sm_new(&daemon->sm_host, daemon->settings, daemon->backend->now_us, error);
	daemon->control = (struct control_host){
		.sm = daemon->sm,
		.log = log,
		.jobs = daemon->sm_host.jobs,
		.events = &daemon->journal->events,
		.sim = daemon->backend->sim,
		.started_us = daemon->backend->now_us,
		.storage = daemon->storage,
		.flush_log = &daemon->journal->synchronous,
	};
	daemon->dumper = (struct dumper){ daemon->sm, log, daemon->writers };
	daemon->dump_folder = places_dump_folder(config);
	return daemon->sm != NULL;
}

/* All that the command line and the config file alone decide. */
static bool open_surroundings(struct daemon *daemon, const struct config *config, GError **error)
{
	if (config->daemon && !config->dry_run && !service_detach(&daemon->service, error))
		return false;
	daemon_prepare_loop(daemon);
	if (!open_log(daemon, config, error) || !open_backend(daemon, config, error) ||
	    !open_control_socket(daemon, config, error))
		return false;
	if (config->pidfile && !config->dry_run &&
	    !service_write_pidfile(&daemon->service, config->pidfile, error))
		return false;
	daemon->storage = places_open_storage(config, daemon->backend->transport->port_guid, error);
	return daemon->storage != NULL;
}

bool daemon_open(struct daemon *daemon, struct config *config, GPtrArray *notices, GError **error)
{
	if (!open_surroundings(daemon, config, error)) {
		config_free(config);
		return false;
	}
	daemon->settings = settings_load(config, daemon->storage, notices, error);
	for (unsigned i = 0; i < notices->len; i++)
		log_system(&daemon->journal->log, "%s", (char *)notices->pdata[i]);
	if (!daemon->settings || !open_core(daemon, error))
		return false;
	open_monitor(daemon, daemon->settings->config);
	if (daemon->settings->config->bundle)
		dry_run_bundle_init(&daemon->bundle, daemon->sm);
	open_console(daemon, daemon->settings->config);
	daemon->journal->synchronous = daemon->settings->config->force_log_flush;
	service_ready(&daemon->service);
	return true;
}

/* False if the history's disk does not answer. */
static bool close_history(struct daemon *daemon)
{
	struct recorder *recorder = daemon->control.recorder;

	if (!recorder)
		return true;
	if (recorder->database && recorder_obstacle(recorder))
		return false;
	recorder_add(recorder, HISTORY_STOPPED, SEVERITY_NOTICE, "Weft stopped");
	recorder_flush(recorder, true);
	workers_free(daemon->historians);
	return true;
}

/* False if a long job is still running: it cannot be interrupted, and is not worth the wait. */
static bool close_core(struct daemon *daemon)
{
	if (!daemon->workers)
		return true;
	server_hang_up(daemon->server);

	bool history_closed = close_history(daemon);

	workers_flush(daemon->workers, JOB_DISK);
	if (!history_closed || !workers_flush_within(daemon->workers, LAST_JOBS_MS))
		return false;
	workers_free(daemon->workers);
	g_clear_pointer(&daemon->control.monitor, monitor_free);
	dry_run_bundle_clear(&daemon->bundle);
	g_clear_pointer(&daemon->sm, sm_free);
	g_free((char *)daemon->sm_host.saved_sa);
	return true;
}

static void close_loop(struct daemon *daemon)
{
	sigset_t all;

	if (!daemon->turn)
		return;
	/* Removing a source restores the default action, by which a late signal would kill us. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	for (unsigned i = 0; i < daemon->signals->len; i++)
		g_source_remove(g_array_index(daemon->signals, unsigned, i));
	g_array_unref(daemon->signals);
	g_source_destroy(daemon->turn);
	g_source_unref(daemon->turn);
}

int daemon_close(struct daemon *daemon)
{
	bool had_started = daemon->sm != NULL;
	bool is_whole = close_core(daemon);

	if (daemon->backend)
		daemon->backend->close(daemon->backend);
	g_clear_pointer(&daemon->server, server_free);
	if (daemon->writers) {
		workers_flush(daemon->writers, JOB_REPORT);
		workers_collect(daemon->writers);
	}
	if (had_started && !daemon->sm_host.dry_run)
		log_system(&daemon->journal->log, "Exiting SM");
	g_clear_pointer(&daemon->journal, journal_close);
	g_clear_pointer(&daemon->writers, workers_free);
	service_end(&daemon->service);
	if (!is_whole)
		_exit(daemon->exit_status);
	g_clear_pointer(&daemon->settings, settings_unref);
	g_clear_pointer(&daemon->storage, storage_free);
	close_loop(daemon);
	return daemon->exit_status;
}
