/* `weft diagnose` says whether the fabric is slowing some hosts, or a job. */
#include "report/diagnose.h"
#include "commands/handlers.h"
#include "commands/reporting.h"

/* The snapshot is of the whole fabric, since the routes may cross any of it. */
static void diagnose(struct call *call)
{
	struct snapshot *snapshot = call->state;

	snapshot->targets = call_find_nodes(call, "hosts", NAMING_LOOSE);
	if (snapshot->targets)
		snapshot_run(call, report_diagnose, snapshot_answer);
}

void handle_diagnose(struct call *call)
{
	if (snapshot_needs_master(call))
		snapshot_await(call, NAMING_LOOSE, SNAPSHOT_READINGS | SNAPSHOT_HISTORY, diagnose);
}
