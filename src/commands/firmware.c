/* `weft firmware` lists firmware versions, and names the odd ones out. */
#include "commands/handlers.h"
#include "commands/reporting.h"
#include "report/reports.h"

void handle_firmware(struct call *call)
{
	snapshot_reply(call, SNAPSHOT_FIRMWARE, report_firmware);
}
