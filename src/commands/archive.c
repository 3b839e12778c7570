/* Gives `weft bundle` the archive, which the client writes with its own rights. */
#include "commands/handlers.h"
#include "commands/reporting.h"
#include "report/bundle.h"

void handle_archive(struct call *call)
{
	if (!call->caller->may_change)
		call_refuse(call, ERROR_DENIED,
			    "only root and the user that runs weftd may take a bundle, which holds "
			    "its settings");
	else if (snapshot_needs_fabric(call))
		snapshot_reply(call, BUNDLE_PARTS | SNAPSHOT_HISTORY, report_archive);
}
