/* `weft reroute` routes the whole fabric afresh, or shows what that would do. */
#include "commands/handlers.h"
#include "commands/reporting.h"
#include "report/reports.h"
#include "sm/sm.h"

static void after_reroute(struct call *call)
{
	snapshot_retake(call);
	snapshot_run(call, report_reroute, snapshot_answer);
}

static void begin_reroute(struct call *call)
{
	const struct snapshot *snapshot = call->state;

	if (!snapshot_needs_master(call))
		return;
	if (!snapshot->routes)
		call_fail(call, "this fabric has no switch, and so no routes");
	else if (argument_flag(call->arguments, "dry-run"))
		snapshot_run(call, report_reroute_preview, snapshot_answer);
	else
		call_await_ticket(call, sm_reroute(call->host->sm), after_reroute);
}

void handle_reroute(struct call *call)
{
	snapshot_await(call, NAMING_STRICT, 0, begin_reroute);
}
