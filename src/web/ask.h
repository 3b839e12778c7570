/* Asks the daemon on behalf of an HTTP request, which cannot wait for ever. Any thread. */
#pragma once

#include "rpc/client.h"

/* As client_call. */
static inline enum outcome ask_daemon(const char *socket, const char *command,
				      const json_t *arguments, json_t **result, GError **error)
{
	return client_call(&(struct client_request){ socket, command, arguments, .timeout_s = 30 },
			   result, error);
}
