#include "daemon/server.h"

#include <errno.h>
#include <glib-unix.h>
#include <grp.h>
#include <netinet/in.h>
#include <pwd.h>
#include <signal.h>

#include "base/text.h"
#include "daemon/connection.h"
#include "rpc/unix_socket.h"

/* Each kind of client has seats of its own, so that readers cannot lock the operator out. */
enum seat { SEAT_OPERATOR, SEAT_READER, SEAT_TENANTS, SEAT_JOBS, SEAT_CONSOLE, SEAT_KINDS };
enum { SEATS_MAX = 64 };

/* Beyond this many unread bytes in all, a client has only so long to take its answer. */
enum { BACKLOG_BYTES_MAX = 32 << 20, BACKLOG_GRACE_MS = 1000 };

enum { ACCEPT_PAUSE_MS = 100 };

#define READERS_GROUP "weft"

struct listener {
	struct server *server;
	int fd;
	unsigned source; /* 0 while it is closed */
};

struct server {
	struct control_host *host;
	void (*wake)(void *context);
	void *context;
	struct listener control, console;
	char *socket_path;
	uid_t api_uid; /* root's if there is no such user */
	uid_t job_uid;
	GPtrArray *connections[SEAT_KINDS];
};

/* Root's for a user who does not exist, since root has every right already. */
static uid_t uid_of(const char *user)
{
	const struct passwd *account = user ? getpwnam(user) : NULL;

	return account ? account->pw_uid : 0;
}

struct server *server_new(struct control_host *host, const struct config *config,
			  void (*wake)(void *context), void *context)
{
	struct server *server = g_new0(struct server, 1);

	*server = (struct server){ .host = host,
				   .wake = wake,
				   .context = context,
				   .api_uid = uid_of(config->tenant_api_user),
				   .job_uid = uid_of(config->job_user) };
	if (config->job_user && !getpwnam(config->job_user))
		log_error(host->log, "job_user: there is no user %s, so only root can start jobs",
			  config->job_user);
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

/* Hangs up on the client that has been idle for longest, if any is idle. */
static void free_a_seat(GPtrArray *connections)
{
	uint64_t oldest_us = NEVER;
	struct connection *oldest = NULL;

	for (unsigned i = 0; i < connections->len; i++) {
		uint64_t since_us = connection_idle_since(connections->pdata[i]);

		if (since_us < oldest_us) {
			oldest_us = since_us;
			oldest = connections->pdata[i];
		}
	}
	if (oldest)
		g_ptr_array_remove(connections, oldest);
}

static void admit(struct server *server, enum seat seat, const char *who, int input, int output)
{
	struct connection *connection = connection_new(&(struct connection_setup){
		.dialect = seat == SEAT_CONSOLE ? &console_dialect : &json_dialect,
		.input = input,
		.output = output,
		.may_change = seat != SEAT_READER && seat != SEAT_JOBS,
		.may_run_jobs = seat == SEAT_JOBS,
		.tenants_only = seat == SEAT_TENANTS,
		.who = who,
		.wake = server->wake,
		.context = server->context,
	});

	if (server->connections[seat]->len == SEATS_MAX)
		free_a_seat(server->connections[seat]);
	if (server->connections[seat]->len < SEATS_MAX) {
		g_ptr_array_add(server->connections[seat], connection);
		server->wake(server->context);
	} else {
		connection_refuse(connection, ERROR_BUSY,
				  "weftd has too many clients; try again later");
		connection_free(connection);
	}
}

/* It gives numbers, since looking up a name may wait for the network. */
static char *describe_user(const struct ucred *peer)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/loginuid", peer->pid);
	g_autofree char *user = peer->uid ? g_strdup_printf("uid %u", peer->uid) : g_strdup("root");
	g_autofree char *text = text_read_file(path, 16, NULL);
	uint64_t login;

	/* Behind sudo there is someone who logged in. */
	if (text && text_to_number(text, UINT32_MAX - 1, &login) && login != peer->uid)
		return g_strdup_printf("%s (login uid %" PRIu64 ")", user, login);
	return g_steal_pointer(&user);
}

