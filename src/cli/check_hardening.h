/* `weft check --hardening`: prints what a hostile tenant could still do, and how to stop it. */
#pragma once

#include "cli/cli.h"
#include "settings/settings.h"

/* Returns the exit status. */
int check_hardening(const struct cli *cli, const struct settings *settings);
