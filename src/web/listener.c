#include "web/listener.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"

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

static void find_place(struct listener *listener)
{
	struct sockaddr_storage address;
	socklen_t length = sizeof(address);
	char host[NI_MAXHOST] = "", service[NI_MAXSERV] = "";

	if (getsockname(listener->fd, (struct sockaddr *)&address, &length) == 0)
		getnameinfo((struct sockaddr *)&address, length, host, sizeof(host), service,
			    sizeof(service), NI_NUMERICHOST | NI_NUMERICSERV);
	g_snprintf(listener->place, sizeof(listener->place),
		   strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, service);
	listener->on_loopback = g_str_has_prefix(host, "127.") || strcmp(host, "::1") == 0;
}

bool listener_open(struct listener *listener, const char *where, GError **error)
{
	struct addrinfo *address = parse_address(where);

	if (!address)
		return error_set_code(
			error, ERROR_USAGE,
			"--listen needs PORT or ADDRESS:PORT, such as 0.0.0.0:9315, not '%s'",
			where);
	listener->fd = listen_at(address);

	int cause = errno;

	freeaddrinfo(address);
	if (listener->fd < 0)
		return error_set(error, "cannot listen at %s: %s; choose another with --listen",
				 where, g_strerror(cause));
	find_place(listener);
	return true;
}

bool listener_give_up_privileges(const char *user, GError **error)
{
	const struct passwd *account = user ? getpwnam(user) : NULL;

	if (user && !account)
		return error_set(error, "there is no user '%s'", user);
	if (account && (initgroups(user, account->pw_gid) != 0 || setgid(account->pw_gid) != 0 ||
			setuid(account->pw_uid) != 0))
		return error_set(error, "cannot become '%s': %s", user, g_strerror(errno));
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	if (geteuid() == 0)
		fputs("weft: this server needs no root; --user names whom it should become\n",
		      stderr);
	return true;
}

static sigset_t stoppers(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	return set;
}

void listener_block_signals(void)
{
	sigset_t set = stoppers();

	pthread_sigmask(SIG_BLOCK, &set, NULL);
}

void listener_await_signal(void)
{
	sigset_t set = stoppers();

	sigwait(&set, &(int){ 0 });
}
