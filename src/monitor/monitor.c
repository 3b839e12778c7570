#include "monitor/monitor.h"

#include <math.h>

#include "fabric/nodes.h"
#include "monitor/inventory.h"
#include "monitor/watcher.h"
#include "report/drain_notes.h"
#include "report/findings.h"
#include "report/inspection.h"

enum {
	/* The ports round a lost switch are not all found down in the same pass. */
	QUIET_MS = 100,
	PATIENCE_MS = 2000,
	BAD_SWEEPS = 3,
};

struct monitor {
	struct sm *sm;
	struct recorder *recorder;
	struct watcher *watcher;
	struct inventory inventory;
	bool restored; /* from the inventory, since the subnet came up */
	struct job_runner *jobs;
	struct log *log;

	uint64_t activity, findings_version;
	uint64_t stirred_us, look_us; /* the first activity since the last look; NEVER if none */
	uint64_t findings_look_us, role_since_us;
	GHashTable *bad_sweeps; /* from a port to their number in a row, if there are any */
	bool inspection_wanted, inspecting;
};

struct inspection_job {
	struct job job;
	struct monitor *monitor;
	struct snapshot *snapshot;
	struct inspection inspection;
};

static void note_interval(void *context, uint32_t port, const struct perf_interval *interval)
{
	struct monitor *monitor = context;
	void *key = GUINT_TO_POINTER(port);
	unsigned before = GPOINTER_TO_UINT(g_hash_table_lookup(monitor->bad_sweeps, key));

	recorder_add_interval(monitor->recorder, port, interval);
	if (interval->erring && !findings_link_is_drained(monitor->sm, port))
		g_hash_table_insert(monitor->bad_sweeps, key, GUINT_TO_POINTER(before + 1));
	else if (before)
		g_hash_table_remove(monitor->bad_sweeps, key);
	monitor->inspection_wanted |= before >= BAD_SWEEPS && !interval->erring;
}

static void note_sweep(void *context)
{
	struct monitor *monitor = context;

	recorder_end_sweep(monitor->recorder);
	monitor->inspection_wanted |= sm_settings(monitor->sm)->config->auto_drain &&
				      g_hash_table_size(monitor->bad_sweeps);
}

struct monitor *monitor_new(struct recorder *recorder, struct job_runner *jobs, struct log *log)
{
	struct monitor *monitor = g_new(struct monitor, 1);

	*monitor = (struct monitor){
		.sm = recorder->sm,
		.recorder = recorder,
		.watcher = watcher_new(recorder),
		.inventory = inventory_new(recorder->sm),
		.jobs = jobs,
		.log = log,
		.stirred_us = NEVER,
		.look_us = NEVER,
		.bad_sweeps = g_hash_table_new(NULL, NULL),
	};
	perf_set_observer(sm_perf(monitor->sm),
			  (struct perf_observer){ note_interval, note_sweep, monitor });
	return monitor;
}

void monitor_free(struct monitor *monitor)
{
	watcher_free(monitor->watcher);
	inventory_clear(&monitor->inventory);
	recorder_free(monitor->recorder);
	g_hash_table_unref(monitor->bad_sweeps);
	g_free(monitor);
}

void monitor_forget(struct monitor *monitor, uint32_t port)
{
	struct fabric *fabric = sm_context(monitor->sm)->fabric;

	fabric->ports[port_far_end(fabric, port)].former_peer = NO_INDEX;
	fabric->ports[port].former_peer = NO_INDEX;
	monitor->look_us = 0;
	monitor->inspection_wanted = true;
}

uint64_t monitor_drain(struct monitor *monitor, uint32_t port, bool drained, const char *who,
		       const char *reason)
{
	const struct fabric *fabric = sm_fabric(monitor->sm);
	g_autofree char *text = g_strdup_printf("%s %s%s%s", drained ? "drained" : "undrained",
						fabric_link_label(fabric, port).text,
						reason ? ": " : "", reason ? reason : "");

	log_info(monitor->log, "%s %s", who, text);
	recorder_add_order(monitor->recorder, drained ? HISTORY_DRAIN : HISTORY_UNDRAIN, who, port,
			   text);
	/* The link is judged afresh, or else an undrain before the next sweep would not last. */
	g_hash_table_remove(monitor->bad_sweeps, GUINT_TO_POINTER(port));
	g_hash_table_remove(monitor->bad_sweeps, GUINT_TO_POINTER(port_far_end(fabric, port)));
	drain_notes_set(monitor->sm, port, drained ? who : NULL, reason);
	monitor->inspection_wanted = true;
	return sm_drain(monitor->sm, port, drained);
}

static void run_inspection(struct job *job)
{
	struct inspection_job *self = (struct inspection_job *)job;

	inspect(self->snapshot, &self->inspection);
}

static void finish_inspection(struct job *job)
{
	struct inspection_job *self = (struct inspection_job *)job;
	struct monitor *monitor = self->monitor;
	uint32_t bad_link = self->inspection.link_to_drain;

	monitor->inspecting = false;
	findings_replace(sm_findings(monitor->sm), inspection_kinds, self->inspection.findings,
			 monitor->recorder->now_us);
	if (bad_link == NO_INDEX)
		return;
	/* What the drain would cost is known only for the fabric that was inspected. */
	if (snapshot_is_current(self->snapshot, monitor->sm) && sm_status(monitor->sm).subnet_up)
		monitor_drain(monitor, bad_link, true, "auto_drain", "its errors went on");
	monitor->inspection_wanted = true;
}

