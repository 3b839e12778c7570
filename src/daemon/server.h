/*
 * The daemon's clients: connections to the control socket and to the console. Each sends lines and
 * has one call under way at a time. Nothing here ever waits for a client. The core's thread only.
 */
#pragma once

#include "control/call.h"

struct server;

/* A connection, as its dialect sees it. */
struct client {
	struct caller caller;
	bool leaving; /* set it to hang up once the output has gone */
};

/* What the lines mean. */
struct dialect {
	/* The command that a line asks for, and its arguments; or NULL, having answered it. */
	const struct command *(*read)(struct client *client, const char *line, size_t length,
				      json_t **arguments);
	/* As in struct caller. The command is NULL for an error that belongs to none. */
	void (*write_item)(GString *out, const struct command *command, const json_t *item);
	void (*write_answer)(GString *out, const struct command *command, enum outcome outcome,
			     const json_t *result, const char *error);
	const char *greeting;
	bool input_ends_stream; /* a new line, or the end of input, stops a command that streams */
};

extern const struct dialect json_dialect, console_dialect;

/* `wake` asks for a turn; it is called from the main loop when a client is ready. */
struct server *server_new(struct control_host *host, void (*wake)(void *context), void *context);

/* Ends every call and connection, but keeps the socket, and with it the claim to the port. */
void server_hang_up(struct server *server);

/* Also removes the socket. */
void server_free(struct server *server);

/* Returns 0 or an errno value. Whoever can open the socket may look; see struct command. */
int server_listen_control(struct server *server, const char *path);

/* The console, on 127.0.0.1 or on standard input and output. Both may change anything. */
bool server_listen_console(struct server *server, uint16_t port, GError **error);
void server_attach_terminal(struct server *server);

/* Moves every call on. Returns when it next needs a turn, on the core's clock. */
uint64_t server_run(struct server *server);
