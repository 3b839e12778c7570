/* `weft drain` moves traffic off switches or links, unless that would cost too much. */
#include "report/drain.h"
#include "commands/durability.h"
#include "commands/handlers.h"
#include "commands/reporting.h"
#include "monitor/monitor.h"
#include "report/reports.h"

enum { NAMES_SHOWN = 5, REASON_BYTES_MAX = 200 };

static void after_drain(struct call *call)
{
	snapshot_retake(call);
	snapshot_run(call, report_drained, durability_answer);
}

/* NULL if there is no reason to refuse. */
static char *find_refusal(const json_t *arguments, const json_t *cost)
{
	const json_t *cut_off = json_object_get(cost, "cut_off");
	g_autoptr(GString) names = g_string_new(NULL);
	size_t count = json_array_size(cut_off);
	double keep = 0, kept = member_number(cost, "bandwidth_kept");

	for (size_t i = 0; i < MIN(count, NAMES_SHOWN); i++)
		g_string_append_printf(names, "%s%s:%" PRId64, i ? ", " : "",
				       member_text(json_array_get(cut_off, i), "node"),
				       member_integer(json_array_get(cut_off, i), "port"));
	if (count && !argument_flag(arguments, "force"))
		return g_strdup_printf("unplugging it would cut %zu host%s off from the manager "
				       "(%s%s), and only --force drains it anyway",
				       count, plural((int64_t)count), names->str,
				       count > NAMES_SHOWN ? ", ..." : "");
	drain_read_keep(arguments, &keep, NULL);
	if (kept < keep)
		return g_strdup_printf("the fabric would keep about %.1f%% of its bandwidth, and "
				       "--keep asks for %g%%",
				       100 * kept, 100 * keep);
	return NULL;
}

static void drain(struct call *call, const struct snapshot *snapshot)
{
	uint64_t ticket = 0;

	for (unsigned i = 0; i < snapshot->targets->len; i++)
		ticket = monitor_drain(call->host->monitor, drain_subject(snapshot, i), true,
				       call->caller->who, argument_text(call->arguments, "reason"));
	durability_begin(call, SECONDS(DURABILITY_PATIENCE_S));
	call_await_ticket(call, ticket, after_drain);
}

static void after_check(struct call *call)
{
	struct snapshot *snapshot = call->state;
	g_autofree char *refusal = find_refusal(call->arguments, snapshot->result);

	if (argument_flag(call->arguments, "dry-run")) {
		json_object_update_new(snapshot->result,
				       json_pack("{sb ss?}", "dry_run", true, "refusal", refusal));
		snapshot->bad_news = refusal != NULL;
		snapshot_answer(call);
	} else if (refusal) {
		call_refuse(call, ERROR_REFUSED, "%s; nothing was changed", refusal);
	} else if (!snapshot_is_current(snapshot, call->host->sm)) {
		/* Two drains that are each harmless may not be so together. */
		handle_drain(call);
	} else if (snapshot_needs_master(call)) {
		drain(call, snapshot);
	}
}

static void check(struct call *call)
{
	if (argument_flag(call->arguments, "batches"))
		snapshot_run(call, report_batches, snapshot_answer);
	else
		snapshot_run(call, report_drain_cost, after_check);
}

void handle_drain(struct call *call)
{
	const char *reason = argument_text(call->arguments, "reason");
	bool batches = argument_flag(call->arguments, "batches");
	g_autoptr(GError) error = NULL;

	if (!drain_read_keep(call->arguments, &(double){ 0 }, &error))
		call_fail_with(call, error);
	else if (!batches && !json_object_get(call->arguments, "node"))
		call_fail_usage(call, "name a switch or a link, or give --batches");
	else if (reason && strlen(reason) > REASON_BYTES_MAX)
		call_fail_usage(call, "the reason may have %d bytes at most", REASON_BYTES_MAX);
	else if (snapshot_needs_master(call))
		snapshot_await(call, batches ? NAMING_LOOSE : NAMING_STRICT, 0, check);
}
