/* One client of the server: its buffers, its descriptors and its call. The core's thread only. */
#pragma once

#include "daemon/server.h"

struct connection_setup {
	const struct dialect *dialect;
	int input, output; /* one socket, which the connection then owns, or the terminal */
	bool may_change;
	void (*wake)(void *context);
	void *context;
};

struct connection;

struct connection *connection_new(const struct connection_setup *setup);
void connection_free(struct connection *connection);

/* Answers with an error and hangs up. */
void connection_refuse(struct connection *connection, const char *reason);

/* Does what can be done now. Returns when it next needs a turn, on the core's clock. */
uint64_t connection_run(struct connection *connection, struct control_host *host);

bool connection_is_over(const struct connection *connection);
