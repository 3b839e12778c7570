/* `weft samples` gives a program every port's counters, a page at a time. */
#include "report/samples.h"
#include "commands/handlers.h"
#include "commands/reporting.h"

void handle_samples(struct call *call)
{
	g_autoptr(GError) error = NULL;
	uint64_t port = 0;

	if (!argument_number(call->arguments, "from", UINT32_MAX, &port, &error))
		call_fail_with(call, error);
	else if (!argument_flag(call->arguments, "problems"))
		call_reply(call, report_samples(call->host->sm, port,
						argument_flag(call->arguments, "port-guids")));
	else if (port)
		call_fail_usage(call, "--problems gives one page, and takes no --from");
	else
		snapshot_reply(call, SNAPSHOT_READINGS, report_problem_samples);
}
