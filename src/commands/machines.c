/* `weft machines` lists machines with their rails. */
#include "commands/handlers.h"
#include "commands/reporting.h"
#include "report/reports.h"

void handle_machines(struct call *call)
{
	snapshot_reply(call, 0, report_machines);
}
