/*
 * A handler runs a command in the daemon, on the core's thread, for the socket and the console
 * alike. It gets arguments that fit the command's syntax, and answers in JSON as commands/call.h
 * describes.
 */
#pragma once

#include "commands/call.h"

#define COMMAND(name) call_step handle_##name;
#include "rpc/commands.def"
#undef COMMAND

/* The command must be one of rpc/table.h. */
call_step *handler_of(const struct command *command);
