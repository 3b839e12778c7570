/* The syntax of every command that the daemon serves. It is constant, and so safe on any thread. */
#pragma once

#include "rpc/command.h"

#define COMMAND(name) extern const struct command command_##name;
#include "rpc/commands.def"
#undef COMMAND

/* Ends with NULL. */
extern const struct command *const commands[];

/* NULL if there is none. */
const struct command *command_find(const char *name);
