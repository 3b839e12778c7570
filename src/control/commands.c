#include "control/commands.h"

const struct command *const commands[] = {
	/* Looking at the fabric. */
	&command_status,
	&command_why,
	&command_path,
	&command_nodes,
	&command_links,
	&command_counters,
	&command_partitions,
	&command_groups,
	&command_events,
	&command_wait,
	&command_export,
	&command_map,
	&command_samples,

	/* Changing it. */
	&command_reload,
	&command_drain,
	&command_undrain,
	&command_reroute,
	&command_release,
	&command_perfmgr,
	&command_inject,

	/* The daemon itself. */
	&command_version,

	/* OpenSM's console. */
	&console_pm,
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
