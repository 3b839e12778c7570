/* Writes the help of one command, for `weft help` and for the console. */
#pragma once

#include "cli/text/output.h"
#include "rpc/command.h"

/* `prefix` is "weft ", or empty on the console. */
void command_help(const struct command *command, const char *prefix, struct output *out);
