/* `weft release` lets links that are held out for flapping carry traffic again. */
#include "commands/handlers.h"
#include "commands/reporting.h"
#include "report/reports.h"
#include "sm/sm.h"

static void after_release(struct call *call)
{
	snapshot_retake(call);
	snapshot_run(call, report_release, snapshot_answer);
}

static void release(struct call *call)
{
	const struct snapshot *snapshot = call->state;
	g_autoptr(GArray) ports = snapshot->targets ? snapshot_ports(snapshot) : NULL;
	uint64_t ticket = ports ? 0 : sm_release(call->host->sm, NO_INDEX);

	for (unsigned i = 0; ports && i < ports->len; i++)
		ticket = sm_release(call->host->sm, g_array_index(ports, uint32_t, i));
	call_await_ticket(call, ticket, after_release);
}

void handle_release(struct call *call)
{
	if (snapshot_needs_master(call))
		snapshot_await(call, NAMING_STRICT, 0, release);
}
