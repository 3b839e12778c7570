/* These commands give events and port counters. */
#include "rpc/command.h"

const struct command command_events = {
	.name = "events",
	.summary = "Show what has happened lately, or follow it",
	.details =
		"Alone it shows the latest lines of the log. With --since, --until, --node or\n"
		"--kind it searches the history, which outlives restarts. A time is an age such\n"
		"as 30m, 2h or 3d, or a moment such as 14:30 or '2026-01-31 14:30'.",
	.example = "events --since 2d --node leaf7 --kind link_down",
	.arguments = { { "follow", ARGUMENT_FLAG,
			 "go on printing; with --json, one object a line" },
		       { "last", ARGUMENT_VALUE,
			 "how many past events to show (20 of the log, 1,000 of the history)" },
		       { "since", ARGUMENT_VALUE, "only from this time on" },
		       { "until", ARGUMENT_VALUE, "only up to this time" },
		       { "node", ARGUMENT_VALUE, "only those of this node, port or host list" },
		       { "kind", ARGUMENT_VALUE,
			 "only these kinds of event or finding, with commas" },
		       { "after", ARGUMENT_VALUE, "only those after this sequence number" } },
	.streams = true,
};

const struct command command_counters = {
	.name = "counters",
	.summary = "Show ports' traffic and errors",
	.details = "For an adapter or one port, the cable's other end is shown too. With --json,\n"
		   "every counter's total is given.",
	.example = "counters --errors",
	.arguments = { { "node", ARGUMENT_ANY_NAMES, "only this node or port" },
		       { "errors", ARGUMENT_FLAG,
			 "only ports with errors, worst first; exit with 1 if any are rising" },
		       { "since", ARGUMENT_VALUE,
			 "their history from this time on, as for 'events'" },
		       { "until", ARGUMENT_VALUE, "and up to this time" },
		       { "fresh", ARGUMENT_FLAG,
			 "read the counters first, even with perfmgr off" } },
};

const struct command command_samples = {
	.name = "samples",
	.summary = "Give every linked port's counters in compact JSON, a page at a time",
	.details =
		"A sample is [end, peer's end, bytes a second that the link can carry, totals],\n"
		"and an end is [name, guid, kind, lid, port]. A lost link is [end, end].",
	.example = "samples --json",
	.arguments = { { "from", ARGUMENT_VALUE, "the \"next\" of the page before" },
		       { "problems", ARGUMENT_FLAG,
			 "only links that are not active, or have errors or a finding" },
		       { "port-guids", ARGUMENT_FLAG,
			 "give ports' GUIDs instead of their nodes'" } },
};

const struct command command_perfmgr = {
	.name = "perfmgr",
	.summary = "Show or steer the polling of port counters",
	.details = "  enable, disable, sweep_time SECONDS   whether and how often to poll\n"
		   "  sweep                                 poll once now\n"
		   "  print_counters|pc [NODE]              every total\n"
		   "  print_errors|pe [NODE]                ports with errors\n"
		   "  dump_counters [mach]                  write event_db_dump_file\n"
		   "  clear_counters                        count from zero again\n"
		   "  clear_inactive                        forget nodes that have left\n"
		   "  set_rm_nodes, clear_rm_nodes          do that after each sweep, or not\n"
		   "  set_query_cpi, clear_query_cpi        ask agents what they can do\n"
		   "  dump_redir, clear_redir               list or forget redirections",
	.example = "perfmgr sweep_time 30",
	.arguments = { { "action", ARGUMENT_OPTIONAL, "one of the above; none shows the state" },
		       { "value", ARGUMENT_OPTIONAL, "what the action takes" } },
	.changes = true,
};

const struct command command_cables = {
	.name = "cables",
	.summary = "Show cables' bit error rates, and their record of falls and errors",
	.details =
		"With no node, it lists the cables that have a record or a bad rate, worst first.\n"
		"Exits with 1 if one is bad or worsening now, or if none is measured.",
	.example = "cables leaf7",
	.arguments = { { "node", ARGUMENT_ANY_NAMES, "all the cables of this node or port" } },
};

const struct command command_firmware = {
	.name = "firmware",
	.summary = "List firmware versions by model, and name the odd ones out",
	.details = "Exits with 1 if a device differs from most of its model.",
	.example = "firmware",
	.arguments = { { "node", ARGUMENT_ANY_NAMES, "only these nodes" } },
};
