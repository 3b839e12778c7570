/* `weft why` explains what is the matter with nodes or ports. */
#include "commands/handlers.h"
#include "commands/reporting.h"
#include "report/reports.h"

void handle_why(struct call *call)
{
	snapshot_reply(call, SNAPSHOT_READINGS, report_why);
}
