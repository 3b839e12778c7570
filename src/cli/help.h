/* Lists every command of `weft`, with the options that they share. */
#pragma once

#include "cli/cli.h"

/* `locals` ends with NULL. */
void help_list(const struct local_command *const *locals, struct output *out);

/* The syntax of one command, or of all if `only` is NULL. */
json_t *help_describe(const struct local_command *const *locals, const struct command *only);
