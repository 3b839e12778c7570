/* `weft reload --dry-run`: what the files as they are now would change, port by port. */
#pragma once

#include "control/call.h"

void preview_handle(struct call *call);
void preview_render(const json_t *result, struct output *out);
