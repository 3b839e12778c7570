/* These console commands show and steer the manager itself. */
#include "daemon/console/console.h"

#define STATUS_LOOP_PERIOD_US SECONDS(2)

void console_answer(struct call *call,
		    bool (*write)(struct call *call, struct output *out, GError **error))
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GError) error = NULL;

	if (write(call, &(struct output){ text }, &error))
		call_reply(call, json_pack("{ss}", "text", text->str));
	else
		call_fail_usage(call, "%s", error->message);
}

static const char *state_name(unsigned state)
{
	static const char *const names[] = { "Not Active", "Discovering", "Standby", "Master" };

	return state < G_N_ELEMENTS(names) ? names[state] : "Unknown";
}

static void write_managers(const struct fabric *fabric, const struct sm_status *status,
			   struct output *out)
{
	output_lines(out, "\n   Known SMs\n   ---------\n"
			  "   Port GUID          SM State    Priority\n"
			  "   ---------          --------    --------\n");
	if (fabric->own_port != NO_INDEX)
		output_line(out, "   " GUID_FORMAT " %-11s %-8u SELF",
			    fabric_endpoint_at(fabric, fabric->own_port)->guid,
			    state_name(status->state), status->priority);
	for (unsigned i = 0; i < fabric->managers->len; i++) {
		const struct sm_info *other =
			&g_array_index(fabric->managers, struct fabric_manager, i).info;

		output_line(out, "   " GUID_FORMAT " %-11s %u", other->guid,
			    state_name(other->state), other->priority);
	}
}

static json_t *status_text(const struct sm *sm)
{
	g_autoptr(GString) text = g_string_new(NULL);
	struct output *out = &(struct output){ text };
	struct sm_status status = sm_status(sm);
	const struct routes *routes = sm_routes(sm);

	output_line(out, "   Weft Version         : Weft " WEFT_VERSION);
	output_line(out, "   SM State             : %s", state_name(status.state));
	output_line(out, "   SM Priority          : %u", status.priority);
	output_line(out, "   SA State             : %s", status.subnet_up ? "Ready" : "Init");
	output_line(out, "   Routing Engine       : %s", routes ? routes->engine : "none");
	output_lines(out, "\n   MAD stats\n   ---------\n");
	output_line(out, "   QP0 MADs sent                  : %" PRIu64,
		    status.counters.gets + status.counters.sets);
	output_line(out, "   QP0 MADs timed out             : %" PRIu64, status.counters.timeouts);
	output_lines(out, "\n   Subnet flags\n   ------------\n");
	output_line(out, "   Sweep interval (seconds)       : %u",
		    sm_settings(sm)->config->sweep_interval);
	output_line(out, "   Subnet Init errors             : %d",
		    status.settled && !status.complete);
	write_managers(sm_fabric(sm), &status, out);
	output_end_line(out);
	return json_pack("{ss}", "text", text->str);
}

static void repeat_status(struct call *call)
{
	uint64_t *due_us = call->state;

	if (call->host->now_us >= *due_us) {
		call_stream(call, status_text(call->host->sm));
		*due_us = call->host->now_us + STATUS_LOOP_PERIOD_US;
	}
	call_await_turns(call, *due_us, repeat_status);
}

static void handle_status(struct call *call)
{
	const char *mode = argument_text(call->arguments, "loop");

	if (!mode) {
		call_reply(call, status_text(call->host->sm));
	} else if (strcmp(mode, "loop") == 0) {
		call_set_state(call, g_new0(uint64_t, 1), g_free);
		repeat_status(call);
	} else {
		call_fail_usage(call, "expected 'status' or 'status loop'");
	}
}

const struct console_command console_status = {
	{
		.name = "status",
		.summary = "Show the manager's state and the other managers",
		.example = "status loop",
		.arguments = { { "loop", ARGUMENT_OPTIONAL,
				 "'loop' repeats it until the next line" } },
		.streams = true,
	},
	handle_status,
};

/* Reads the argument "mode", which is one of two words. */
static bool choose(const struct call *call, const char *yes, const char *no, bool *choice,
		   GError **error)
{
	const char *word = argument_text(call->arguments, "mode");

	*choice = g_ascii_strcasecmp(word, yes) == 0;
	return *choice || g_ascii_strcasecmp(word, no) == 0 ||
	       error_set(error, "expected '%s' or '%s', not '%s'", yes, no, word);
}

