/* `weft risks` ranks the single failures. */
#include "commands/handlers.h"
#include "commands/reporting.h"
#include "report/reports.h"

void handle_risks(struct call *call)
{
	if (snapshot_needs_master(call))
		snapshot_reply(call, 0, report_risks);
}
