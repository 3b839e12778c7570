/*
 * A connection is one client of the server, with its buffers, its descriptors and the call that it
 * has under way. The core's thread only.
 */
#pragma once

#include "daemon/dialect.h"

struct connection_setup {
	const struct dialect *dialect;
	int input, output; /* one socket, which the connection then owns, or the terminal */
	bool may_change, tenants_only, may_run_jobs;
	const char *who;
	void (*wake)(void *context);
	void *context;
};

struct connection;

struct connection *connection_new(const struct connection_setup *setup);
void connection_free(struct connection *connection);

/* Answers with an error and hangs up. */
void connection_refuse(struct connection *connection, enum error_code code, const char *reason);

/* Does what can be done now. Returns when it next needs a turn, on the core's clock. */
uint64_t connection_run(struct connection *connection, struct control_host *host);

bool connection_is_over(const struct connection *connection);

/* The bytes that the client has yet to take. */
size_t connection_backlog(const struct connection *connection);

/* When its last call ended. NEVER while one is under way, and for the terminal. */
uint64_t connection_idle_since(const struct connection *connection);
