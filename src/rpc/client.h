/*
 * Calls a command in a running daemon, which it looks for anew each time. It blocks, on any thread.
 */
#pragma once

#include "rpc/command.h"

struct client_request {
	/* A path or a port GUID. NULL means $WEFT_SOCKET, or else this machine's only daemon. */
	const char *socket;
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
