/* `perfmgr`, with the words of OpenSM's console. */
#include "base/text.h"
#include "control/commands.h"
#include "control/operator/counters.h"
#include "control/operator/describe.h"
#include "settings/settings.h"
#include "sm/sm.h"

/* The columns of opensm_port_counters.log, in its order. */
static const struct {
	const char *name;
	enum counter counter;
} columns[] = {
	{ "symbol_err_cnt", COUNTER_SYMBOL_ERRORS },
	{ "link_err_recover", COUNTER_LINK_RECOVERIES },
	{ "link_downed", COUNTER_LINK_DOWNED },
	{ "rcv_err", COUNTER_RCV_ERRORS },
	{ "rcv_rem_phys_err", COUNTER_RCV_REMOTE_ERRORS },
	{ "rcv_switch_relay_err", COUNTER_RCV_RELAY_ERRORS },
	{ "xmit_discards", COUNTER_XMIT_DISCARDS },
	{ "xmit_constraint_err", COUNTER_XMIT_CONSTRAINT_ERRORS },
	{ "rcv_constraint_err", COUNTER_RCV_CONSTRAINT_ERRORS },
	{ "link_int_err", COUNTER_LINK_INTEGRITY_ERRORS },
	{ "buf_overrun_err", COUNTER_BUFFER_OVERRUNS },
	{ "vl15_dropped", COUNTER_VL15_DROPPED },
	{ "xmit_wait", COUNTER_XMIT_WAIT },
	{ "xmit_data", COUNTER_XMIT_DATA },
	{ "rcv_data", COUNTER_RCV_DATA },
	{ "xmit_pkts", COUNTER_XMIT_PACKETS },
	{ "rcv_pkts", COUNTER_RCV_PACKETS },
	{ "unicast_xmit_pkts", COUNTER_UNICAST_XMIT_PACKETS },
	{ "unicast_rcv_pkts", COUNTER_UNICAST_RCV_PACKETS },
	{ "multicast_xmit_pkts", COUNTER_MULTICAST_XMIT_PACKETS },
	{ "multicast_rcv_pkts", COUNTER_MULTICAST_RCV_PACKETS },
};

static char *format_time(const struct snapshot *snapshot, uint64_t time_us)
{
	g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(
		((int64_t)time_us + snapshot->wall_offset_us) / G_USEC_PER_SEC);

	return g_date_time_format(time, "%a %b %d %H:%M:%S %Y");
}

static void append_port(GString *out, const struct snapshot *snapshot, uint32_t port, bool machine)
{
	const struct fabric_node *node = fabric_node_of(&snapshot->fabric, port);
	const struct perf_reading *reading = snapshot_reading(snapshot, port);
	g_autofree char *since = format_time(snapshot, snapshot->counting_since_us);
	g_autofree char *read = format_time(snapshot, reading->read_us);
	const char *active = node->present ? "TRUE" : "FALSE";
	unsigned number = snapshot->fabric.ports[port].number;

	if (machine)
		g_string_append_printf(out, "%s\t0x%" PRIx64 "\t%s\t%u\t%s\t%s\t%s", node->name,
				       node->info.node_guid, active, number, since, read, read);
	else
		g_string_append_printf(out, "\"%s\" 0x%" PRIx64 " active %s port %u (read %s)",
				       node->name, node->info.node_guid, active, number, read);
	for (unsigned i = 0; i < G_N_ELEMENTS(columns); i++) {
		if (!machine)
			g_string_append_printf(out, "\n     %-21s: ", columns[i].name);
		g_string_append_printf(out, "%s%" PRIu64, machine ? "\t" : "",
				       reading->totals[columns[i].counter]);
	}
	g_string_append_c(out, '\n');
}

static GString *format_counters(const struct snapshot *snapshot, bool machine)
{
	g_autoptr(GArray) ports = snapshot_ports(snapshot);
	GString *out = g_string_new(NULL);

	if (machine) {
		g_string_append(out, "Name\tGUID\tActive\tPort\tLast Reset\tLast Error Update\t"
				     "Last Data Update");
		for (unsigned i = 0; i < G_N_ELEMENTS(columns); i++)
			g_string_append_printf(out, "\t%s", columns[i].name);
		g_string_append_c(out, '\n');
	}
	for (unsigned i = 0; i < ports->len; i++)
		if (snapshot_reading(snapshot, g_array_index(ports, uint32_t, i)))
			append_port(out, snapshot, g_array_index(ports, uint32_t, i), machine);
	return out;
}

static json_t *report_dump(struct snapshot *snapshot)
{
	const struct config *config = snapshot->settings->config;
	g_autoptr(GString) text = format_counters(
		snapshot, g_strcmp0(argument_text(snapshot->arguments, "value"), "mach") == 0);
	g_autofree char *path = config->event_db_dump_file
					? g_strdup(config->event_db_dump_file)
					: g_build_filename(config->dump_files_dir,
							   "opensm_port_counters.log", NULL);

	if (!g_file_set_contents(path, text->str, (gssize)text->len, &snapshot->error))
		return NULL;
	return json_pack("{so}", "file", describe_text(path));
}

