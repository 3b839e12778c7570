/* These commands give events and port counters. */
#include "rpc/command.h"

const struct command command_events = {
	.name = "events",
	.summary = "Show what has happened lately, or follow it",
	.example = "events --follow",
	.arguments = { { "follow", ARGUMENT_FLAG,
			 "go on printing; with --json, one object a line" },
		       { "last", ARGUMENT_VALUE,
			 "how many past events to show (20; 4,096 are kept)" },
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
		       { "fresh", ARGUMENT_FLAG,
			 "read the counters first, even with perfmgr off" } },
};

const struct command command_samples = {
	.name = "samples",
	.summary = "Give every linked port's counters in compact JSON, a page at a time",
	.details =
		"A sample is [end, peer's end, bytes a second that the link can carry, totals],\n"
		"and an end is [name, guid, kind, lid, port].",
	.example = "samples --json",
	.arguments = { { "from", ARGUMENT_VALUE, "the \"next\" of the page before" } },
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
