/* Finds the renderer of a command. */
#include "rpc/table.h"
#include "cli/text/renderers.h"

renderer *renderer_of(const struct command *command)
{
	static renderer *const renderers[] = {
#define COMMAND(name) render_##name,
#include "rpc/commands.def"
	};

	for (unsigned i = 0; i < G_N_ELEMENTS(renderers); i++)
		if (commands[i] == command)
			return renderers[i];
	return render_text;
}
