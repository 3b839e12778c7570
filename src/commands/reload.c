#include "commands/reload.h"

#include "commands/handlers.h"
#include "commands/reporting.h"
#include "report/reports.h"
#include "sm/sm.h"

/* How long the answer waits for a device that failed at its first try. */
#define RETRY_PATIENCE_US SECONDS(5)

/*
 * Reference-counted. Loading stores the policy for the next start, so the job puts it in force
 * whether or not anybody still waits for the answer.
 */
struct reload {
	struct job job;
	struct control_host *host;
	struct settings *running, *fresh;
	GPtrArray *notices, *changes;
	GError *refusal;
	bool decided;
	uint64_t ticket;
	uint64_t patience_end_us;
};

static void load_files(struct job *job)
{
	struct reload *reload = (struct reload *)job;

	reload->fresh = settings_reload(reload->running, reload->host->storage, reload->notices,
					&reload->refusal);
	if (reload->fresh)
		reload->changes = settings_changes(reload->running, reload->fresh);
}

static void put_in_force(struct job *job)
{
	struct reload *reload = (struct reload *)job;
	struct log *log = reload->host->log;

	reload->decided = true;
	if (!reload->fresh) {
		log_error(log, "Reload refused, and nothing changed: %s", reload->refusal->message);
		return;
	}
	log_info(log, "Reloaded: %u change%s", reload->changes->len, plural(reload->changes->len));
	for (unsigned i = 0; i < reload->changes->len; i++)
		log_info(log, "Changed: %s", (char *)reload->changes->pdata[i]);
	for (unsigned i = 0; i < reload->notices->len; i++)
		log_info(log, "%s", (char *)reload->notices->pdata[i]);
	reload->ticket = sm_reload(reload->host->sm, reload->fresh);
}

static void clear_reload(void *data)
{
	struct reload *reload = data;

	settings_unref(reload->running);
	g_clear_pointer(&reload->fresh, settings_unref);
	g_ptr_array_unref(reload->notices);
	g_clear_pointer(&reload->changes, g_ptr_array_unref);
	g_clear_error(&reload->refusal);
}

static void release_reload(void *reload)
{
	g_rc_box_release_full(reload, clear_reload);
}

static void release_job(struct job *job)
{
	release_reload(job);
}

/* The job holds the only reference. */
static struct reload *start_reload(struct control_host *host)
{
	struct reload *reload = g_rc_box_new0(struct reload);

	reload->job = (struct job){ load_files, put_in_force, release_job };
	reload->host = host;
	reload->running = settings_ref(sm_settings(host->sm));
	reload->notices = g_ptr_array_new_with_free_func(g_free);
	host->jobs->submit(host->jobs, JOB_DISK, &reload->job);
	return reload;
}

void reload_in_background(struct control_host *host)
{
	start_reload(host);
}

static void await_hardware(struct call *call)
{
	struct reload *reload = call->state;
	struct sm_status status = sm_status(call->host->sm);
	bool is_master = status.state == SM_MASTER;

	if (!reload->decided)
		return;
	if (reload->refusal) {
		call_refuse(call, ERROR_REFUSED, "reload refused, and nothing changed: %s",
			    reload->refusal->message);
		return;
	}
	if (status.served < reload->ticket &&
	    (is_master || (status.state == SM_DISCOVERING && !status.own_port_down)))
		return;
	if (!reload->patience_end_us)
		reload->patience_end_us = call->host->now_us + RETRY_PATIENCE_US;
	if (is_master && !status.complete && call->host->now_us < reload->patience_end_us) {
		call_await_turns(call, reload->patience_end_us, await_hardware);
		return;
	}
	call_reply(call, json_pack("{so so sb sb}", "changes", describe_texts(reload->changes),
				   "notices", describe_texts(reload->notices), "master", is_master,
				   "installed", is_master && status.complete));
}

void handle_reload(struct call *call)
{
	if (argument_flag(call->arguments, "dry-run")) {
		snapshot_reply(call, SNAPSHOT_PKEYS, report_reload_preview);
		return;
	}
	if (argument_text(call->arguments, "partitions")) {
		call_fail_usage(call,
				"--partitions needs --dry-run; to apply the file, put it in place");
		return;
	}
	call_set_state(call, g_rc_box_acquire(start_reload(call->host)), release_reload);
	call_await_turns(call, NEVER, await_hardware);
}
