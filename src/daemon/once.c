/*
 * Ends the runs that end by themselves, --once, --dry-run and a --trial that fails, with an exit
 * status that says how they went.
 */
#include <stdio.h>
#include <stdlib.h>

#include "daemon/daemon.h"

/* How long a retry, a link or a handover may take once the first pass is over. */
#define PATIENCE_US SECONDS(5)

/* The units do not restart after this one, or the trial would begin again. */
enum { EXIT_TRIAL_FAILED = 3 };

static const char *first_error(const struct sm *sm)
{
	g_autoptr(GPtrArray) open = findings_list(sm_findings(sm));
	const struct finding *worst = open->len ? open->pdata[0] : NULL;

	return worst && worst->kind->severity == SEVERITY_ERROR ? worst->text : NULL;
}

static bool has_unused_link(const struct fabric *fabric)
{
	for (uint32_t i = 0; i < fabric->port_count; i++) {
		const struct fabric_port *port = &fabric->ports[i];

		if (port->known && port->number &&
		    (port->info.state == LINK_INIT || port->info.state == LINK_ARMED))
			return true;
	}
	return false;
}

/* Why the subnet is not as it should be, or NULL. */
static const char *shortfall(const struct sm *sm, const struct sm_status *status)
{
	if (status->own_port_down)
		return "this manager's port is down";
	if (status->state != SM_MASTER)
		return status->role_note ? status->role_note : "this manager is not master";
	if (first_error(sm))
		return first_error(sm);
	if (!status->subnet_up || !status->complete)
		return "some devices did not answer or refused their settings; the log names them";
	if (has_unused_link(sm_fabric(sm)))
		return "a link is up but not Active; the log names it";
	return NULL;
}

static void report_dry_run(struct daemon *daemon, const struct sm_status *status)
{
	g_autoptr(GPtrArray) lines = sm_dry_run_report(daemon->sm);
	bool failed = status->own_port_down;

	if (daemon->settings->config->json) {
		json_auto_t *report = sm_dry_run_json(daemon->sm);

		failed |=
			json_dumpf(report, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(6)) != 0 ||
			puts("") < 0 || fflush(stdout) != 0;
	} else {
		for (unsigned i = 0; i < lines->len; i++)
			log_system(&daemon->journal->log, "%s", (char *)lines->pdata[i]);
	}

	g_autoptr(GError) error = NULL;

	if (daemon->bundle.sm && !dry_run_bundle_write(&daemon->bundle, &error))
		log_error(&daemon->journal->log, "Cannot write the bundle: %s", error->message);
	daemon_stop(daemon, failed || error ? EXIT_FAILURE : EXIT_SUCCESS);
}

uint64_t daemon_stop_when_done(struct daemon *daemon)
{
	const struct config *config = daemon->settings->config;

	if (daemon->stop_by_us || !(config->once || config->dry_run || config->trial))
		return NEVER;

	struct sm_status status = sm_status(daemon->sm);

	if (status.failed_trial) {
		log_error(&daemon->journal->log, "The trial has ended: %s", status.failed_trial);
		daemon_stop(daemon, EXIT_TRIAL_FAILED);
	}
	if (!status.settled || !(config->once || config->dry_run))
		return NEVER;
	if (config->dry_run) {
		report_dry_run(daemon, &status);
		return NEVER;
	}
	if (!daemon->first_settled_us)
		daemon->first_settled_us = daemon->backend->now_us;
	if (!(status.subnet_up && status.complete) &&
	    daemon->backend->now_us < daemon->first_settled_us + PATIENCE_US)
		return daemon->first_settled_us + PATIENCE_US;

	const char *cause = shortfall(daemon->sm, &status);

	if (cause)
		log_error(&daemon->journal->log, "The subnet is not fully configured: %s", cause);
	daemon_stop(daemon, cause ? EXIT_FAILURE : EXIT_SUCCESS);
	return NEVER;
}
