/* A dialect gives meaning to a client's lines: JSON on the socket, or words on the console. */
#pragma once

#include "commands/call.h"

/* A connection, as its dialect sees it. */
struct client {
	struct caller caller;
	bool leaving; /* set it to hang up once the output has gone */
};

struct invocation {
	const struct command *command;
	call_step *handle;
	json_t *arguments; /* a new reference */
};

struct dialect {
	/* A request with no arguments object has been answered already. */
	struct invocation (*read)(struct client *client, const char *line, size_t length);
	/* As in struct caller. The command is NULL for an error that belongs to none. */
	void (*write_item)(GString *out, const struct command *command, const json_t *item);
	void (*write_answer)(GString *out, const struct command *command, enum outcome outcome,
			     const json_t *result, const GError *error);
	const char *greeting;
	bool input_ends_stream; /* a new line, or the end of input, stops a command that streams */
};

extern const struct dialect json_dialect, console_dialect;
