/* `weft jobs` lists the jobs that routes are fitted to, or shows one. */
#include "report/jobs.h"
#include "commands/handlers.h"
#include "commands/reporting.h"

void handle_jobs(struct call *call)
{
	snapshot_reply(call, 0, report_jobs);
}
