#include "cli/cli.h"

const struct local_command *const local_commands[] = {
	&local_plan,	 &local_diff,  &local_web,  &local_sim,
	&local_topology, &local_check, &local_help, NULL,
};
