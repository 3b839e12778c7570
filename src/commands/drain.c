/* `weft drain` moves traffic off a switch or a link, unless that would cut hosts off. */
#include "report/drain.h"
#include "commands/handlers.h"
#include "commands/reporting.h"
#include "sm/sm.h"

enum { NAMES_SHOWN = 5 };

static void after_drain(struct call *call)
{
	snapshot_retake(call);
	snapshot_run(call, report_drained, snapshot_answer);
}

static void refuse_drain(struct call *call, const json_t *cut_off)
{
	g_autoptr(GString) names = g_string_new(NULL);
	size_t count = json_array_size(cut_off);

	for (size_t i = 0; i < MIN(count, NAMES_SHOWN); i++)
		g_string_append_printf(names, "%s%s:%" PRId64, i ? ", " : "",
				       member_text(json_array_get(cut_off, i), "node"),
				       member_integer(json_array_get(cut_off, i), "port"));
	call_refuse(call, ERROR_REFUSED,
		    "unplugging it would cut %zu host%s off from the manager (%s%s); "
		    "nothing was changed, and --force drains it anyway",
		    count, plural((int64_t)count), names->str, count > NAMES_SHOWN ? ", ..." : "");
}

static void after_check(struct call *call)
{
	struct snapshot *snapshot = call->state;

	if (json_array_size(snapshot->result) && !argument_flag(call->arguments, "force"))
		refuse_drain(call, snapshot->result);
	else
		call_await_ticket(call, sm_drain(call->host->sm, drain_subject(snapshot), true),
				  after_drain);
}

static void check(struct call *call)
{
	if (!snapshot_needs_master(call))
		return;
	if (((struct snapshot *)call->state)->targets->len > 1)
		call_refuse(call, ERROR_AMBIGUOUS, "drain takes one switch or link at a time");
	else
		snapshot_run(call, report_cut_off, after_check);
}

void handle_drain(struct call *call)
{
	snapshot_await(call, NAMING_STRICT, 0, check);
}
