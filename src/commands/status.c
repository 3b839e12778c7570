/* `weft status` shows the manager's role, the fabric, and what is wrong. */
#include "report/status.h"
#include "commands/handlers.h"
#include "commands/reporting.h"

enum { FINDINGS_SHOWN = 20, FINDINGS_MAX = 2000 };

void handle_status(struct call *call)
{
	const struct control_host *host = call->host;
	struct status_input input = {
		.sm = host->sm,
		.now_us = host->now_us,
		.started_us = host->started_us,
		.wall_offset_us = host->wall_offset_us,
		.simulated = host->sim != NULL,
		.findings_max =
			argument_flag(call->arguments, "all") ? FINDINGS_MAX : FINDINGS_SHOWN,
	};
	bool bad_news;
	json_t *result = report_status(&input, &bad_news);

	call_note_standby(call, result);
	(bad_news ? call_reply_bad_news : call_reply)(call, result);
}
