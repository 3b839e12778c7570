/* Shows where a change is not stored. It prints nothing if the disk and all standbys have it. */
#pragma once

#include "cli/text/show.h"

void show_durability(const json_t *result, struct output *out);
