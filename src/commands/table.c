/* Finds the handler of a command. */
#include "rpc/table.h"
#include "commands/handlers.h"

call_step *handler_of(const struct command *command)
{
	static call_step *const handlers[] = {
#define COMMAND(name) handle_##name,
#include "rpc/commands.def"
	};

	for (unsigned i = 0; i < G_N_ELEMENTS(handlers); i++)
		if (commands[i] == command)
			return handlers[i];
	invariant_failed("a command of the table", __FILE__, __LINE__);
}
