/* `perfmgr` steers the polling of counters, with the words of OpenSM's console. */
#include "base/text.h"
#include "commands/handlers.h"
#include "commands/reporting.h"
#include "report/counters.h"
#include "report/describe.h"
#include "report/reports.h"
#include "sm/sm.h"

static json_t *report_errors(struct snapshot *snapshot)
{
	return counters_report(snapshot, true);
}

/* A snapshot is narrowed by the argument "node". */
static void print(struct call *call, snapshot_report *report)
{
	json_t *arguments = json_pack("{sO*}", "node", json_object_get(call->arguments, "value"));

	json_decref(call->arguments);
	call->arguments = arguments;
	snapshot_reply(call, SNAPSHOT_READINGS, report);
}

static json_t *describe_redirections(const struct sm *sm)
{
	const struct fabric *fabric = sm_fabric(sm);
	json_t *list = json_array();

	for (uint32_t port = 0; port < fabric->port_count; port++) {
		const struct mad_address *to = perf_redirection(sm_perf(sm), port);

		if (to)
			json_array_append_new(list, json_pack("{so si si si}", "port",
							      describe_port(fabric, port), "lid",
							      to->lid, "qp", to->qp, "pkey_index",
							      to->pkey_index));
	}
	return json_pack("{so}", "redirections", list);
}

static json_t *describe_state(const struct perf *perf)
{
	struct perf_status status = perf_status(perf);

	return json_pack("{sb sb si si si sb sb}", "enabled", status.options.enabled, "sweeping",
			 status.sweeping, "sweep_time_s", status.options.sweep_time_s,
			 "outstanding", status.outstanding, "window", status.window, "rm_nodes",
			 status.options.forget_absent, "query_cpi",
			 status.options.query_capabilities);
}

/* False if the action is not one that changes an option. */
static bool change_option(struct perf_options *options, const char *action)
{
	const struct {
		const char *on, *off;
		bool *option;
	} switches[] = {
		{ "enable", "disable", &options->enabled },
		{ "set_rm_nodes", "clear_rm_nodes", &options->forget_absent },
		{ "set_query_cpi", "clear_query_cpi", &options->query_capabilities },
	};

	for (unsigned i = 0; i < G_N_ELEMENTS(switches); i++) {
		if (strcmp(action, switches[i].on) == 0 || strcmp(action, switches[i].off) == 0) {
			*switches[i].option = strcmp(action, switches[i].on) == 0;
			return true;
		}
	}
	return false;
}

static bool act(struct call *call, const char *action, const char *value, GError **error)
{
	struct perf *perf = sm_perf(call->host->sm);
	struct perf_options options = perf_status(perf).options;
	uint64_t seconds = 0;

	if (strcmp(action, "sweep_time") == 0) {
		if (!value || !text_to_number(value, UINT16_MAX, &seconds) || !seconds)
			return error_set(error,
					 "sweep_time needs a number of seconds from 1 to 65535");
		options.sweep_time_s = seconds;
	} else if (value) {
		return error_set(error, "perfmgr %s does not expect '%s'", action, value);
	} else if (strcmp(action, "sweep") == 0) {
		perf_sweep(perf);
	} else if (strcmp(action, "clear_counters") == 0) {
		perf_reset_counters(perf, call->host->now_us);
	} else if (strcmp(action, "clear_inactive") == 0) {
		perf_forget_absent(perf);
	} else if (strcmp(action, "clear_redir") == 0) {
		perf_forget_redirections(perf);
	} else if (!change_option(&options, action)) {
		return error_set(error, "perfmgr has no action '%s'; its help lists them", action);
	}
	perf_set_options(perf, &options);
	return true;
}

void handle_perfmgr(struct call *call)
{
	const char *action = argument_text(call->arguments, "action");
	const char *value = argument_text(call->arguments, "value");
	g_autoptr(GError) error = NULL;

	if (!g_strcmp0(action, "print_counters") || !g_strcmp0(action, "pc"))
		print(call, report_counters_text);
	else if (!g_strcmp0(action, "print_errors") || !g_strcmp0(action, "pe"))
		print(call, report_errors);
	else if (!g_strcmp0(action, "dump_counters") && (!value || strcmp(value, "mach") == 0))
		snapshot_reply(call, SNAPSHOT_READINGS, report_counters_dump);
	else if (!g_strcmp0(action, "dump_redir"))
		call_reply(call, describe_redirections(call->host->sm));
	else if (action && !act(call, action, value, &error))
		call_fail_usage(call, "%s", error->message);
	else
		call_reply(call, describe_state(sm_perf(call->host->sm)));
}
