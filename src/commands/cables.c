/* `weft cables` shows each cable's bit error rate and its record. */
#include "commands/handlers.h"
#include "commands/reporting.h"
#include "report/reports.h"

void handle_cables(struct call *call)
{
	snapshot_reply(call, SNAPSHOT_READINGS | SNAPSHOT_HISTORY, report_cables);
}
