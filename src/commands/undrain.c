/* `weft undrain` lets drained switches or links carry traffic again. */
#include "commands/durability.h"
#include "commands/handlers.h"
#include "commands/reporting.h"
#include "fabric/nodes.h"
#include "monitor/monitor.h"
#include "report/drain.h"

static void after_undrain(struct call *call)
{
	snapshot_retake(call);
	snapshot_run(call, report_undrained, durability_answer);
}

static void undrain(struct call *call)
{
	struct snapshot *snapshot = call->state;
	uint64_t ticket = 0;

	if (!snapshot_needs_master(call))
		return;
	for (unsigned i = 0; i < snapshot->targets->len; i++) {
		uint32_t port = drain_subject(snapshot, i);
		const uint32_t ends[] = { port, port_far_end(&snapshot->fabric, port) };

		for (unsigned end = 0; end < G_N_ELEMENTS(ends); end++)
			if (ends[end] != NO_INDEX && sm_is_drained(call->host->sm, ends[end]))
				ticket = monitor_drain(call->host->monitor, ends[end], false,
						       call->caller->who, NULL);
	}
	durability_begin(call, SECONDS(DURABILITY_PATIENCE_S));
	if (ticket)
		call_await_ticket(call, ticket, after_undrain);
	else
		call_refuse(call, ERROR_NOT_FOUND, "%s is not drained; 'weft status' lists what is",
			    fabric_port_label(&snapshot->fabric, drain_subject(snapshot, 0)).text);
}

void handle_undrain(struct call *call)
{
	snapshot_await(call, NAMING_STRICT, 0, undrain);
}
