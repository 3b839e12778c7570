/*
 * The daemon's clients: connections to the control socket and to the console. Each sends lines and
 * has one call under way at a time. Nothing here ever waits for a client. The core's thread only.
 */
#pragma once

#include "commands/call.h"
#include "config/config.h"

struct server;

/* `wake` asks for a turn; it is called from the main loop when a client is ready. */
struct server *server_new(struct control_host *host, const struct config *config,
			  void (*wake)(void *context), void *context);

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
