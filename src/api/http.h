/*
 * The API's HTTP side: logins, limits and the record of who changed what. A request is judged by
 * its headers, before any of its body is kept. Each connection has a thread of its own.
 */
#pragma once

#include <microhttpd.h>

#include "api/users.h"

struct api_server {
	const char *socket; /* of the daemon, as for client_call */
	struct users *users;
	char *certificate, *key; /* PEM text, or NULL without TLS */
	char *client_authority;	 /* PEM text: a certificate that it signed is a login. Or NULL. */
};

/* Takes over the listening socket. The server must outlive the result, which is NULL on failure. */
struct MHD_Daemon *api_http_start(struct api_server *server, int fd);