static void free_inspection(struct job *job)
{
	struct inspection_job *self = (struct inspection_job *)job;

	snapshot_free(self->snapshot);
	g_array_unref(self->inspection.bad_ports);
	g_array_unref(self->inspection.findings);
	g_free(self);
}

/* A link that has gone down since it was last read may have another cable now. */
static bool stays_bad(const struct monitor *monitor, uint32_t port)
{
	void *sweeps = g_hash_table_lookup(monitor->bad_sweeps, GUINT_TO_POINTER(port));
	struct perf_reading reading;

	return GPOINTER_TO_UINT(sweeps) >= BAD_SWEEPS &&
	       perf_reading(sm_perf(monitor->sm), port, &reading) && !isnan(reading.errors);
}

static GArray *list_bad_ports(const struct monitor *monitor)
{
	GArray *ports = g_array_new(FALSE, FALSE, sizeof(uint32_t));

	if (!sm_settings(monitor->sm)->config->auto_drain ||
	    !g_hash_table_size(monitor->bad_sweeps))
		return ports;
	for (uint32_t port = 0; port < sm_fabric(monitor->sm)->port_count; port++)
		if (stays_bad(monitor, port))
			g_array_append_val(ports, port);
	return ports;
}

static void start_inspection(struct monitor *monitor)
{
	struct inspection_job *job = g_new(struct inspection_job, 1);

	*job = (struct inspection_job){
		.job = { run_inspection, finish_inspection, free_inspection },
		.monitor = monitor,
		.snapshot = snapshot_new(monitor->sm, NULL, 0),
		.inspection = { list_bad_ports(monitor), finding_list_new() },
	};
	monitor->inspection_wanted = false;
	monitor->inspecting = true;
	monitor->jobs->submit(monitor->jobs, JOB_REPORT, &job->job);
}

static void look_at_fabric(struct monitor *monitor)
{
	monitor->stirred_us = monitor->look_us = NEVER;
	monitor->inspection_wanted |= watcher_look_at_fabric(monitor->watcher);
	if (monitor->restored)
		inventory_store(&monitor->inventory);
}

static void look_at_findings(struct monitor *monitor)
{
	monitor->findings_version = findings_version(sm_findings(monitor->sm));
	monitor->findings_look_us = monitor->recorder->now_us + MS(QUIET_MS);
	watcher_look_at_findings(monitor->watcher);
}

/* Whatever changes the observed fabric takes a Get. */
static void plan_look(struct monitor *monitor, const struct sm_status *status, uint64_t now_us)
{
	uint64_t activity = status->generation + status->counters.gets;

	if (!status->subnet_up) {
		monitor->stirred_us = monitor->look_us = NEVER;
	} else if (activity != monitor->activity) {
		monitor->stirred_us = MIN(monitor->stirred_us, now_us);
		monitor->look_us = monitor->activity ? MIN(now_us + MS(QUIET_MS),
							   monitor->stirred_us + MS(PATIENCE_MS))
						     : now_us;
		monitor->activity = activity;
	}
}

uint64_t monitor_run(struct monitor *monitor, uint64_t now_us, int64_t wall_offset_us)
{
	struct sm_status status = sm_status(monitor->sm);
	uint64_t wake_us = NEVER;

	monitor->recorder->now_us = now_us;
	monitor->recorder->wall_offset_us = wall_offset_us;
	if (watcher_look_at_role(monitor->watcher, &status))
		monitor->role_since_us = now_us;
	plan_look(monitor, &status, now_us);
	if (status.subnet_up && !monitor->restored && !sm_settings(monitor->sm)->config->dry_run) {
		inventory_restore(&monitor->inventory);
		monitor->look_us = now_us;
	}
	monitor->restored = status.subnet_up && !sm_settings(monitor->sm)->config->dry_run;
	if (monitor->look_us <= now_us) {
		look_at_fabric(monitor);
		wake_us = now_us; /* for the core to store the inventory */
	}
	if (monitor->findings_version != findings_version(sm_findings(monitor->sm))) {
		if (monitor->findings_look_us <= now_us)
			look_at_findings(monitor);
		else
			wake_us = MIN(wake_us, monitor->findings_look_us);
	}
	if (monitor->inspection_wanted && !monitor->inspecting && status.subnet_up)
		start_inspection(monitor);
	recorder_flush(monitor->recorder, false);
	return MIN(wake_us, monitor->look_us);
}

void monitor_catch_up(struct monitor *monitor)
{
	if (monitor->look_us != NEVER && sm_status(monitor->sm).settled)
		look_at_fabric(monitor);
	look_at_findings(monitor);
	recorder_flush(monitor->recorder, true);
}

bool monitor_is_current(const struct monitor *monitor)
{
	return monitor->look_us == NEVER && !monitor->inspection_wanted && !monitor->inspecting;
}

uint64_t monitor_role_since_us(const struct monitor *monitor)
{
	return monitor->role_since_us;
}
