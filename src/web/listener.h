/* What `weft web` and `weft api` do before they serve: listen, give up root, and await a signal. */
#pragma once

#include <netdb.h>

#include "base/base.h"

struct listener {
	int fd;
	char place[NI_MAXHOST + NI_MAXSERV + 3]; /* as in a URL; port 0 has become the real one */
	bool on_loopback;
};

/* From PORT, which means loopback, ADDRESS:PORT or [ADDRESS]:PORT. The error has a code. */
bool listener_open(struct listener *listener, const char *where, GError **error);

/* `user` may be NULL. Says so on standard error if the process is still root's. */
bool listener_give_up_privileges(const char *user, GError **error);

/* Call the first before any thread is started. The second returns on SIGINT or SIGTERM. */
void listener_block_signals(void);
void listener_await_signal(void);
