#include "commands/reporting.h"

#include "fabric/vports.h"
#include "monitor/monitor.h"
#include "report/describe.h"

/* Each copy of the largest fabric is about 100 MB, and any reader may ask for one. */
enum { SNAPSHOTS_MAX = 4, TURN_WAIT_MS = 20 };

struct order {
	enum naming naming;
	unsigned parts;
	snapshot_report *report; /* to answer with, or else... */
	call_step *step;
};

/* Whoever disables or drains a guest does not mean its host and all the other guests there. */
static bool refuse_guests(struct call *call, const char *const *words)
{
	const struct fabric *fabric = sm_fabric(call->host->sm);
	g_autoptr(GArray) guests = names_find_guests(fabric, words, NAMING_STRICT);

	if (guests->len)
		call_fail_usage(
			call,
			"that is %s; '%s' acts on physical ports, so name the host if you mean it",
			fabric_endpoint_label(
				fabric,
				fabric_find_endpoint(fabric, g_array_index(guests, uint64_t, 0)))
				.text,
			call->command->name);
	return guests->len;
}

GArray *call_find_nodes(struct call *call, const char *argument, enum naming naming)
{
	g_autofree const char **words = argument_words(call->arguments, argument);
	g_autoptr(GError) error = NULL;
	GArray *targets = names_find(sm_fabric(call->host->sm), words, naming, &error);

	if (!targets && g_str_has_suffix(error->message, "has been seen"))
		call_refuse(call, ERROR_NOT_FOUND,
			    "%s; 'weft nodes' lists them, and 'weft why SWITCH' shows a switch's "
			    "dead ports",
			    error->message);
	else if (!targets)
		call_fail_with(call, error);
	else if (naming == NAMING_STRICT && refuse_guests(call, words))
		g_clear_pointer(&targets, g_array_unref);
	return targets;
}

static void release_snapshot(void *state)
{
	struct snapshot *snapshot = state;

	--*snapshot->count;
	if (snapshot->plain_count)
		--*snapshot->plain_count;
	snapshot_free(snapshot);
}

static struct snapshot *take(struct call *call, GArray *targets, unsigned parts)
{
	struct control_host *host = call->host;
	struct snapshot *snapshot = snapshot_new(host->sm, targets, parts);

	snapshot->arguments = call->arguments;
	snapshot->now_us = host->now_us;
	snapshot->wall_offset_us = host->wall_offset_us;
	snapshot->counting_since_us = MAX(snapshot->counting_since_us, host->started_us);
	snapshot->count = &host->snapshots;
	host->snapshots++;
	if (parts & SNAPSHOT_HISTORY) {
		snapshot->history_obstacle = recorder_obstacle(host->recorder);
		snapshot->history = snapshot->history_obstacle ? NULL : host->recorder->database;
	}
	return call_set_state(call, snapshot, release_snapshot);
}

void snapshot_retake(struct call *call)
{
	struct snapshot *old = call->state;
	struct routes *routes = g_steal_pointer(&old->routes);

	take(call, g_steal_pointer(&old->targets), 0)->earlier_routes = routes;
}

bool snapshot_needs_master(struct call *call)
{
	struct sm_status status = sm_status(call->host->sm);

	if (status.state != SM_MASTER)
		call_refuse(call, ERROR_NOT_MASTER,
			    "this manager is not the master; use '%s' on the one that is",
			    call->command->name);
	else if (!status.subnet_up)
		call_refuse(call, ERROR_NOT_READY,
			    "the subnet is not up yet; try 'weft wait' first");
	return status.state == SM_MASTER && status.subnet_up;
}

bool snapshot_needs_fabric(struct call *call)
{
	struct sm_status status = sm_status(call->host->sm);

	if (status.subnet_up || status.state == SM_STANDBY)
		return true;
	call_refuse(call, ERROR_NOT_READY,
		    "the fabric is not fully known yet; try 'weft wait' first");
	return false;
}

static void work(void *state)
{
	struct snapshot *snapshot = state;

	snapshot->result = snapshot->report(snapshot);
}

void snapshot_run(struct call *call, snapshot_report *report, call_step *step)
{
	struct snapshot *snapshot = call->state;

	snapshot->report = report;
	if (snapshot->history)
		call_await_history(call, work, step);
	else
		call_await_job(call, JOB_REPORT, work, step);
}

void call_note_standby(const struct call *call, json_t *result)
{
	const struct fabric *fabric = sm_fabric(call->host->sm);
	struct sm_status status = sm_status(call->host->sm);
	uint64_t age_us = call->host->now_us - monitor_role_since_us(call->host->monitor);

	if (status.state == SM_STANDBY && json_is_object(result))
		json_object_set_new(
			result, "standby",
			json_pack(
				"{sI so}", "view_age_s", (json_int_t)(age_us / SECONDS(1)),
				"master",
				describe_port(fabric,
					      status.master_guid
						      ? fabric_find_port(fabric, status.master_guid)
						      : NO_INDEX)));
}

void snapshot_answer(struct call *call)
{
	struct snapshot *snapshot = call->state;

	call_note_standby(call, snapshot->result);
	if (snapshot->error)
		call_fail_with(call, snapshot->error);
	else if (snapshot->bad_news)
		call_reply_bad_news(call, g_steal_pointer(&snapshot->result));
	else
		call_reply(call, g_steal_pointer(&snapshot->result));
}

static void await_room(struct call *call)
{
	struct order order = *(struct order *)call->state;
	GArray *targets = NULL;

	/* They run in turn anyway, and a long list as JSON is larger than the fabric. */
	bool plain = order.report && !(order.parts & SNAPSHOT_HISTORY);

	if (call->host->snapshots >= SNAPSHOTS_MAX || call->host->backlogged ||
	    (plain && call->host->plain_reports)) {
		call_await_turns(call, call->host->now_us + MS(TURN_WAIT_MS), await_room);
		return;
	}
	if (json_object_get(call->arguments, "node") &&
	    !(targets = call_find_nodes(call, "node", order.naming)))
		return;

	struct snapshot *snapshot = take(call, targets, order.parts);

	if (plain) {
		snapshot->plain_count = &call->host->plain_reports;
		call->host->plain_reports++;
	}
	if (order.report)
		snapshot_run(call, order.report, snapshot_answer);
	else
		order.step(call);
}

static void begin(struct call *call, struct order order)
{
	call_set_state(call, g_memdup2(&order, sizeof(order)), g_free);
	await_room(call);
}

void snapshot_await(struct call *call, enum naming naming, unsigned parts, call_step *step)
{
	begin(call, (struct order){ naming, parts, .step = step });
}

void snapshot_reply(struct call *call, unsigned parts, snapshot_report *report)
{
	begin(call, (struct order){ NAMING_LOOSE, parts, report });
}
