/*
 * What the control socket speaks: one JSON object a line, each with the protocol's version.
 *
 *   request  {"protocol":1,"command":"path","arguments":{"from":"a","to":"b"}}
 *   items    {"protocol":1,"item":...}                  (commands that stream)
 *   answer   {"protocol":1,"status":0,"result":...}  or {"protocol":1,"status":1,"error":"..."}
 *
 * Requests on one connection are served one after the other. Any thread.
 */
#pragma once

#include "control/command.h"

enum {
	PROTOCOL_VERSION = 1,
	PROTOCOL_REQUEST_MAX = 64 << 10,
	PROTOCOL_ANSWER_MAX = 256 << 20,
};

/* These append one line. */
void protocol_write_request(GString *out, const char *command, const json_t *arguments);
void protocol_write_item(GString *out, const json_t *item);
void protocol_write_answer(GString *out, enum outcome outcome, const json_t *result,
			   const char *error);

/* Any message, if it is an object of our version. */
json_t *protocol_read(const char *line, size_t length, GError **error);

/* A request's command, with a new reference to its arguments, which are not yet checked. */
const struct command *protocol_read_request(const char *line, size_t length, json_t **arguments,
					    GError **error);

/* Where daemons put their sockets, as NAME.sock: /run/weft for root. */
char *protocol_socket_folder(bool of_root);