static json_t *report_counters(struct snapshot *snapshot)
{
	g_autoptr(GString) text = format_counters(snapshot, false);

	return json_pack("{ss}", "text",
			 text->len ? text->str : "No counters have been read there.");
}

static json_t *report_errors(struct snapshot *snapshot)
{
	return counters_report(snapshot, true);
}

/* A snapshot is narrowed by the argument "node". */
static void print(struct call *call, json_t *(*report)(struct snapshot *snapshot))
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

static void handle_perfmgr(struct call *call)
{
	const char *action = argument_text(call->arguments, "action");
	const char *value = argument_text(call->arguments, "value");
	g_autoptr(GError) error = NULL;

	if (!g_strcmp0(action, "print_counters") || !g_strcmp0(action, "pc"))
		print(call, report_counters);
	else if (!g_strcmp0(action, "print_errors") || !g_strcmp0(action, "pe"))
		print(call, report_errors);
	else if (!g_strcmp0(action, "dump_counters") && (!value || strcmp(value, "mach") == 0))
		snapshot_reply(call, SNAPSHOT_READINGS, report_dump);
	else if (!g_strcmp0(action, "dump_redir"))
		call_reply(call, describe_redirections(call->host->sm));
	else if (action && !act(call, action, value, &error))
		call_fail_usage(call, "%s", error->message);
	else
		call_reply(call, describe_state(sm_perf(call->host->sm)));
}

/* Scripts read these labels. */
static void render_state(const json_t *state, struct output *out)
{
	output_line(out, "Performance Manager status:");
	output_line(out, "%-29s: %s", "state",
		    member_flag(state, "enabled") ? "Enabled" : "Disabled");
	output_line(out, "%-29s: %s", "sweep state",
		    member_flag(state, "sweeping") ? "Active" : "Sleeping");
	output_line(out, "%-29s: %" PRId64 "s", "sweep time",
		    member_integer(state, "sweep_time_s"));
	output_line(out, "%-29s: %" PRId64 "/%" PRId64, "outstanding queries/max",
		    member_integer(state, "outstanding"), member_integer(state, "window"));
	output_line(out, "%-29s: %s", "remove missing nodes from DB",
		    member_flag(state, "rm_nodes") ? "TRUE" : "FALSE");
	output_line(out, "%-29s: %s", "query ClassPortInfo",
		    member_flag(state, "query_cpi") ? "TRUE" : "FALSE");
}

static void render_redirections(const json_t *redirections, struct output *out)
{
	if (!json_array_size(redirections))
		output_line(out, "No agent has redirected its queries.");
	FOR_ITEMS(to, redirections)
		output_line(out, "%s: LID %" PRId64 ", QP %" PRId64 ", P_Key index %" PRId64,
			    show_port(json_object_get(to, "port")).text, member_integer(to, "lid"),
			    member_integer(to, "qp"), member_integer(to, "pkey_index"));
}

static void render_perfmgr(const json_t *result, struct output *out)
{
	if (json_object_get(result, "ports"))
		counters_show(result, out);
	else if (json_object_get(result, "text"))
		output_lines(out, member_text(result, "text"));
	else if (json_object_get(result, "file"))
		output_line(out, "Wrote %s", member_text(result, "file"));
	else if (json_object_get(result, "redirections"))
		render_redirections(json_object_get(result, "redirections"), out);
	else
		render_state(result, out);
}

#define PERFMGR_COMMAND                                                                           \
	.summary = "Show or steer the polling of port counters",                                  \
	.details = "  enable, disable, sweep_time SECONDS   whether and how often to poll\n"      \
		   "  sweep                                 poll once now\n"                      \
		   "  print_counters|pc [NODE]              every total\n"                        \
		   "  print_errors|pe [NODE]                ports with errors\n"                  \
		   "  dump_counters [mach]                  write event_db_dump_file\n"           \
		   "  clear_counters                        count from zero again\n"              \
		   "  clear_inactive                        forget nodes that have left\n"        \
		   "  set_rm_nodes, clear_rm_nodes          do that after each sweep, or not\n"   \
		   "  set_query_cpi, clear_query_cpi        ask agents what they can do\n"        \
		   "  dump_redir, clear_redir               list or forget redirections",         \
	.example = "perfmgr sweep_time 30",                                                       \
	.arguments = { { "action", ARGUMENT_OPTIONAL, "one of the above; none shows the state" }, \
		       { "value", ARGUMENT_OPTIONAL, "what the action takes" } },                 \
	.changes = true, .handle = handle_perfmgr, .render = render_perfmgr

const struct command command_perfmgr = { .name = "perfmgr", PERFMGR_COMMAND };
const struct command console_pm = { .name = "pm", .console_only = true, PERFMGR_COMMAND };
