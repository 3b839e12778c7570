/* `weft links` lists cables. */
#include "commands/handlers.h"
#include "commands/reporting.h"
#include "report/reports.h"

void handle_links(struct call *call)
{
	snapshot_reply(call, SNAPSHOT_READINGS, report_links);
}
