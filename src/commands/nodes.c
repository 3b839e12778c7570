/* `weft nodes` lists switches, hosts and routers. */
#include "commands/handlers.h"
#include "commands/reporting.h"
#include "report/reports.h"

void handle_nodes(struct call *call)
{
	snapshot_reply(call, 0, report_nodes);
}
