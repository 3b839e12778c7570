/*
 * A renderer turns a command's JSON into text for a person, in `weft` or on the daemon's console,
 * and knows nothing else. It gets each streamed item, and then the result unless that is null. The
 * JSON may come from an older daemon and lack members. Any thread.
 */
#pragma once

#include "cli/text/show.h"
#include "rpc/command.h"

typedef void renderer(const json_t *result, struct output *out);

#define COMMAND(name) renderer render_##name;
#include "rpc/commands.def"
#undef COMMAND

/* For a result that is just {"text": ...}. */
renderer render_text;

/* render_text for a command that is not in the table. */
renderer *renderer_of(const struct command *command);
