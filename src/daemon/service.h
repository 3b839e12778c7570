/* Tells whoever started the daemon, a shell (-B) or systemd, how it is doing. Main thread only. */
#pragma once

#include "sm/sm.h"

/* Start from all zeros. */
struct service {
	bool detached;
	int parent_pipe;
	char *pidfile;
	unsigned watchdog;
	const char *last_status;
};

/*
 * Forks, so it must come before any thread. Only the child returns: the parent exits once the
 * child is ready, or with the child's status if it fails to start.
 */
bool service_detach(struct service *service, GError **error);

bool service_write_pidfile(struct service *service, const char *path, GError **error);

/* The port is open and commands are served. From here on the main loop feeds the watchdog. */
void service_ready(struct service *service);

/* Keeps the line in `systemctl status` current. */
void service_report(struct service *service, const struct sm_status *status);

/* Also removes the PID file. */
void service_end(struct service *service);
