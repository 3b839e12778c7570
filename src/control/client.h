/* Calling a command in a running daemon. Blocks; any thread. */
#pragma once

#include "control/command.h"

/*
 * The socket to use: `chosen` (a path, or a port GUID) if not NULL, else $WEFT_SOCKET, else that of
 * the only daemon on this machine.
 */
char *client_find_socket(const char *chosen, GError **error);

struct client_request {
	const char *socket_path;
	const char *command;
	const json_t *arguments; /* may be NULL */
	unsigned timeout_s;	 /* the longest silence to bear; 0 for no limit */
	/* Gets each streamed item, and returns false to hang up. May be NULL. */
	bool (*on_item)(const json_t *item, void *context);
	void *context;
};

/*
 * Sets either *result or *error. A result may come with OUTCOME_FAILED, and is JSON null if
 * on_item hung up.
 */
enum outcome client_call(const struct client_request *request, json_t **result, GError **error);
