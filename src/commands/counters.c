/* `weft counters` shows traffic and errors, and can have them read first. */
#include "report/counters.h"
#include "commands/handlers.h"
#include "commands/reporting.h"
#include "report/reports.h"
#include "sm/sm.h"

static void await_sweep(struct call *call)
{
	if (snapshot_needs_master(call) &&
	    perf_status(sm_perf(call->host->sm)).sweeps >= *(uint64_t *)call->state)
		snapshot_reply(call, SNAPSHOT_READINGS, report_counters);
}

void handle_counters(struct call *call)
{
	if (argument_text(call->arguments, "since") || argument_text(call->arguments, "until")) {
		if (argument_flag(call->arguments, "fresh"))
			call_fail_usage(call, "--fresh does not go with --since or --until");
		else
			snapshot_reply(call, SNAPSHOT_HISTORY, report_counter_history);
	} else if (!argument_flag(call->arguments, "fresh")) {
		snapshot_reply(call, SNAPSHOT_READINGS, report_counters);
	} else if (!call->caller->may_change) {
		call_refuse(call, ERROR_DENIED,
			    "only root and the user that runs weftd may use --fresh");
	} else if (snapshot_needs_master(call)) {
		uint64_t sweeps = perf_sweep(sm_perf(call->host->sm));

		call_set_state(call, g_memdup2(&sweeps, sizeof(sweeps)), g_free);
		call_await_turns(call, NEVER, await_sweep);
	}
}
