/* Printing and finding commands, for the frame of `weft` itself. */
#pragma once

#include "cli/cli.h"

/* A streamed item: with --json on one line, so that a pipe can read them as they come. */
void cli_print_item(const struct cli *cli, const struct command *command, const json_t *item);

const struct local_command *cli_find_local(const char *name);

/* Help on one command, or on all if `name` is NULL. Returns the exit status. */
int cli_help(const struct cli *cli, const char *name);
int cli_unknown_command(const struct cli *cli, const char *name);
