/* `weft web`: the listening socket, privileges and signals. */
#include <errno.h>
#include <grp.h>
#include <netdb.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/cli.h"
#include "web/site.h"

enum { CONNECTIONS_MAX = 64, IDLE_TIMEOUT_S = 30 };

/* From PORT, ADDRESS:PORT or [ADDRESS]:PORT. NULL if it is none; else free it with freeaddrinfo. */
static struct addrinfo *parse_address(const char *text)
{
	const char *colon = strrchr(text, ':'), *service = colon ? colon + 1 : text;
	g_autofree char *host = colon ? g_strndup(text, colon - text) : g_strdup("127.0.0.1");
	struct addrinfo hints = { .ai_flags = AI_PASSIVE | AI_NUMERICSERV,
				  .ai_socktype = SOCK_STREAM };
	struct addrinfo *found = NULL;
	uint64_t port;

	g_strstrip(g_strdelimit(host, "[]", ' '));
	if (!text_to_number(service, UINT16_MAX, &port) ||
	    getaddrinfo(*host ? host : NULL, service, &hints, &found) != 0)
		return NULL;
	return found;
}

/* -1 with errno set on failure. */
static int listen_at(const struct addrinfo *address)
{
	int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -1;
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	if (bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0)
		return fd;

	int cause = errno;

	close(fd);
	errno = cause;
	return -1;
}

/* Where the socket ended up, since port 0 lets the kernel choose. */
static char *url_of(int fd)
{
	struct sockaddr_storage address;
	socklen_t length = sizeof(address);
	char host[NI_MAXHOST] = "", service[NI_MAXSERV] = "";

	if (getsockname(fd, (struct sockaddr *)&address, &length) == 0)
		getnameinfo((struct sockaddr *)&address, length, host, sizeof(host), service,
			    sizeof(service), NI_NUMERICHOST | NI_NUMERICSERV);
	return strchr(host, ':') ? g_strdup_printf("http://[%s]:%s/", host, service)
				 : g_strdup_printf("http://%s:%s/", host, service);
}

static bool give_up_privileges(const char *user, GError **error)
{
	const struct passwd *account = user ? getpwnam(user) : NULL;

	if (user && !account)
		return error_set(error, "there is no user '%s'", user);
	if (account && (initgroups(user, account->pw_gid) != 0 || setgid(account->pw_gid) != 0 ||
			setuid(account->pw_uid) != 0))
		return error_set(error, "cannot become '%s': %s", user, g_strerror(errno));
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	if (geteuid() == 0)
		fputs("weft: web needs no root; --user can name any member of the group 'weft'\n",
		      stderr);
	return true;
}

static void render_web(const json_t *result, struct output *out)
{
	output_line(out, "Serving the fabric at %s and metrics at %smetrics",
		    member_text(result, "url"), member_text(result, "url"));
}

/* Takes over the socket, and returns on SIGINT or SIGTERM. */
static int serve(const struct cli *cli, const json_t *arguments, int fd)
{
	g_autofree char *url = url_of(fd);
	json_auto_t *ready = json_pack("{ss}", "url", url);
	struct site site = {
		.socket = cli->socket,
		.host_name = argument_text(arguments, "host-name"),
		.on_loopback = g_str_has_prefix(url, "http://127.") ||
			       g_str_has_prefix(url, "http://[::1]"),
	};
	sigset_t stoppers;
	int number;

	sigemptyset(&stoppers);
	sigaddset(&stoppers, SIGINT);
	sigaddset(&stoppers, SIGTERM);
	pthread_sigmask(SIG_BLOCK, &stoppers, NULL);

	struct MHD_Daemon *server = MHD_start_daemon(
		MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0, NULL,
		NULL, site_answer, &site, MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT,
		(unsigned)CONNECTIONS_MAX, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_TIMEOUT_S,
		MHD_OPTION_END);

	if (!server)
		return cli_fail(cli, OUTCOME_FAILED, "the HTTP server cannot start");
	cli_print(cli, ready, render_web);
	sigwait(&stoppers, &number);
	MHD_stop_daemon(server);
	return OUTCOME_OK;
}

static int run_web(const struct cli *cli, const json_t *arguments)
{
	const char *given = argument_text(arguments, "listen"), *where = given ? given : "9315";
	g_autoptr(GError) error = NULL;
	struct addrinfo *address = parse_address(where);

	if (!address)
		return cli_fail(
			cli, OUTCOME_USAGE,
			"--listen needs PORT or ADDRESS:PORT, such as 0.0.0.0:9315, not '%s'",
			where);

	int fd = listen_at(address), cause = errno;

	freeaddrinfo(address);
	if (fd < 0)
		return cli_fail(cli, OUTCOME_FAILED,
				"cannot listen at %s: %s; choose another with --listen", where,
				g_strerror(cause));
	if (give_up_privileges(argument_text(arguments, "user"), &error))
		return serve(cli, arguments, fd);
	close(fd);
	return cli_fail(cli, OUTCOME_FAILED, "%s", error->message);
}

const struct local_command local_web = {
	.about = {
		.name = "web",
		.summary = "Serve a picture of the fabric, and metrics for Prometheus",
		.details = "It is read-only and has no login, so it listens on loopback unless told otherwise.",
		.example = "web --listen 127.0.0.1:9315",
		.arguments = {
			{ "listen", ARGUMENT_VALUE, "PORT or ADDRESS:PORT (127.0.0.1:9315)" },
			{ "user", ARGUMENT_VALUE, "when started as root, become this user" },
			{ "host-name", ARGUMENT_VALUE, "on loopback, the name that a proxy passes on" },
		},
	},
	.run = run_web,
};
