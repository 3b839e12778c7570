#include "control/call.h"
#include "control/commands.h"

static void handle_version(struct call *call)
{
	call_reply(call, json_pack("{ss}", "version", WEFT_VERSION));
}

static void render_version(const json_t *result, struct output *out)
{
	output_line(out, "Weft %s", member_text(result, "version"));
}

const struct command command_version = {
	.name = "version",
	.summary = "Show the version of the running daemon",
	.example = "version",
	.handle = handle_version,
	.render = render_version,
};
