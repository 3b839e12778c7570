#include "control/commands.h"

const struct command *const commands[] = {
	/* Looking at the fabric. */

	/* Changing it. */
	&command_reload,
	&command_inject,

	/* The daemon itself. */
	&command_version,

	/* OpenSM's console. */
	&console_status,
	&console_priority,
	&console_resweep,
	&console_sweep,
	&console_loglevel,
	&console_logflush,
	&console_permodlog,
	&console_update_desc,
	&console_dump_conf,
	&console_querylid,
	&console_portstatus,
	&console_switchbalance,
	&console_lidbalance,
	&console_dump_portguid,

	NULL,
};
