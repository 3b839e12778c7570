/* The frame of `weft`: commands that run in this process, and how any command prints. */
#pragma once

#include "control/command.h"

/* The options that every command takes. */
struct cli {
	bool json;
	bool colour;
	const char *socket; /* --socket, for client_find_socket; or NULL */
};

/* A command that needs no daemon, or is more than one call to it. */
struct local_command {
	/* Name, summary, details, example, arguments and renderer; no handler. */
	struct command about;

	/* Give one of the two. Each returns the exit status: see enum outcome. */
	int (*run)(const struct cli *cli, const json_t *arguments);
	/* Parses its own words, such as OpenSM's flags. argv[0] is its name; --json is taken out.
	 */
	int (*run_words)(const struct cli *cli, int argc, char **argv);
};

/* Prints a result: as JSON with --json, else through `render`. */
void cli_print(const struct cli *cli, const json_t *result,
	       void (*render)(const json_t *result, struct output *out));

/* Prints a message on standard error, and with --json also {"error": ...}. Returns `outcome`. */
int cli_fail(const struct cli *cli, enum outcome outcome, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

/* The local commands, ended by NULL. Each has a file of its own and a row in local_commands.c. */
extern const struct local_command *const local_commands[];

extern const struct local_command local_check;
extern const struct local_command local_diff, local_web;
extern const struct local_command local_help;
extern const struct local_command local_plan;
extern const struct local_command local_sim;
extern const struct local_command local_topology;
