/* These commands move routes, for work on the fabric. */
#include "rpc/command.h"

const struct command command_drain = {
	.name = "drain",
	.summary = "Move traffic off a switch or a link, and return when it is safe to unplug",
	.details = "A drain lasts across restarts, until 'weft undrain'. Exits with 1 if it is\n"
		   "refused, or if traffic still crosses what was drained.",
	.example = "drain spine3 leaf7:33 --keep 80 --reason 'new firmware'",
	.arguments = { { "node", ARGUMENT_ANY_NAMES, "switches, or NODE:PORT for a link" },
		       { "dry-run", ARGUMENT_FLAG, "only show what it would cost" },
		       { "reason", ARGUMENT_VALUE, "a note for the record" },
		       { "keep", ARGUMENT_VALUE,
			 "refuse if less than this percentage of the bandwidth is left" },
		       { "force", ARGUMENT_FLAG, "even if unplugging it would cut hosts off" },
		       { "batches", ARGUMENT_FLAG,
			 "only print an order for draining all switches, or those named, that "
			 "keeps --keep (75)" } },
	.changes = true,
};

const struct command command_undrain = {
	.name = "undrain",
	.summary = "Let a drained switch or link carry traffic, and return when it does",
	.example = "undrain spine3:17",
	.arguments = { { "node", ARGUMENT_NAMES, "switches, or NODE:PORT for a link" } },
	.changes = true,
};

const struct command command_reroute = {
	.name = "reroute",
	.summary = "Route the whole fabric afresh, for the best balance",
	.details =
		"Weft by itself makes only those moves that cut no pair of hosts off. This makes\n"
		"all of them, and fits the routes to all running jobs together.\n"
		"Packets on a route that moves may be dropped or reordered.",
	.example = "reroute --dry-run",
	.arguments = { { "dry-run", ARGUMENT_FLAG,
			 "only show the gain, and how much would move" } },
	.changes = true,
};

const struct command command_release = {
	.name = "release",
	.summary = "Let links that are held out for flapping carry traffic again now",
	.example = "release leaf7:33",
	.arguments = { { "node", ARGUMENT_ANY_NAMES,
			 "a switch or NODE:PORT; all links if left out" } },
	.changes = true,
};

const struct command command_port = {
	.name = "port",
	.summary = "Reset, disable or enable a link, at its switch's port",
	.details = "Traffic on the link is lost, so drain it first. It refuses the manager's own "
		   "link.",
	.example = "port reset leaf7:33",
	.arguments = { { "action", ARGUMENT_REQUIRED, "reset, disable or enable" },
		       { "node", ARGUMENT_NAMES, "NODE:PORT, or adapters" },
		       { "force", ARGUMENT_FLAG, "even if that cuts a switch off" } },
	.changes = true,
};

const struct command command_confirm = {
	.name = "confirm",
	.summary = "Keep a manager that took over with --trial",
	.details = "Without this it hands back to the former master when its time is up.\n"
		   "It is refused until every port that was Active before is Active.",
	.example = "confirm",
	.changes = true,
};

const struct command command_forget = {
	.name = "forget",
	.summary = "Accept that a node or cable is gone for good, or clear a cable's record",
	.details =
		"What was there and is gone stays a finding, across restarts and failovers, until\n"
		"it returns, is replaced or is forgotten. Nothing that is in use is touched.",
	.example = "forget spine9 leaf7:33",
	.arguments = { { "node", ARGUMENT_ANY_NAMES, NAMES_HELP },
		       { "all", ARGUMENT_FLAG, "everything that is gone" } },
	.changes = true,
};
