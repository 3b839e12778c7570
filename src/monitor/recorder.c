#include "monitor/recorder.h"

#include "fabric/nodes.h"

enum { PENDING_EVENTS_MAX = 100000, STALLED_S = 20 };

static const struct finding_kind history_failed = {
	"history_failed", SEVERITY_WARNING,
	"Make room or mend the disk of the cache folder; the subnet does not depend on the history"
};

struct write {
	struct job job;
	struct recorder *recorder;
	struct database *database;
	GArray *events, *samples;
	uint64_t lost; /* what its gap event stands for */
	int64_t now_ms;
	bool rebuilt;
	GError *error;
};

struct recorder *recorder_new(struct sm *sm, struct job_runner *jobs, struct database *database)
{
	struct recorder *recorder = g_new(struct recorder, 1);

	*recorder = (struct recorder){
		.sm = sm,
		.jobs = jobs,
		.database = database,
		.events = history_events_new(),
		.sweep = history_samples_new(),
		.swept = history_samples_new(),
	};
	return recorder;
}

void recorder_free(struct recorder *recorder)
{
	database_free(recorder->database);
	g_array_unref(recorder->events);
	g_array_unref(recorder->sweep);
	g_array_unref(recorder->swept);
	g_free(recorder);
}

static int64_t wall_ms(const struct recorder *recorder)
{
	return ((int64_t)recorder->now_us + recorder->wall_offset_us) / 1000;
}

struct history_event *recorder_add(struct recorder *recorder, enum history_kind kind,
				   enum severity severity, const char *format, ...)
{
	struct history_event event = {
		.time_ms = wall_ms(recorder),
		.kind = kind,
		.severity = severity,
		.ports = history_ports_new(),
	};
	va_list arguments;

	va_start(arguments, format);
	event.text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	if (recorder->events->len == PENDING_EVENTS_MAX) {
		g_array_set_size(recorder->events, PENDING_EVENTS_MAX - 1);
		recorder->lost++;
	}
	g_array_append_val(recorder->events, event);
	return &g_array_index(recorder->events, struct history_event, recorder->events->len - 1);
}

static struct history_port port_of(const struct fabric *fabric, uint32_t port)
{
	if (port == NO_INDEX)
		return (struct history_port){ 0 };

	const struct fabric_node *node = fabric_node_of(fabric, port);

	return (struct history_port){ node->info.node_guid, g_ref_string_acquire(node->name),
				      fabric->ports[port].number };
}

void recorder_name_port(struct recorder *recorder, struct history_event *event, uint32_t port)
{
	struct history_port named = port_of(sm_fabric(recorder->sm), port);

	if (port != NO_INDEX)
		g_array_append_val(event->ports, named);
}

void recorder_add_order(struct recorder *recorder, enum history_kind kind, const char *who,
			uint32_t port, const char *text)
{
	struct history_event *event = recorder_add(recorder, kind, SEVERITY_NOTICE, "%s", text);

	event->who = g_strdup(who);
	recorder_name_port(recorder, event, port);
	if (port != NO_INDEX)
		recorder_name_port(recorder, event, port_far_end(sm_fabric(recorder->sm), port));
}

void recorder_add_interval(struct recorder *recorder, uint32_t port,
			   const struct perf_interval *interval)
{
	const struct fabric *fabric = sm_fabric(recorder->sm);
	uint64_t time_ms = (uint64_t)(interval->seconds * 1000);

	if (!recorder->database || interval->seconds <= 0)
		return;

	struct history_sample sample = { port_of(fabric, port),
					 port_of(fabric, fabric->ports[port].peer) };
	uint64_t *amounts = sample.amounts.of;

	/* The data counters count words of four bytes. */
	amounts[AMOUNT_MS] = MAX(time_ms, 1);
	amounts[AMOUNT_TRANSMIT_BYTES] = 4 * MIN(interval->deltas[COUNTER_XMIT_DATA], BIT(60));
	amounts[AMOUNT_RECEIVE_BYTES] = 4 * MIN(interval->deltas[COUNTER_RCV_DATA], BIT(60));
	amounts[AMOUNT_WAIT_TICKS] = interval->deltas[COUNTER_XMIT_WAIT];
	if (interval->ber.has_fec) {
		amounts[AMOUNT_FEC_MEGABITS] = (uint64_t)(interval->ber.bits / 1e6);
		amounts[AMOUNT_FEC_CORRECTED] = interval->ber.corrected;
		amounts[AMOUNT_FEC_UNCORRECTABLE] = interval->ber.uncorrectable;
	}
	amounts[AMOUNT_CONGESTED_MS] = interval->congested ? amounts[AMOUNT_MS] : 0;
	amounts[AMOUNT_ERRING_MS] = interval->erring ? amounts[AMOUNT_MS] : 0;
	amounts[AMOUNT_UNSURE_MS] = interval->cleared || interval->stuck ? amounts[AMOUNT_MS] : 0;
	memcpy(amounts + AMOUNT_ERRORS, interval->deltas,
	       (AMOUNTS - AMOUNT_ERRORS) * sizeof(uint64_t));
	g_array_append_val(recorder->sweep, sample);
}

