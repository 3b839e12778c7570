/* `weft export` writes the topology for other programs. */
#include "report/export.h"
#include "commands/handlers.h"
#include "commands/reporting.h"

void handle_export(struct call *call)
{
	if (!export_has_format(argument_text(call->arguments, "format")))
		call_fail_usage(call,
				"the format must be ibnetdiscover, slurm, slurm-block, graphviz or "
				"csv, not '%s'",
				argument_text(call->arguments, "format"));
	else if (snapshot_needs_fabric(call))
		snapshot_reply(call, 0, report_export);
}
