/* The main loop. Whatever happens, be it a packet, a job, a client or a timer, asks for a turn. */
#include <glib-unix.h>
#include <stdlib.h>

#include "commands/reload.h"
#include "daemon/daemon.h"
#include "daemon/places.h"

struct turn_source {
	GSource source;
	struct daemon *daemon;
	uint64_t due_us;
	int wanted; /* atomic */
};

void daemon_wake(void *daemon)
{
	struct turn_source *turn = (struct turn_source *)((struct daemon *)daemon)->turn;

	if (g_atomic_int_compare_and_exchange(&turn->wanted, false, true))
		g_main_context_wakeup(NULL);
}

/* Brings the log and the dumps in line with a reload. */
static void follow_settings(struct daemon *daemon)
{
	const struct settings *fresh = sm_settings(daemon->sm);
	const struct config *before = daemon->settings->config, *after = fresh->config;

	if (after == before)
		return;

	struct journal_options options = places_journal(after);

	/* What was set on the console stands until the file says something new. */
	if (after->log_flags != before->log_flags)
		daemon->journal->log.mask = after->log_flags;
	if (after->force_log_flush != before->force_log_flush)
		daemon->journal->synchronous = after->force_log_flush;
	journal_reopen(daemon->journal, &options);
	settings_unref(daemon->settings);
	daemon->settings = settings_ref(fresh);
	daemon->dump_folder = places_dump_folder(after);
}

static uint64_t keep_dumps(struct daemon *daemon)
{
	if (!daemon->dump_folder)
		return NEVER;
	return dumper_run(&daemon->dumper, daemon->dump_folder, daemon->backend->now_us);
}

static bool has_jobs(const struct daemon *daemon)
{
	for (unsigned queue = 0; queue < JOB_QUEUES; queue++)
		if (workers_busy(daemon->workers, queue))
			return true;
	return false;
}

/* Returns when the next turn is due, on the machine's clock. */
static uint64_t take_turn(struct daemon *daemon)
{
	struct backend *backend = daemon->backend;
	g_autoptr(GError) error = NULL;

	if (!backend->deliver(backend, daemon->sm, &error)) {
		log_error(&daemon->journal->log, "%s", error->message);
		daemon->exit_status = EXIT_FAILURE;
		daemon->over = true;
		return NEVER;
	}
	daemon->control.now_us = backend->now_us;
	daemon->control.wall_offset_us = g_get_real_time() - (int64_t)backend->now_us;
	workers_collect(daemon->workers);
	workers_collect(daemon->writers);
	workers_collect(daemon->historians);

	uint64_t wake_us = sm_run(daemon->sm, backend->now_us);

	follow_settings(daemon);
	wake_us = earliest(wake_us, monitor_run(daemon->control.monitor, backend->now_us,
						daemon->control.wall_offset_us));
	wake_us = earliest(wake_us, server_run(daemon->server));
	wake_us = earliest(wake_us, keep_dumps(daemon));
	wake_us = earliest(wake_us, daemon_stop_when_done(daemon));

	struct sm_status status = sm_status(daemon->sm);
	uint64_t due_us = backend->schedule(backend, wake_us, !status.settled && !has_jobs(daemon));

	service_report(&daemon->service, &status);
	journal_flush(daemon->journal);
	if (!daemon->stop_by_us)
		return due_us;
	daemon->over =
		sm_stopped(daemon->sm) || (uint64_t)g_get_monotonic_time() >= daemon->stop_by_us;
	return earliest(due_us, daemon->stop_by_us);
}

/* Kept here, as g_source_set_ready_time would wake the loop a second time at every turn. */
static gboolean prepare_turn(GSource *source, int *timeout_ms)
{
	struct turn_source *turn = (struct turn_source *)source;
	uint64_t now_us = g_source_get_time(source);

	if (g_atomic_int_get(&turn->wanted) || turn->due_us <= now_us)
		return TRUE;
	*timeout_ms = (int)MIN((turn->due_us - now_us - 1) / MS(1) + 1, INT_MAX);
	return FALSE;
}

static gboolean check_turn(GSource *source)
{
	return prepare_turn(source, &(int){ 0 });
}

static gboolean dispatch_turn(GSource *source, G_GNUC_UNUSED GSourceFunc callback,
			      G_GNUC_UNUSED void *data)
{
	struct turn_source *turn = (struct turn_source *)source;

	g_atomic_int_set(&turn->wanted, false);
	turn->due_us = take_turn(turn->daemon);
	return G_SOURCE_CONTINUE;
}

static gboolean on_stop_signal(void *data)
{
	struct daemon *daemon = data;
	bool cut_short = daemon->settings->config->once || daemon->settings->config->dry_run;

	if (cut_short && !daemon->stop_by_us)
		log_error(&daemon->journal->log, "Stopped by a signal before the work was done");
	daemon_stop(daemon, cut_short ? EXIT_FAILURE : EXIT_SUCCESS);
	return G_SOURCE_CONTINUE;
}

static gboolean on_reload_signal(void *data)
{
	struct daemon *daemon = data;

	if (!daemon->stop_by_us) {
		reload_in_background(&daemon->control);
		sm_check(daemon->sm, true);
		daemon_wake(daemon);
	}
	return G_SOURCE_CONTINUE;
}

static gboolean on_rotate_signal(void *data)
{
	struct daemon *daemon = data;

	journal_reopen(daemon->journal, NULL);
	daemon_wake(daemon);
	return G_SOURCE_CONTINUE;
}

static void catch_signal(struct daemon *daemon, int number, GSourceFunc handler)
{
	unsigned source = g_unix_signal_add(number, handler, daemon);

	g_array_append_val(daemon->signals, source);
}

void daemon_prepare_loop(struct daemon *daemon)
{
	static const GSourceFuncs functions = { prepare_turn, check_turn, dispatch_turn };

	daemon->wake = daemon_wake;
	daemon->turn = g_source_new((GSourceFuncs *)&functions, sizeof(struct turn_source));
	((struct turn_source *)daemon->turn)->daemon = daemon;
	g_source_attach(daemon->turn, NULL);

	daemon->signals = g_array_new(FALSE, FALSE, sizeof(unsigned));
	catch_signal(daemon, SIGTERM, on_stop_signal);
	catch_signal(daemon, SIGINT, on_stop_signal);
	catch_signal(daemon, SIGHUP, on_reload_signal);
	catch_signal(daemon, SIGUSR1, on_rotate_signal);
	signal(SIGUSR2, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

void daemon_run(struct daemon *daemon)
{
	while (!daemon->over)
		g_main_context_iteration(NULL, TRUE);
}
