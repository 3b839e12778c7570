/* Every command that the daemon serves. Each is defined beside its handler and its renderer. */
#pragma once

#include "control/command.h"

/* Looking at the fabric. */

/* Changing it. */

/* The daemon itself. */
extern const struct command command_version;

/* OpenSM's console. */
