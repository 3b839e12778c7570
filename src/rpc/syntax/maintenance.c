/* These commands move routes, for work on the fabric. */
#include "rpc/command.h"

const struct command command_drain = {
	.name = "drain",
	.summary = "Move traffic off a switch or a link, and return when it is safe to unplug",
	.details = "A drain lasts across restarts, until 'weft undrain'. Exits with 1 if it is\n"
		   "refused, or if traffic still crosses what was drained.",
	.example = "drain spine3:17",
	.arguments = { { "node", ARGUMENT_REQUIRED, "a switch, or NODE:PORT for a link" },
		       { "force", ARGUMENT_FLAG, "even if unplugging it would cut hosts off" } },
	.changes = true,
};

const struct command command_undrain = {
	.name = "undrain",
	.summary = "Let a drained switch or link carry traffic, and return when it does",
	.example = "undrain spine3:17",
	.arguments = { { "node", ARGUMENT_REQUIRED, "a switch, or NODE:PORT for a link" } },
	.changes = true,
};

const struct command command_reroute = {
	.name = "reroute",
	.summary = "Route the whole fabric afresh, for the best balance",
	.details =
		"Repairs and restarts keep the routes that work, so balance can wear over time.\n"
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