static void admit_user(struct server *server, int fd)
{
	struct ucred peer = { .uid = -1 };

	getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });

	g_autofree char *who = describe_user(&peer);

	if (peer.uid == 0 || peer.uid == geteuid())
		admit(server, SEAT_OPERATOR, who, fd, fd);
	else if (peer.uid == server->job_uid)
		admit(server, SEAT_JOBS, who, fd, fd);
	else
		admit(server, peer.uid == server->api_uid ? SEAT_TENANTS : SEAT_READER, who, fd,
		      fd);
}

static gboolean watch_listener(void *data);

static gboolean on_caller(int listening, G_GNUC_UNUSED GIOCondition condition, void *data)
{
	struct listener *listener = data;
	struct server *server = listener->server;
	int fd = accept4(listening, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	/* Out of descriptors or memory, the caller stays queued and would wake us without end. */
	if (fd < 0 && errno != EAGAIN) {
		for (unsigned seat = 0; seat < SEAT_KINDS; seat++)
			free_a_seat(server->connections[seat]);
		listener->source = g_timeout_add(ACCEPT_PAUSE_MS, watch_listener, listener);
		return G_SOURCE_REMOVE;
	}
	if (fd >= 0 && listener == &server->console)
		admit(server, SEAT_CONSOLE, "console", fd, fd);
	else if (fd >= 0)
		admit_user(server, fd);
	return G_SOURCE_CONTINUE;
}

static gboolean watch_listener(void *data)
{
	struct listener *listener = data;

	listener->source = g_unix_fd_add(listener->fd, G_IO_IN, on_caller, listener);
	return G_SOURCE_REMOVE;
}

int server_listen_control(struct server *server, const char *path)
{
	int fd = unix_socket_listen(path);

	if (fd < 0)
		return -fd;

	const struct group *readers = geteuid() == 0 ? getgrnam(READERS_GROUP) : NULL;

	if (readers && lchown(path, -1, readers->gr_gid) != 0)
		log_error(server->host->log, "cannot give %s to the group " READERS_GROUP ": %s",
			  path, g_strerror(errno));
	server->control = (struct listener){ server, fd };
	watch_listener(&server->control);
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
		server->console = (struct listener){ server, fd };
		watch_listener(&server->console);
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
	admit(server, SEAT_CONSOLE, "console", STDIN_FILENO, STDOUT_FILENO);
}

/* When a client that leaves its answer unread must go, for the sake of the others. */
static uint64_t eviction_time(const struct server *server, const struct connection *connection)
{
	uint64_t since_us = connection_idle_since(connection);

	if (!server->host->backlogged || !connection_backlog(connection) || since_us == NEVER)
		return NEVER;
	return since_us + MS(BACKLOG_GRACE_MS);
}

uint64_t server_run(struct server *server)
{
	struct control_host *host = server->host;
	uint64_t wake_us = NEVER;
	size_t backlog = 0;

	for (unsigned seat = 0; seat < SEAT_KINDS; seat++) {
		GPtrArray *connections = server->connections[seat];

		for (unsigned i = connections->len; i-- > 0;) {
			struct connection *connection = connections->pdata[i];
			uint64_t due_us = connection_run(connection, host);
			uint64_t evict_us = eviction_time(server, connection);

			if (connection_is_over(connection) || evict_us <= host->now_us) {
				g_ptr_array_remove_index(connections, i);
				continue;
			}
			wake_us = MIN(wake_us, MIN(due_us, evict_us));
			if (connection_idle_since(connection) != NEVER)
				backlog += connection_backlog(connection);
		}
	}
	if (host->backlogged != (backlog > BACKLOG_BYTES_MAX)) {
		host->backlogged = !host->backlogged;
		return host->now_us;
	}
	return wake_us;
}