static bool write_priority(struct call *call, struct output *out, GError **error)
{
	uint64_t priority = sm_status(call->host->sm).priority;

	if (!argument_number(call->arguments, "priority", 15, &priority, error))
		return false;
	if (argument_text(call->arguments, "priority")) {
		sm_set_priority(call->host->sm, (uint8_t)priority);
		output_line(out, "Setting sm-priority to %" PRIu64, priority);
	} else {
		output_line(out, "Current sm-priority is %" PRIu64, priority);
	}
	return true;
}

CONSOLE_COMMAND(priority, .summary = "Show or set the priority in the election",
		.example = "priority 14", .changes = true,
		.arguments = { { "priority", ARGUMENT_OPTIONAL, "0 to 15; the highest wins" } });

static bool write_resweep(struct call *call, G_GNUC_UNUSED struct output *out, GError **error)
{
	bool heavy;

	if (!choose(call, "heavy", "light", &heavy, error))
		return false;
	sm_check(call->host->sm, heavy);
	return true;
}

CONSOLE_COMMAND(resweep, .summary = "Check the fabric now", .example = "resweep heavy",
		.changes = true,
		.arguments = { { "mode", ARGUMENT_REQUIRED,
				 "'heavy' reads every port, 'light' only asks the switches" } });

static bool write_update_desc(struct call *call, G_GNUC_UNUSED struct output *out,
			      G_GNUC_UNUSED GError **error)
{
	sm_check(call->host->sm, true);
	return true;
}

CONSOLE_COMMAND(update_desc, .summary = "Read every node again, with its description",
		.example = "update_desc", .changes = true);

static bool write_sweep(struct call *call, G_GNUC_UNUSED struct output *out, GError **error)
{
	bool enabled;

	if (!choose(call, "on", "off", &enabled, error))
		return false;
	sm_enable_checks(call->host->sm, enabled);
	return true;
}

CONSOLE_COMMAND(sweep, .summary = "Allow or stop checks of the fabric", .example = "sweep off",
		.changes = true, .arguments = { { "mode", ARGUMENT_REQUIRED, "'on' or 'off'" } });

static bool write_loglevel(struct call *call, struct output *out, GError **error)
{
	struct log *log = call->host->log;
	uint64_t mask = log->mask;

	if (!argument_number(call->arguments, "mask", UINT8_MAX, &mask, error))
		return false;
	log->mask = (unsigned)mask;
	if (argument_text(call->arguments, "mask"))
		output_line(out, "Setting log level to 0x%x", log->mask);
	else
		output_line(out, "Current log level is 0x%x", log->mask | LOG_LEVEL_SYSTEM);
	return true;
}

CONSOLE_COMMAND(loglevel, .summary = "Show or set what is logged", .example = "loglevel 0x07",
		.changes = true,
		.arguments = {
			{ "mask", ARGUMENT_OPTIONAL,
			  "0x01 errors, 0x02 information, 0x04 detail, 0x40 route dumps" } });

static bool write_logflush(struct call *call, G_GNUC_UNUSED struct output *out, GError **error)
{
	bool flush;

	if (!choose(call, "on", "off", &flush, error))
		return false;
	*call->host->flush_log = flush;
	return true;
}

CONSOLE_COMMAND(logflush, .summary = "Choose whether the manager waits for each log line",
		.example = "logflush on", .changes = true,
		.arguments = { { "mode", ARGUMENT_REQUIRED, "'on' or 'off'" } });

static bool write_permodlog(G_GNUC_UNUSED struct call *call, struct output *out,
			    G_GNUC_UNUSED GError **error)
{
	output_line(out, "Weft has one log level for all its parts: see 'loglevel'.");
	return true;
}

CONSOLE_COMMAND(permodlog, .summary = "Has no effect in Weft", .example = "permodlog");

static bool write_dump_conf(struct call *call, struct output *out, G_GNUC_UNUSED GError **error)
{
	g_autofree char *text = config_format(sm_settings(call->host->sm)->config);
	g_autoptr(GRegex) secret = g_regex_new("^(# *)?(\\w+_key) .*$", G_REGEX_MULTILINE, 0, NULL);
	g_autofree char *shown =
		g_regex_replace(secret, text, -1, 0, "# \\2 is not shown", 0, NULL);

	output_lines(out, shown);
	return true;
}

CONSOLE_COMMAND(dump_conf, .summary = "Show the settings in force, without the secret keys",
		.example = "dump_conf");
