/* Lists every command of `weft`, with the options that they share. */
#pragma once

#include "cli/cli.h"

/* `locals` ends with NULL. */
void help_list(const struct local_command *const *locals, struct output *out);
