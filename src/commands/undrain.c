/* `weft undrain` lets a drained switch or link carry traffic again. */
#include "commands/handlers.h"
#include "commands/reporting.h"
#include "fabric/nodes.h"
#include "report/drain.h"
#include "sm/sm.h"

static void after_undrain(struct call *call)
{
	snapshot_retake(call);
	snapshot_run(call, report_undrained, snapshot_answer);
}

static void undrain(struct call *call)
{
	struct snapshot *snapshot = call->state;

	if (!snapshot_needs_master(call))
		return;

	uint32_t port = drain_subject(snapshot);
	const uint32_t ends[] = { port, port_far_end(&snapshot->fabric, port) };
	uint64_t ticket = 0;

	for (unsigned i = 0; i < G_N_ELEMENTS(ends); i++)
		if (ends[i] != NO_INDEX && snapshot->drained[ends[i]])
			ticket = sm_drain(call->host->sm, ends[i], false);
	if (ticket)
		call_await_ticket(call, ticket, after_undrain);
	else
		call_fail(call, "'%s' is not drained; 'weft status' lists what is",
			  argument_text(call->arguments, "node"));
}

void handle_undrain(struct call *call)
{
	snapshot_await(call, NAMING_STRICT, 0, undrain);
}