void recorder_end_sweep(struct recorder *recorder)
{
	if (!recorder->sweep->len)
		return;
	recorder->lost += recorder->swept->len > 0;
	g_array_unref(recorder->swept);
	recorder->swept = recorder->sweep;
	recorder->sweep = history_samples_new();
}

static void run_write(struct job *job)
{
	struct write *write = (struct write *)job;
	unsigned rebuilds = write->database->rebuilds;

	history_store(write->database, write->events, write->samples, write->now_ms, &write->error);
	write->rebuilt = write->database->rebuilds != rebuilds;
}

static void finish_write(struct job *job)
{
	struct write *write = (struct write *)job;
	struct recorder *recorder = write->recorder;
	struct findings *findings = sm_findings(recorder->sm);

	recorder->writes--;
	recorder->write_began_us = recorder->now_us;
	if (write->rebuilt)
		recorder_add(recorder, HISTORY_GAP, SEVERITY_WARNING,
			     "the history was damaged, and is now " HISTORY_FILE ".damaged");
	if (!write->error) {
		findings_close(findings, &history_failed, NO_INDEX);
		return;
	}
	recorder->lost +=
		write->lost + write->events->len - (write->lost > 0) + (write->samples->len > 0);
	if (!findings_find(findings, &history_failed, NO_INDEX))
		findings_raise(findings, &history_failed, NO_INDEX, recorder->now_us,
			       "the history cannot be written: %s", write->error->message);
}

static void free_write(struct job *job)
{
	struct write *write = (struct write *)job;

	g_array_unref(write->events);
	g_array_unref(write->samples);
	g_clear_error(&write->error);
	g_free(write);
}

static bool is_stalled(const struct recorder *recorder)
{
	return recorder->writes && recorder->now_us > recorder->write_began_us + SECONDS(STALLED_S);
}

void recorder_flush(struct recorder *recorder, bool now)
{
	if (!recorder->database)
		g_array_set_size(recorder->events, 0);
	if (is_stalled(recorder))
		findings_raise(sm_findings(recorder->sm), &history_failed, NO_INDEX,
			       recorder->now_us, "the history's disk does not answer");
	if ((recorder->writes && !now) || (!recorder->events->len && !recorder->swept->len))
		return;
	if (recorder->lost)
		recorder_add(recorder, HISTORY_GAP, SEVERITY_WARNING,
			     "%" PRIu64 " events or sweeps of counters could not be recorded",
			     recorder->lost);

	struct write *write = g_new(struct write, 1);

	*write = (struct write){
		.job = { run_write, finish_write, free_write },
		.recorder = recorder,
		.database = recorder->database,
		.events = recorder->events,
		.samples = recorder->swept,
		.lost = recorder->lost,
		.now_ms = wall_ms(recorder),
	};
	recorder->events = history_events_new();
	recorder->swept = history_samples_new();
	recorder->lost = 0;
	if (!recorder->writes++)
		recorder->write_began_us = recorder->now_us;
	recorder->jobs->submit(recorder->jobs, JOB_DISK, &write->job);
}

const char *recorder_obstacle(const struct recorder *recorder)
{
	if (!recorder->database)
		return "no history is kept, since history_max_mb is 0";
	return is_stalled(recorder) ? "the history's disk does not answer" : NULL;
}
