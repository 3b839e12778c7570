/* `weft confirm` ends a trial, so that the manager stays master. */
#include "commands/handlers.h"
#include "monitor/recorder.h"
#include "sm/sm.h"

void handle_confirm(struct call *call)
{
	g_autoptr(GError) error = NULL;

	if (!sm_confirm(call->host->sm, &error)) {
		call_refuse(call, error_code_of(error), "%s", error->message);
		return;
	}
	recorder_add_order(call->host->recorder, HISTORY_COMMAND, call->caller->who, NO_INDEX,
			   "confirmed the trial");
	call_reply(call, json_pack("{sb}", "confirmed", true));
}
