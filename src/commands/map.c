/* `weft map` gives the whole fabric to a program that draws it. */
#include "commands/handlers.h"
#include "commands/reporting.h"
#include "report/reports.h"

void handle_map(struct call *call)
{
	snapshot_reply(call, SNAPSHOT_READINGS, report_map);
}
