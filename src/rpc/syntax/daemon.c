/* These commands concern the daemon itself. */
#include "rpc/command.h"

const struct command command_reload = {
	.name = "reload",
	.summary = "Read the configuration again, and wait until the fabric holds it",
	.details =
		"All files take effect together or not at all. A refused reload names the file,\n"
		"line and cause, and exits with status 1.",
	.example = "reload --dry-run",
	.arguments = { { "dry-run", ARGUMENT_FLAG, "only show what would change, port by port" },
{ "partitions", ARGUMENT_PATH, "with --dry-run: try this file in place of partitions.conf" }, },
	.changes = true,
};

const struct command command_inject = {
	.name = "inject",
	.summary = "Cut a cable, or cause another fault, in the fabric of 'weftd --sim'",
	.details = "With no arguments it lists the faults.",
	.example = "inject cut S0:7",
	.arguments = { { "fault", ARGUMENT_REST, "what is to happen, and where" } },
	.changes = true,
};

const struct command command_version = {
	.name = "version",
	.summary = "Show the version of the running daemon",
	.example = "version",
};

const struct command command_archive = {
	.name = "archive",
	.summary = "Give what 'weft bundle' saves, in base64, for programs",
	.example = "archive --json",
	.arguments = { { "hide-names", ARGUMENT_FLAG, "as for 'weft bundle'" } },
};
