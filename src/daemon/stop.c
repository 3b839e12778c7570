/* Begins the end of a run: the last dumps are written, and the core hands over. */
#include "daemon/daemon.h"

/* The core needs at most a second to hand over. */
#define STOP_LIMIT_US SECONDS(2)

void daemon_stop(struct daemon *daemon, int exit_status)
{
	if (daemon->stop_by_us)
		return;
	daemon->exit_status = exit_status;
	daemon->stop_by_us = g_get_monotonic_time() + STOP_LIMIT_US;
	if (daemon->dump_folder)
		dumper_catch_up(&daemon->dumper, daemon->dump_folder);
	sm_stop(daemon->sm);
	daemon->wake(daemon);
}
