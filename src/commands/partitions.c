/* `weft partitions` lists the partitions that ports hold. */
#include "commands/handlers.h"
#include "commands/reporting.h"
#include "report/reports.h"

void handle_partitions(struct call *call)
{
	snapshot_reply(call, SNAPSHOT_PKEYS, report_partitions);
}
