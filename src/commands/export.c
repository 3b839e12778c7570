/* `weft export` writes the topology for other programs. */
#include "report/export.h"
#include "commands/handlers.h"
#include "commands/reporting.h"
#include "sm/sm.h"

void handle_export(struct call *call)
{
	struct sm_status status = sm_status(call->host->sm);

	if (!export_has_format(argument_text(call->arguments, "format")))
		call_fail_usage(call,
				"the format must be ibnetdiscover, slurm or graphviz, not '%s'",
				argument_text(call->arguments, "format"));
	else if (!status.subnet_up && status.state != SM_STANDBY)
		call_refuse(call, ERROR_NOT_READY,
			    "the fabric is not fully known yet; try 'weft wait' first");
	else
		snapshot_reply(call, 0, report_export);
}
