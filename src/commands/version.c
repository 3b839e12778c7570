/* `weft version` gives the daemon's version, and shows that it is alive. */
#include "commands/handlers.h"

void handle_version(struct call *call)
{
	call_reply(call, json_pack("{ss}", "version", WEFT_VERSION));
}
