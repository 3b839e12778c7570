#include "daemon/service.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

static _Noreturn void wait_for_child(pid_t child, int pipe_end)
{
	char ready;
	int status = 0;

	if (TEMP_FAILURE_RETRY(read(pipe_end, &ready, 1)) == 1)
		_exit(EXIT_SUCCESS);
	waitpid(child, &status, 0);
	_exit(WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE);
}

bool service_detach(struct service *service, GError **error)
{
	int ends[2];
	pid_t child;

	/* systemd watches this very process, and would take its exit for the end of the unit. */
	if (sd_watchdog_enabled(0, NULL) > 0)
		return true;
	if (pipe2(ends, O_CLOEXEC) != 0 || (child = fork()) < 0)
		return error_set(error, "cannot go to the background: %s", g_strerror(errno));
	close(ends[child ? 1 : 0]);
	if (child)
		wait_for_child(child, ends[0]);
	/* The working folder stays, since a reload opens relative paths again. */
	setsid();
	service->detached = true;
	service->parent_pipe = ends[1];
	return true;
}

bool service_write_pidfile(struct service *service, const char *path, GError **error)
{
	g_autofree char *text = g_strdup_printf("%d\n", getpid());

	if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR))
		return error_set(error, "--pidfile %s is not a regular file", path);
	if (!g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0644,
				      error)) {
		g_prefix_error(error, "cannot write the PID file: ");
		return false;
	}
	service->pidfile = g_strdup(path);
	return true;
}

static gboolean feed_watchdog(G_GNUC_UNUSED void *data)
{
	sd_notify(0, "WATCHDOG=1");
	return G_SOURCE_CONTINUE;
}

static void release_parent(const struct service *service)
{
	int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(nowhere, fd);
	close(nowhere);
	/* This fails only if the parent is gone already. */
	if (write(service->parent_pipe, "", 1) < 0)
		errno = 0;
	close(service->parent_pipe);
}

void service_ready(struct service *service)
{
	uint64_t watchdog_us;

	if (service->detached)
		release_parent(service);
	if (sd_watchdog_enabled(0, &watchdog_us) > 0)
		service->watchdog = g_timeout_add(watchdog_us / 4 / MS(1), feed_watchdog, NULL);
	sd_notify(0, "READY=1");
}

static const char *describe(const struct sm_status *status)
{
	if (status->own_port_down)
		return "The port is down";
	switch (status->state) {
	case SM_MASTER:
		return status->subnet_up ? "Master; the subnet is up" : "Master; configuring";
	case SM_STANDBY:
		return "Standby";
	case SM_DISCOVERING:
		return "Discovering";
	default:
		return "Not active";
	}
}

void service_report(struct service *service, const struct sm_status *status)
{
	const char *text = describe(status);

	if (text != service->last_status)
		sd_notifyf(0, "STATUS=%s", text);
	service->last_status = text;
}

void service_end(struct service *service)
{
	sd_notify(0, "STOPPING=1");
	g_clear_handle_id(&service->watchdog, g_source_remove);
	if (service->pidfile)
		unlink(service->pidfile);
	g_clear_pointer(&service->pidfile, g_free);
}
