#include "rpc/table.h"

const struct command *const commands[] = {
#define COMMAND(name) &command_##name,
#include "rpc/commands.def"
	NULL,
};

const struct command *command_find(const char *name)
{
	const struct command *const *command = commands;

	while (*command && strcmp((*command)->name, name) != 0)
		command++;
	return *command;
}
