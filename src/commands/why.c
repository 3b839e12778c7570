/* `weft why` explains what is the matter with nodes, ports or guests. */
#include "commands/handlers.h"
#include "commands/reporting.h"
#include "report/reports.h"
#include "sm/sm.h"

static void explain(struct call *call)
{
	struct snapshot *snapshot = call->state;
	g_autofree const char **words = argument_words(call->arguments, "node");

	snapshot->named_guests = names_find_guests(sm_fabric(call->host->sm), words, NAMING_LOOSE);
	snapshot_run(call, report_why, snapshot_answer);
}

void handle_why(struct call *call)
{
	snapshot_await(call, NAMING_LOOSE, SNAPSHOT_READINGS | SNAPSHOT_PKEYS, explain);
}
