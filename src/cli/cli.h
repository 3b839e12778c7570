/*
 * This is the frame of `weft`. It says what a command that runs in this process is, and how any
 * command prints its result or its error.
 */
#pragma once

#include "cli/text/renderers.h"
#include "rpc/client.h"

/* The options that every command takes. */
struct cli {
	bool json;
	bool colour;
	const char *socket; /* --socket, or NULL */
};

/* A command that needs no daemon, or is more than one call to it. */
struct local_command {
	struct command about;

	/* Give one of the two. Each returns the exit status: see enum outcome. */
	int (*run)(const struct cli *cli, const json_t *arguments);
	/* Parses its own words, such as OpenSM's flags. argv[0] is its name; --json is taken out.
	 */
	int (*run_words)(const struct cli *cli, int argc, char **argv);
};

/* As client_call on the chosen socket, but a daemon that hangs counts as none. */
enum outcome cli_call(const struct cli *cli, struct client_request request, json_t **result,
		      GError **error);

/* Prints a result: as JSON with --json, else through `render`. */
void cli_print(const struct cli *cli, const json_t *result, renderer *render);

/* A streamed item: with --json on one line, so that a pipe can read them as they come. */
void cli_print_item(const struct cli *cli, const json_t *item, renderer *render);

/* These print a message on standard error, and with --json also as JSON. They return the status. */
int cli_fail_with(const struct cli *cli, const GError *error);
int cli_fail(const struct cli *cli, enum outcome outcome, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

/* Each has a file of its own, and a row in main.c. */
extern const struct local_command local_api, local_bundle, local_check, local_diff, local_plan,
	local_sim, local_topology, local_web;
