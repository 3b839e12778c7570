/* `weft confirm` ends a trial, so that the manager stays master. */
#include "commands/handlers.h"
#include "monitor/recorder.h"
#include "sm/sm.h"

static bool is_on_trial(const struct sm *sm)
{
	g_autoptr(GPtrArray) findings = findings_list(sm_findings(sm));

	for (unsigned i = 0; i < findings->len; i++) {
		const struct finding *finding = findings->pdata[i];

		if (g_str_equal(finding->kind->name, "on_trial"))
			return true;
	}
	return false;
}

/* Tells a script whether a later try can work: it can before the takeover, and just after it. */
static enum error_code refusal_code(const struct sm *sm)
{
	struct sm_status status = sm_status(sm);

	if (!sm_settings(sm)->config->trial || status.failed_trial)
		return ERROR_REFUSED;
	if (status.state != SM_MASTER)
		return ERROR_NOT_MASTER;
	return is_on_trial(sm) ? ERROR_NOT_READY : ERROR_REFUSED;
}

void handle_confirm(struct call *call)
{
	g_autoptr(GError) error = NULL;

	if (!sm_confirm(call->host->sm, &error)) {
		call_refuse(call, refusal_code(call->host->sm), "%s", error->message);
		return;
	}
	recorder_add_order(call->host->recorder, HISTORY_COMMAND, call->caller->who, NO_INDEX,
			   "confirmed the trial");
	call_reply(call, json_pack("{sb}", "confirmed", true));
}
