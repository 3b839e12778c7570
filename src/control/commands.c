#include "control/commands.h"

const struct command *const commands[] = {
	/* Looking at the fabric. */

	/* Changing it. */

	/* The daemon itself. */
	&command_version,

	/* OpenSM's console. */

	NULL,
};
