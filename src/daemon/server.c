#include "daemon/server.h"

#include <errno.h>
#include <glib-unix.h>
#include <grp.h>
#include <netinet/in.h>
#include <signal.h>

#include "control/unix_socket.h"
#include "daemon/connection.h"

/* Each kind of client has seats of its own, so that onlookers cannot lock the operator out. */
enum seat { SEAT_OPERATOR, SEAT_ONLOOKER, SEAT_CONSOLE, SEAT_KINDS };
enum { SEATS_MAX = 64 };

#define ONLOOKERS_GROUP "weft"

struct listener {
	int fd;
	unsigned source; /* 0 while it is closed */
};

struct server {
	struct control_host *host;
	void (*wake)(void *context);
	void *context;
	struct listener control, console;
	char *socket_path;
	GPtrArray *connections[SEAT_KINDS];
};

struct server *server_new(struct control_host *host, void (*wake)(void *context), void *context)
{
	struct server *server = g_new0(struct server, 1);

	*server = (struct server){ .host = host, .wake = wake, .context = context };
	for (unsigned seat = 0; seat < SEAT_KINDS; seat++)
		server->connections[seat] =
			g_ptr_array_new_with_free_func((GDestroyNotify)connection_free);
	return server;
}

static void close_listener(struct listener *listener)
{
	if (listener->source) {
		g_source_remove(listener->source);
		close(listener->fd);
	}
}

void server_hang_up(struct server *server)
{
	for (unsigned seat = 0; seat < SEAT_KINDS; seat++)
		g_ptr_array_set_size(server->connections[seat], 0);
}

void server_free(struct server *server)
{
	if (server->socket_path)
		unlink(server->socket_path);
	close_listener(&server->control);
	close_listener(&server->console);
	for (unsigned seat = 0; seat < SEAT_KINDS; seat++)
		g_ptr_array_unref(server->connections[seat]);
	g_free(server->socket_path);
	g_free(server);
}

static void admit(struct server *server, enum seat seat, int input, int output)
{
	struct connection *connection = connection_new(&(struct connection_setup){
		.dialect = seat == SEAT_CONSOLE ? &console_dialect : &json_dialect,
		.input = input,
		.output = output,
		.may_change = seat != SEAT_ONLOOKER,
		.wake = server->wake,
		.context = server->context,
	});

	if (server->connections[seat]->len < SEATS_MAX) {
		g_ptr_array_add(server->connections[seat], connection);
		server->wake(server->context);
	} else {
		connection_refuse(connection, "weftd has too many clients; try again later");
		connection_free(connection);
	}
}

static bool is_operator(int fd)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
	       (peer.uid == 0 || peer.uid == geteuid());
}

static gboolean on_caller(int listener, G_GNUC_UNUSED GIOCondition condition, void *data)
{
	struct server *server = data;
	int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (fd < 0)
		return G_SOURCE_CONTINUE;
	if (server->console.source && listener == server->console.fd)
		admit(server, SEAT_CONSOLE, fd, fd);
	else
		admit(server, is_operator(fd) ? SEAT_OPERATOR : SEAT_ONLOOKER, fd, fd);
	return G_SOURCE_CONTINUE;
}

int server_listen_control(struct server *server, const char *path)
{
	int fd = unix_socket_listen(path);

	if (fd < 0)
		return -fd;

	const struct group *onlookers = geteuid() == 0 ? getgrnam(ONLOOKERS_GROUP) : NULL;

	if (onlookers && lchown(path, -1, onlookers->gr_gid) != 0)
		log_error(server->host->log, "cannot give %s to the group " ONLOOKERS_GROUP ": %s",
			  path, g_strerror(errno));
	server->control = (struct listener){ fd, g_unix_fd_add(fd, G_IO_IN, on_caller, server) };
	server->socket_path = g_strdup(path);
	return 0;
}

bool server_listen_console(struct server *server, uint16_t port, GError **error)
{
	struct sockaddr_in address = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) } };
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) == 0 &&
	    bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0 &&
	    listen(fd, SEATS_MAX) == 0) {
		server->console =
			(struct listener){ fd, g_unix_fd_add(fd, G_IO_IN, on_caller, server) };
		return true;
	}
	error_set(error, "cannot open the console on 127.0.0.1 port %u: %s; choose another with -C",
		  port, g_strerror(errno));
	if (fd >= 0)
		close(fd);
	return false;
}

void server_attach_terminal(struct server *server)
{
	/* In the background of a shell, reading then fails instead of stopping the process. */
	signal(SIGTTIN, SIG_IGN);
	admit(server, SEAT_CONSOLE, STDIN_FILENO, STDOUT_FILENO);
}

uint64_t server_run(struct server *server)
{
	uint64_t wake_us = NEVER;

	for (unsigned seat = 0; seat < SEAT_KINDS; seat++) {
		GPtrArray *connections = server->connections[seat];

		for (unsigned i = connections->len; i-- > 0;) {
			uint64_t due_us = connection_run(connections->pdata[i], server->host);

			wake_us = MIN(wake_us, due_us);
			if (connection_is_over(connections->pdata[i]))
				g_ptr_array_remove_index(connections, i);
		}
	}
	return wake_us;
}
