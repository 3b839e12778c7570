/* `weft samples` gives a program every port's counters, a page at a time. */
#include "commands/handlers.h"
#include "report/counters.h"

void handle_samples(struct call *call)
{
	g_autoptr(GError) error = NULL;
	uint64_t port = 0;

	if (argument_number(call->arguments, "from", UINT32_MAX, &port, &error))
		call_reply(call, report_samples(call->host->sm, port));
	else
		call_fail_with(call, error);
}
