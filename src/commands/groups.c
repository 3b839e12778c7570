/* `weft groups` lists multicast groups. */
#include "commands/handlers.h"
#include "commands/reporting.h"
#include "report/reports.h"

void handle_groups(struct call *call)
{
	snapshot_reply(call, SNAPSHOT_GROUPS, report_groups);
}
